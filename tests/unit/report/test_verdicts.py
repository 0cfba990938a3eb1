import pytest
from records import stored

from bufferlab.report.html import write_report
from bufferlab.report.verdicts import verdicts

CLAIM = """
[sweep]
cpus = [1, 2]
[[claim]]
id = "X1"
source = "made up"
says = "two CPUs are a tenth faster or more"
published = "20% faster"
"""
FASTER = 'test = [{measure = "tps", cell = "CPUS=2", over = "cpus=1", at_least = 1.1}]'


def speeds(one, two, noise):
    return lambda cell, repetition: {"tps": (one, two)[cell - 1] + noise * (repetition - 2)}


@pytest.mark.parametrize(
    ("test", "data", "outcome"),
    [
        (FASTER, speeds(100, 130, 1), "reproduced"),
        (FASTER.replace('cell = "CPUS=2", ', ""), speeds(100, 130, 1), "reproduced"),
        (FASTER, speeds(100, 100, 1), "contradicted"),
        (FASTER, speeds(100, 130, 30), "inconclusive"),
        (FASTER, speeds(0, 130, 0), "inconclusive"),
        (FASTER.replace("CPUS=2", "cpus=4"), speeds(100, 130, 1), "not testable"),
        ('not_testable = "an emulated CPU has no TLB"', speeds(1, 1, 0), "not testable"),
        ('test = [{measure = "tps", at_least = 90}]', speeds(100, 130, 1), "reproduced"),
        ('test = [{measure = "tps", at_least = 110}]', speeds(100, 130, 1), "contradicted"),
        (
            'test = [{measure = "tps", cell = "cpus=2", minus = "cpus=1", '
            "at_least = -9, at_most = 9}]",
            speeds(100, 101, 1),
            "reproduced",
        ),
    ],
)
def test_data_that_must_give_each_outcome(tmp_path, test, data, outcome):
    (verdict,) = verdicts(stored(tmp_path / "run", CLAIM + test, data))
    assert verdict.outcome == outcome


def test_a_cell_that_was_not_measured_decides_nothing(tmp_path):
    run = stored(tmp_path / "run", CLAIM + FASTER, only=lambda each: each.cell.number == 1)
    assert verdicts(run)[0].outcome == "inconclusive"


def test_the_report_puts_the_published_figure_beside_ours(tmp_path):
    run = stored(tmp_path / "run", CLAIM + FASTER, speeds(100, 130, 1))
    write_report(run)
    page = run.report_path.read_text()
    assert "20% faster" in page and "is 1.3 (1.27" in page
