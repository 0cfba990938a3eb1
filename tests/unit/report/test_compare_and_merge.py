import random
import re

import pytest
from helpers import bufferlab, read_rows
from records import record, stored

from bufferlab.base.errors import BadInput
from bufferlab.campaign.shards import Shard, merge
from bufferlab.model.experiment import Cell
from bufferlab.model.settings import Settings
from bufferlab.report.comparison.changes import cautions, changes
from bufferlab.report.groups import Group
from bufferlab.results.store import load_results

SWEEP = "[sweep]\ncpus = [1, 2]"


@pytest.mark.parametrize(("repetitions", "least"), [(3, 0.01), (10, 0.03)])
def test_with_no_effect_false_alarms_come_at_about_the_stated_rate(repetitions, least):
    """With three repetitions Welch's test errs on the quiet side."""
    noise, cell = random.Random(1).gauss, Cell(1, "a", Settings())

    def group():
        names = ("tps", "latency_p95_ms", "db_hit_ratio", "data_reads")
        records = [record(**{n: noise(50, 5) for n in names}) for _ in range(repetitions)]
        return Group(cell, "alike", "a", records)

    alarms = sum(any(c.is_significant for c in changes([(group(), group())])) for _ in range(600))
    assert least < alarms / 600 < 0.065


def test_a_real_change_is_marked_in_its_cell_alone(tmp_path):
    stored(tmp_path / "a", SWEEP, lambda _, n: {"tps": 50 + n})
    stored(tmp_path / "b", SWEEP, lambda cell, n: {"tps": 50 + n + 30 * (cell == 2)})
    result = bufferlab("compare", tmp_path / "a", tmp_path / "b")
    (marked,) = (line for line in result.stdout.splitlines() if line.rstrip().endswith("changed"))
    assert "cpus=2" in marked and "+30.0 ± 2.3" in marked and result.stderr == ""


def test_unlike_hosts_accelerators_and_workloads_are_warned_of(tmp_path):
    first = stored(tmp_path / "a", f'[fixed]\nclock = "host"\n{SWEEP}')
    on_kvm = f'[fixed]\naccelerator = "kvm"\n{SWEEP}'
    second = stored(tmp_path / "b", on_kvm, lambda *_: {"workload_sha256": "other"})
    for each in second.records.values():
        each["host"] = each["host"] | {"kind": "other"}
    said = " ".join(cautions(first, second))
    assert all(word in said for word in ("hosts", "accelerators", "workloads"))


def test_shards_cover_every_repetition_once_and_merge_into_the_whole(tmp_path):
    whole = stored(tmp_path / "whole", SWEEP, lambda cell, n: {"tps": 10.0 * cell + n})
    shares = [Shard.parse(f"{number}/4").keys_in(whole.experiment) for number in range(1, 5)]
    assert sorted(key for share in shares for key in share) == sorted(whole.records)
    folders = [
        stored(
            tmp_path / f"shard{number}",
            SWEEP,
            lambda cell, n: {"tps": 10.0 * cell + n},
            only=lambda each, share=share: each.key in share,
        ).folder
        for number, share in enumerate(shares)
    ]
    assert len(merge(folders[:3], tmp_path / "merged").pending()) == len(shares[3])
    assert bufferlab("merge", *folders, folders[0], "--out", tmp_path / "merged").returncode == 0
    assert read_rows(tmp_path / "merged") == read_rows(whole.folder)


def test_other_experiments_are_not_merged(tmp_path):
    folders = [stored(tmp_path / name, f"seed = {name}\n{SWEEP}").folder for name in "12"]
    with pytest.raises(BadInput, match="different experiments"):
        merge(folders, tmp_path / "merged")
    assert not (tmp_path / "merged").exists()


@pytest.mark.parametrize("text", ["0/4", "5/4", "2", "a/b"])
def test_an_impossible_shard_is_refused(text):
    with pytest.raises(BadInput, match="K from 1 to N"):
        Shard.parse(text)


def test_a_record_with_one_digit_changed_is_not_trusted(tmp_path):
    path = stored(tmp_path / "run", SWEEP).folder / "repetitions/cell0002-rep003.json"
    path.write_text(path.read_text().replace('"tps": 50.0', '"tps": 60.0'))
    assert [each.key for each in load_results(tmp_path / "run").pending()] == [path.stem]


def test_records_that_have_lost_their_header_are_not_adopted(tmp_path):
    folder = stored(tmp_path / "run", SWEEP).folder
    for name in ("run.json", "cells.csv"):
        (folder / name).unlink()
    with pytest.raises(BadInput, match="is missing"):
        stored(folder, "seed = 2")


def test_a_later_format_is_refused_by_name(tmp_path):
    header = stored(tmp_path / "run", SWEEP).folder / "run.json"
    header.write_text(header.read_text().replace('"format": 4', '"format": 99'))
    with pytest.raises(BadInput, match="format 99"):
        load_results(header.parent)


def test_runs_are_compared_within_pairs_and_a_missing_repetition_is_no_other_workload(tmp_path):
    def results(gain):
        return lambda _, n: {"tps": 30 * n + gain, "workload_sha256": str(n)}

    stored(tmp_path / "a", "repetitions = 4", results(0))
    stored(tmp_path / "b", "repetitions = 4", results(9), only=lambda each: each.number > 1)
    result = bufferlab("compare", tmp_path / "a", tmp_path / "b")
    assert re.search(r"\+9.0 ± .* better +changed", result.stdout) and result.stderr == ""
