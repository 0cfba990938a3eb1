from dataclasses import asdict, replace

import pytest
from records import stored

from bufferlab.model.profile import load_profile
from bufferlab.report.claims import verdicts
from bufferlab.report.page.html import write_report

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
        (FASTER, speeds(0, 130, 0), "reproduced"),
        (FASTER, speeds(130, 0, 0), "contradicted"),
        (FASTER, speeds(0, 0, 0), "inconclusive"),
        (FASTER, speeds(100, 110.1, 0), "inconclusive"),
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


def verdict_on(tmp_path, test, results, more=""):
    run = stored(tmp_path / "run", f"{CLAIM}{more}\ntest = [{test}]", results)
    write_report(run)
    return verdicts(run)[0]


@pytest.mark.parametrize("measure", ["page_misses", "out_same"])
def test_counts_that_never_vary_decide_and_zero_is_one(tmp_path, measure):
    test = f'{{measure = "{measure}", cell = "cpus=1", over = "cpus=2", at_most = 0.001}}'
    verdict = verdict_on(tmp_path, test, lambda cell, _: {measure: 256 * (cell - 1)})
    assert verdict.outcome == "reproduced" and " is 0 (0 to 0)" in verdict.evidence[0]


def test_an_empty_ratio_in_a_quotient_decides_nothing(tmp_path):
    test = '{measure = "page_hit_ratio / tps", at_least = 0}'
    assert verdict_on(tmp_path, test, lambda *_: {"page_hit_ratio": None}).outcome == "inconclusive"


def test_a_hit_ratios_interval_ends_at_one(tmp_path):
    test = '{measure = "db_hit_ratio", cell = "cpus=1", at_least = 0.5, at_most = 1}'
    verdict = verdict_on(tmp_path, test, lambda _, n: {"db_hit_ratio": (1, 1, 0.9)[n - 1]})
    assert verdict.outcome == "reproduced" and " to 1);" in verdict.evidence[0]
    assert "96.67 (82.32 to 100.00)" in (tmp_path / "run/report.html").read_text()


def test_more_tests_make_a_claim_no_harder_to_reproduce_and_harder_to_contradict(tmp_path):
    def outcome(bound, times):
        (folder := tmp_path / f"{bound[:7]}{times}").mkdir()
        test = f'{{measure = "tps", cell = "cpus=1", {bound}}},' * times
        return verdict_on(folder, test, speeds(100, 100, 4)).outcome

    assert [outcome("at_least = 90", times) for times in (1, 5)] == ["reproduced"] * 2
    assert [outcome("at_most = 90", times) for times in (1, 5)] == ["contradicted", "inconclusive"]


def test_a_stand_in_and_a_late_repetition_are_named(tmp_path):
    def results(cell, repetition):
        return {"tps": 100 + repetition, "late_ratio": 0.5 * (cell == repetition)}

    verdict = verdict_on(tmp_path, '{measure = "tps", at_least = 500}', results, 'stand_in = "x"')
    assert verdict.wording == "does not hold on the stand-in" and verdict.is_shaky
    assert verdict.evidence[-1].endswith("the host was too slow: 2.")


@pytest.mark.parametrize(
    ("published", "wording"),
    [("20% faster", "does not hold on the stand-in"), ("", "contradicted")],
)
def test_another_machine_only_stands_in_for_a_papers(tmp_path, published, wording):
    text = CLAIM.replace("20% faster", published) + 'test = [{measure = "queries", at_most = 1}]'
    run = stored(tmp_path / "run", text)
    assert verdicts(run)[0].wording == "contradicted"
    elsewhere = replace(
        run, images={"modern": {"method": {}, "profile": asdict(load_profile("modern"))}}
    )
    assert verdicts(elsewhere)[0].wording == wording


@pytest.mark.parametrize(
    ("measure", "outcome"), [("tps", "not testable"), ("queries", "reproduced")]
)
def test_only_counts_are_compared_across_clocks(tmp_path, capsys, measure, outcome):
    text = CLAIM.replace("cpus = [1, 2]", 'disk_speed = ["host", "period"]')
    text += f'test = [{{measure = "{measure}", over = "disk_speed=host", at_least = 0.5}}]'
    assert verdicts(stored(tmp_path / "run", text))[0].outcome == outcome
    assert "timings cannot be compared" in capsys.readouterr().err
