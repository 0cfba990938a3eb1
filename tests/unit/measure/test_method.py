"""The rules of the method, on made-up figures: the warm-up's end, drift, and whole cycles."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bufferlab.engines.housekeeping import Activity
from bufferlab.engines.steps import Look, Window
from bufferlab.measure.cycles import Cycles, sustained_columns
from bufferlab.measure.drift import drift_in
from bufferlab.measure.warm_up import Probe, agree
from bufferlab.measure.workloads.pgbench_scripts import tagged

STEP = Probe(1000, 9000, misses=400, disk_reads=400, latency_mean_ms=5, latency_error_ms=0.01)


@pytest.mark.parametrize("figure", ["misses", "disk_reads", "latency_mean_ms"])
def test_a_figure_that_still_moves_prolongs_the_warm_up(figure):
    near, far = (STEP._replace(**{figure: getattr(STEP, figure) * x}) for x in (1.02, 1.3))
    assert agree(STEP, near) and not agree(STEP, far) and not agree(far, STEP)


def test_noise_is_seldom_taken_for_drift_and_a_decline_is_found():
    draw = random.Random(1).gauss

    def drifts(slope):
        runs = ([draw(100 - slope * n, 10) for n in range(20)] for _ in range(1000))
        return [found for values in runs if (found := drift_in("tps", values))]

    assert len(drifts(0)) <= 20
    assert len(found := drifts(3)) > 980 and all(x["last"] < x["first"] for x in found)


def window_with(cycles, changed_rows=1):
    """Runs 100 transactions in each second of a cycle with an even number, and else 50."""
    looks, done = [], 0
    for second, count in enumerate(cycles):
        counts = {"cycles": count, "log_bytes": 200 * done, "page_writes": 2 * done}
        looks.append(Look(second, done, Activity(checkpoint=False, vacuum=False, **counts)))
        done += 50 if count % 2 else 100
    window = Window(looks=looks, seconds=len(cycles), counts={"db_changed_rows": changed_rows})
    window.tally.transactions = done
    return window


CHECKPOINTS = Cycles(begin_anywhere=False, limits={"log_bytes": 1, "seconds": None})


def test_the_sustained_figures_leave_out_the_cycles_that_the_window_only_cuts():
    assert sustained_columns(window_with([0, 0, 0, 1, 1, 2, 2, 3, 3]), CHECKPOINTS) == {
        "whole_cycles": 2,
        "sustained_tps": 75,
        "cycle_transactions": 150,
        "sustained_page_writes": 2,
        "sustained_log_bytes": 200,
    }


@pytest.mark.parametrize(("changed_rows", "sustained"), [(1, None), (0, 75)])
def test_with_no_whole_cycle_only_a_workload_that_reads_is_sustained(changed_rows, sustained):
    found = sustained_columns(window_with([0, 0, 1, 1], changed_rows), CHECKPOINTS)
    assert (found["sustained_tps"], found["cycle_transactions"]) == (sustained, None)


SQL = st.sampled_from(["SELECT ';'", "BEGIN", "SELECT 1 \\; SELECT 2", "SELECT $$\\set;$$\n, :a"])
BETWEEN = st.sampled_from([";", ";\n-- a; b\n", " \\gset\n", ";\n\\set a 1 + \\\n 2\n"])


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(SQL, BETWEEN), max_size=6))
def test_each_command_of_a_pgbench_script_gets_one_mark_and_is_otherwise_kept(parts):
    text, commands = tagged("".join(sql + between for sql, between in parts), 3)
    assert [command.strip() for command in commands] == [sql for sql, _ in parts]
    marked = (f"/*{'c' if x == 'BEGIN' else 'q'}{n}*/{x}{y}" for n, (x, y) in enumerate(parts, 3))
    assert "".join(marked) in text
