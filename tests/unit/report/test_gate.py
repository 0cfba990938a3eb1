"""`compare --fail-on`, on made-up records."""

import json
import random

import pytest
from click.testing import CliRunner
from records import record, stored

from bufferlab.base.errors import BadInput
from bufferlab.cli.comparing import compare
from bufferlab.model.experiment import Cell
from bufferlab.model.settings import Settings
from bufferlab.report.gate import judge
from bufferlab.report.groups import Group

FIVE = 'repetitions = 5\n[[cell]]\nname = "a|<b> @c"\nhotspots = true\n'


def run_of(folder, speed, text=FIVE, **options):
    def figures(_, n):
        tps = speed * (1 + n / 10)
        return {
            "sustained_tps": tps,
            "instructions": 1e9 / tps,
            "workload_sha256": str(n),
            "out_x": tps,
        }

    return stored(folder, text, figures, **options)


def compared(*arguments):
    result = CliRunner().invoke(
        compare, list(map(str, arguments)), standalone_mode=False, catch_exceptions=False
    )
    return result.return_value, result.stdout


@pytest.mark.parametrize(
    ("speed", "options", "status"),
    [
        (97, [], 0),
        (97, ["--fail-on=2%"], 3),
        (98.5, ["--fail-on=2%"], 0),
        (110, ["--fail-on=0%"], 0),
        (97, ["--fail-on=2%", "--measure=instructions"], 3),
        (97, ["--fail-on=2%", "--measure=data_reads"], 0),
        (97, ["--fail-on=2%", "--measure=out_x:less"], 0),
    ],
)
def test_only_a_loss_that_is_shown_and_past_the_limit_fails(tmp_path, speed, options, status):
    folders = run_of(tmp_path / "a", 100).folder, run_of(tmp_path / "b", speed).folder
    assert compared(*folders, *options)[0] == status


@pytest.mark.parametrize(
    ("text", "only", "option", "said"),
    [
        (FIVE.replace("a|", "z"), 5, "", "share no cell"),
        (FIVE.replace("hotspots = true", 'clock = "host"'), 5, "", "different clocks"),
        (FIVE, 4, "", "is not complete"),
        (FIVE.replace("5", "1"), 5, "", "has 1 values"),
        (FIVE, 5, "--measure=out_x", "which way"),
        (FIVE, 5, "--measure=load_seconds", "has 0 values"),
        (FIVE, 5, "--fail-on=2", "is not a share"),
    ],
)
def test_what_cannot_be_compared_is_never_a_pass(tmp_path, text, only, option, said):
    other = run_of(tmp_path / "b", 100, text, only=lambda each: each.number <= only)
    with pytest.raises(BadInput, match=said):
        compared(
            run_of(tmp_path / "a", 100).folder,
            other.folder,
            "--fail-on=2%",
            *filter(None, [option]),
        )


def test_each_format_gives_the_verdict_what_differs_and_what_grew(tmp_path):
    runs = run_of(tmp_path / "a", 100), run_of(tmp_path / "b", 90, FIVE + 'disk_speed = "ssd"')
    for run, more in zip(runs, ("", "db;postgres;spin 500\n"), strict=True):
        for key in run.records:
            run.hotspots_path(key).write_text(f"db;kernel;schedule 10000\n{more}")
    text, markdown, document = (
        compared(runs[0].folder, runs[1].folder, "--fail-on=2%", f"--format={form}")[1]
        for form in ("text", "markdown", "json")
    )
    assert all("Fails: B" in x and "disk_speed" in x and "spin" in x for x in (text, markdown))
    assert "a loss of about 0.9% or more" in text and "| a\\|\\<b\\> @\u2060c |" in markdown
    found = json.loads(document)
    assert found["verdict"] == "fail" and found["gate"][0]["ratio"] == pytest.approx(0.9)
    assert [(x["function"], x["share"]) for x in found["grown"]] == [("spin", pytest.approx(0.05))]


def test_noise_alone_seldom_fails_however_many_cells_there_are():
    noise = random.Random(1).gauss

    def group():
        records = [record(sustained_tps=noise(100, 5), workload_sha256=str(n)) for n in range(5)]
        return Group(Cell(1, "a", Settings()), "alike", "a", records)

    def fails():
        return any(x.fails for x in judge([(group(), group()) for _ in range(4)], [], 0.02))

    assert 0 < sum(fails() for _ in range(300)) / 300 < 0.05
