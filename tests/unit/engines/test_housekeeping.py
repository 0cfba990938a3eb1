"""Where PostgreSQL's cycles begin, from what its checkpointer is seen to do each second."""

import pytest

from bufferlab.engines.postgres.housekeeping import PostgresHousekeeping

QUIET = dict.fromkeys(("vacuuming", "vacuumed", "page_writes", "log_bytes"), 0)


def starts(seen):
    """A look finds it idle (.), writing (w), awake with no such wait (a), or newly done (|)."""
    keeping, ended, cycles = PostgresHousekeeping(None, None, None), 0, []
    for number, state in enumerate(seen):
        ended += state == "|"
        rows = {"checkpointed": ended, "checkpointing": state == "w", "awake": state in "wa"}
        cycles.append(keeping.look(rows | QUIET, number).cycles)
    return [n for n in range(1, len(seen)) if cycles[n] > cycles[n - 1]]


@pytest.mark.parametrize("before", [".....", "www|.", "aww|.", "aa|..", "a|...", ".|...", "..a.."])
def test_a_checkpoint_from_before_the_step_or_a_passing_task_starts_no_cycle(before):
    assert starts(before + "waw|.ww|") == [5, 10]


def test_a_checkpoint_between_two_looks_starts_one():
    assert starts("..|..|") == [2, 5]
