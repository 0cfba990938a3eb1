"""A cell whose transactions fail is never found faster than one whose do not."""

import json

import pytest
from helpers import bufferlab
from records import ERROR, fail, record, stored

from bufferlab.model.experiment import Cell
from bufferlab.model.settings import Settings
from bufferlab.report.claims import verdicts
from bufferlab.report.failures import fails_more
from bufferlab.report.groups import Group, groups_of
from bufferlab.report.page.headline import answer


def failing(*counts):
    records = [record(transactions=1000 - n, failed_transactions=n) for n in counts]
    return Group(Cell(1, "a", Settings()), "alike", "a", records)


@pytest.mark.parametrize(
    ("ours", "theirs", "is_more"),
    [
        ((1, 1, 1), (0, 0, 0), True),
        ((0, 0, 3), (0, 0, 0), False),
        ((9, 8, 9), (1, 2, 1), True),
        ((5, 6, 5), (4, 5, 4), False),
        ((0, 0, 0), (9, 9, 9), False),
    ],
)
def test_only_more_failures_than_chance_gives_count(ours, theirs, is_more):
    assert fails_more(failing(*ours), failing(*theirs)) == is_more


def test_neither_a_ranking_nor_a_claim_takes_failures_for_speed(tmp_path):
    claim = """[[claim]]\nid = "X"\nsource = "us"\nsays = "More is faster"
    test = { measure = "tps", cell = "cpus=3", over = "cpus=1", at_least = 1.5 }"""

    def results(cell, _):
        return {"tps": 50.0 * cell, "failed_transactions": 20 * (cell == 3)}

    run = stored(tmp_path / "run", f"[sweep]\ncpus = [1, 2, 3]\n{claim}", results)
    first, *_, last = answer(groups_of(run))
    assert first.startswith("cpus=2 was the fastest")
    assert last.startswith("cpus=3 is not ranked, since 60 of 360 transactions failed")
    assert [each.outcome for each in verdicts(run)] == ["inconclusive"]


@pytest.mark.parametrize("is_allowed", [True, False])
def test_the_gate_fails_on_failures_and_each_format_names_them(tmp_path, is_allowed):
    stored(tmp_path / "a", "repetitions = 3")
    figures = {"tps": 71.0, "failed_transactions": 25}
    broken = stored(tmp_path / "b", "repetitions = 3", lambda *_: figures, lambda _: False)
    for each in broken.pending():
        if is_allowed:
            broken.add(each, record(**figures) | {"errors": [ERROR]})
        else:
            fail(broken, each)
    for form in ("text", "markdown", "json"):
        result = bufferlab("compare", "a", "b", "--fail-on=2%", f"--format={form}", cwd=tmp_path)
        assert result.returncode == 3 and "transactions failed" in result.stdout
        assert "42703" in result.stdout and "shop.sql, line 7" in result.stdout
    found = json.loads(result.stdout)
    assert found["verdict"] == "fail" and "better" not in [x["direction"] for x in found["changes"]]
    assert "transactions failed" in bufferlab("compare", "a", "b", cwd=tmp_path).stdout
