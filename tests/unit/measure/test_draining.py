"""The stream is a stand-in, whose swap follows a formula. test_modern.py has a real one."""

from types import SimpleNamespace

import pytest

from bufferlab.measure.draining import drain_swap, may_be_draining
from bufferlab.measure.phases import Phases

MB = 1 << 20


def transactions_run(swap_reads_at, held_kb=170_000, can_hurry=True):
    def age(count):
        reads = int(count * swap_reads_at(sum(steps)))
        steps.append(count)
        counts = {"swap_reads": reads, "swap_in_pages": reads, "data_reads": count}
        return SimpleNamespace(counts=counts, levels={"swap_used_kb": held_kb})

    steps = []
    database = SimpleNamespace(
        settings=SimpleNamespace(total_cache=512 * MB, memory=768 * MB),
        engine=SimpleNamespace(page_size=lambda _: 16384),
    )
    drain_swap(SimpleNamespace(database=database, can_hurry=can_hurry, age=age))
    return sum(steps)


@pytest.mark.parametrize("can_hurry", [True, False])
def test_a_wave_is_outlasted(can_hurry):
    done = transactions_run(lambda done: 0.3 if done < 90_000 else 0.01, can_hurry=can_hurry)
    assert 90_000 < done <= 100_000


def test_swapping_that_goes_on_ends_it_once_more_has_come_back_than_swap_held():
    assert transactions_run(lambda _: 2, held_kb=80_000) == 12_000


def test_it_ends_after_four_transactions_a_page():
    assert transactions_run(lambda _: 0.2) == 132_000


@pytest.mark.parametrize(
    ("cache", "swap_reads", "data_reads", "expected"),
    [(512, 170, 270, True), (512, 25, 270, False), (512, 10, 0, False), (768, 170, 270, False)],
)
def test_only_a_cache_that_fits_and_is_often_read_from_swap_is_drained(
    cache, swap_reads, data_reads, expected
):
    probe = {"swap_reads": swap_reads, "data_reads": data_reads, "transactions": 230}
    settings = SimpleNamespace(total_cache=cache * MB, memory=768 * MB)
    assert may_be_draining(settings, [probe | {"swap_reads": 900}, probe, probe]) is expected


def test_a_phase_that_comes_twice_has_the_time_of_both(monkeypatch):
    monkeypatch.setattr("bufferlab.measure.phases.time", SimpleNamespace(monotonic=lambda: now))
    now = 0
    phases = Phases(lambda _: None)
    for now, name in [(0, "ageing"), (5, "settling"), (6, "ageing"), (9, "measuring")]:  # noqa: B007
        phases.begin(name)
    assert phases.seconds == {"ageing": 8, "settling": 1}
