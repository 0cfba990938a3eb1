"""`compare --fail-on`, on made-up records."""

import json
import random

import pytest
from click.testing import CliRunner
from records import IMAGE, record, stored

from bufferlab.base.errors import BadInput
from bufferlab.cli.comparing import compare
from bufferlab.model.experiment import Cell
from bufferlab.model.settings import Settings
from bufferlab.report.comparison.gate import judge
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


def test_a_cell_that_b_lacks_is_never_a_pass(tmp_path):
    both, one = (
        run_of(tmp_path / x, 100, f"[sweep]\ncpus = {y}") for x, y in (("a", [1, 2]), ("b", [1, 3]))
    )
    with pytest.raises(BadInput, match="lacks the cell cpus=2"):
        compared(both.folder, one.folder, "--fail-on=2%")


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({"method": IMAGE["method"] | {"code": "later"}}, "the lab's measuring code"),
        ({"hashes": IMAGE["hashes"] | {"emulator_source": "1"}}, "the emulator"),
    ],
)
def test_another_version_of_the_lab_is_named_and_never_gated(tmp_path, changed, said):
    folders = (
        run_of(tmp_path / "a", 100).folder,
        run_of(tmp_path / "b", 100, image=IMAGE | changed).folder,
    )
    assert f"set up differently: {said}" in compared(*folders)[1]
    with pytest.raises(BadInput, match=f"differ in {said}"):
        compared(*folders, "--fail-on=2%")


@pytest.mark.parametrize(
    ("slowest", "status", "said"),
    [
        ((10, 10, 10), 0, "a loss of about 1.8% or more could have been shown"),
        ((9, 12, 16), 4, "Cannot tell: B looks 20.0% worse"),
        ((9, 10, 11), 4, "Cannot tell: B may be up to 27.9% worse, and a pass rules out 10%"),
    ],
)
def test_a_loss_that_the_noise_may_hide_is_no_pass(tmp_path, slowest, status, said):
    def run(name, latencies):
        def figures(_, n):
            return {
                "capacity_tps": 90,
                "latency_p99_ms": latencies[n - 1],
                "workload_sha256": str(n),
            }

        return stored(tmp_path / name, "[fixed]\nrate = 50", figures).folder

    found, text = compared(run("a", (10, 10, 10)), run("b", slowest), "--fail-on=2%")
    assert found == status and said in text


@pytest.mark.parametrize("option", [[], ["--measure=data_reads"]])
def test_a_load_that_is_no_longer_held_fails_whatever_is_measured(tmp_path, option):
    folders = (
        stored(tmp_path / name, "[fixed]\nrate = 50", lambda *_, x=most: {"capacity_tps": x}).folder
        for name, most in (("a", 51), ("b", 49.9))
    )
    status, text = compared(*folders, "--fail-on=2%", *option)
    assert status == 3 and "B no longer holds 50 transactions a second" in text


def test_a_function_that_only_varies_is_not_said_to_have_grown(tmp_path):
    runs = run_of(tmp_path / "a", 100), run_of(tmp_path / "b", 100)
    for run, spins in zip(
        runs, ([900, 100, 500, 200, 300], [100, 1500, 300, 900, 200]), strict=True
    ):
        for key, spin in zip(run.records, spins, strict=True):
            run.hotspots_path(key).write_text(f"db;kernel;schedule 10000\ndb;kernel;spin {spin}\n")
    text = compared(runs[0].folder, runs[1].folder)[1]
    assert "Functions that grew" not in text and "is not shown: spin in kernel, by +2 ± 7" in text


def test_a_posted_verdict_says_what_ran_and_how_to_run_it_again(tmp_path):
    own = IMAGE | {
        "commits": {"engine": "f00dfee"},
        "profile": IMAGE["profile"] | {"engine_source": "/home/me/server"},
    }
    folders = run_of(tmp_path / "a", 100).folder, run_of(tmp_path / "b", 100, image=own).folder
    posted = compared(*folders, "--fail-on=2%", "--format=markdown")[1]
    assert "hotspots=true" in posted and "5 repetitions, seed 1" in posted
    assert "10.11 at commit f00dfee; Linux 6.1; bufferlab (measuring code made up)" in posted
    assert "bufferlab run b.toml --profile default --engine-source server --out b" in posted
    assert "bufferlab compare a b --fail-on=2%" in posted and "/home/me" not in posted


def test_noise_alone_seldom_fails_however_many_cells_there_are():
    noise = random.Random(1).gauss

    def group():
        records = [record(sustained_tps=noise(100, 5), workload_sha256=str(n)) for n in range(5)]
        return Group(Cell(1, "a", Settings()), "alike", "a", records)

    def fails():
        return any(x.fails for x in judge([(group(), group()) for _ in range(4)], [], 0.02))

    assert 0 < sum(fails() for _ in range(300)) / 300 < 0.05
