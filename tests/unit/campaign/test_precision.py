"""Repeating until an interval is narrow, on made-up records."""

from records import record, stored

from bufferlab.campaign import shards
from bufferlab.campaign.listing import describe
from bufferlab.results.store import load_results

FILE = 'repetitions = 3\nprecision = "5%"\nmax_repetitions = 8\n[sweep]\ncpus = [1, 2, 3]'


def speed(cell, repetition):
    return {"sustained_tps": 100 + (0.1, 3, 40)[cell - 1] * (-1) ** repetition}


def finish(run):
    while pending := run.pending():
        for each in pending:
            run.add(each, record(**speed(each.cell.number, each.number)))
    return [sum(row["cpus"] == cpus for row in run.rows) for cpus in (1, 2, 3)]


def test_a_quiet_cell_stops_at_once_a_noisy_one_later_and_a_wild_one_at_the_cap(tmp_path):
    run = stored(tmp_path / "run", FILE, speed)
    assert [(each.cell.number, each.number) for each in run.pending()] == [(2, 4), (3, 4)]
    assert finish(run) == [3, 5, 8]
    assert load_results(run.folder).experiment.identity == run.experiment.identity


def test_shards_share_the_first_repetitions_and_merging_keeps_the_further_ones(tmp_path):
    run = stored(tmp_path / "run", FILE, speed)
    first = {each.key for each in run.experiment.in_rounds() if each.number <= 3}
    one, two = (shards.Shard(k, 2).keys_in(run.experiment) & first for k in (1, 2))
    assert one | two == first and not one & two
    finish(run)
    assert shards.merge([run.folder], tmp_path / "merged").rows == run.rows


def test_a_dry_run_estimates_the_time(tmp_path):
    def estimate(name, text):
        return describe(stored(tmp_path / name, text).experiment).splitlines()[1]

    assert "about 3.0 h on" in estimate("long", '[fixed]\nseconds = 3600\nclock = "host"')
    assert "up to 8 repetitions and " in estimate("open", FILE)
