"""The estimate of a long run, on made-up evidence whose answer can be worked out by hand."""

import math
import random
from collections import OrderedDict
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bufferlab.engines.journal import Cleaner, Cycle
from bufferlab.inputs.settings import read_settings
from bufferlab.measure.crowding import displaced_reads
from bufferlab.measure.cycles import estimate
from bufferlab.measure.evidence import Costs, Evidence, PageCache
from bufferlab.stats.footprint import Footprint

PAGES = 10_000
# Two CPUs are the limit, and each transaction changes one page of those.
BUSY = Evidence(
    settings=read_settings({"clients": 32, "cache": "256M", "disk_speed": "ssd"}),
    page_size=8192,
    cycle=Cycle(seconds=300),
    footprint=Footprint.even(PAGES * (1 - math.exp(-0.2)), PAGES, 2000),
    tps=500,
    transaction=Costs(cpu=0.004),
    misses=0,
    disk_reads=0,
    disk_writes=0,
    kernels_growth=0,
    log_bytes=200,
    plain_log_bytes=200,
    image_bytes=0,
    log_byte=Costs(),
    pages_flushed=1800,
    page=Costs(cpu=0.001, data=0.0001),
)
CLEANER = Cleaner(0.09, 0.7, 0.8, pages_a_second=0, writes_neighbours=False)


def test_a_page_that_stays_cached_is_written_once_a_cycle():
    found = estimate(BUSY)
    assert found.load.transactions == pytest.approx(300 * found.tps)
    assert found.load.page_writes == pytest.approx(PAGES / found.load.transactions, rel=0.01)
    assert found.tps == pytest.approx((2 - 0.001 * PAGES / 300) / 0.004, rel=0.005)


def crowded(room, **changed):
    """Half a miss for each transaction, and a page of log for every eight."""
    cache = PageCache(size=room * 8192, data_in_use=2000 * 8192, windows_log=0)
    logged = {"log_bytes": 1024, "plain_log_bytes": 1024}
    return replace(BUSY, misses=0.5, page_cache=cache, **logged, **changed)


def reads_of_a_queue(room, log_pages):
    cache, draw, reads = OrderedDict(), random.Random(1), []
    for transaction in range(200_000):
        wanted = [draw.randrange(2000)] if transaction % 2 else []
        reads.append(sum(page not in cache for page in wanted))
        logged = [-1 - transaction] if log_pages and transaction % 8 == 0 else []
        cache.update(dict.fromkeys(wanted + logged))
        while len(cache) > room:
            cache.popitem(last=False)
    return sum(reads[50_000:]) / 150_000


@pytest.mark.parametrize("room", [1500, 2500, 5000])
def test_the_log_displaces_as_many_pages_as_it_does_in_a_simulated_queue(room):
    seen, more = crowded(room), reads_of_a_queue(room, True) - reads_of_a_queue(room, False)
    assert displaced_reads(seen, estimate(seen).load) == pytest.approx(more, rel=0.1)


def test_a_log_whose_files_fit_beside_the_data_displaces_nothing():
    seen = crowded(2500, cycle=Cycle(log_bytes=200 * 8192))
    assert displaced_reads(seen, estimate(seen).load) == 0


def test_displaced_pages_cost_their_reads():
    one = read_settings({"clients": 1, "cache": "256M", "disk_speed": "ssd"})
    seen = crowded(2500, settings=one, tps=250, page=Costs())
    reads = displaced_reads(seen, estimate(seen).load)
    waited = 1 / estimate(seen).tps - 1 / estimate(replace(seen, page_cache=None)).tps
    assert reads > 0.1
    assert waited == pytest.approx(reads * one.drive_model.random_read_ms / 1000, rel=0.02)


def test_a_small_cache_writes_nearly_every_change():
    small = BUSY.settings.model_copy(update={"cache": 8 << 20})
    found = estimate(replace(BUSY, settings=small, misses=0.9))
    assert found.load.page_writes == pytest.approx(0.9, rel=0.02)
    assert found.tps == pytest.approx(2 / 0.0049, rel=0.02)


@pytest.mark.parametrize("cycle", [Cycle(seconds=3000), Cycle(math.inf, 4e8, CLEANER)])
@pytest.mark.parametrize("megabytes", [20, 40, 64])
def test_where_every_page_is_changed_each_miss_is_a_write(cycle, megabytes):
    missed = 1 - megabytes * 128 / PAGES
    sized = BUSY.settings.model_copy(update={"cache": megabytes << 20})
    found = estimate(replace(BUSY, settings=sized, cycle=cycle, misses=missed))
    assert found.load.page_writes == pytest.approx(missed, rel=0.04)


def test_pages_that_neither_change_nor_miss_leave_less_room_for_those_that_do():
    sized = BUSY.settings.model_copy(update={"cache": 64 << 20})
    seen = replace(BUSY, settings=sized, cycle=Cycle(seconds=3000), misses=0.7)
    beside_an_index = replace(seen, cached_pages={0: 4000, 1: 4192}, misses=0.6)
    assert estimate(beside_an_index).load.page_writes == pytest.approx(0.6, rel=0.02)
    nearly_whole = replace(seen, cached_pages={0: 9500})
    assert estimate(nearly_whole).load.page_writes == estimate(seen).load.page_writes


def test_a_cleaner_writes_no_fewer_pages_for_evictions_than_the_window_saw():
    """Pages that are only read may hold much of the cache, and the log does not show those."""
    small = BUSY.settings.model_copy(update={"cache": 64 << 20})
    seen = replace(BUSY, settings=small, cycle=Cycle(math.inf, 2e8, CLEANER), misses=0.9)
    assert estimate(seen).load.page_writes < 0.55
    assert estimate(replace(seen, disk_writes=0.7)).load.page_writes == pytest.approx(0.7, rel=0.02)
    burst = estimate(replace(seen, misses=0.01, disk_writes=0.7))
    assert burst.load.page_writes < 0.2


def test_a_window_in_which_the_cleaner_was_at_work_is_not_charged_for_that_twice():
    small = BUSY.settings.model_copy(update={"cache": 64 << 20})
    cycle = Cycle(math.inf, 2e6, replace(CLEANER, pages_a_second=5000))
    seen = replace(BUSY, settings=small, cycle=cycle, misses=0.9, disk_writes=0.7)
    assert estimate(seen).load.page_writes == pytest.approx(0.7, rel=0.15)


def test_whole_pages_in_the_log_make_a_window_slower_than_a_long_run():
    imaging = {"log_bytes": 8200, "image_bytes": 8000, "log_byte": Costs(cpu=0.001 / 8000)}
    assert estimate(replace(BUSY, **imaging)).tps == pytest.approx(645, rel=0.02)


def test_a_workload_that_changes_nothing_keeps_its_speed():
    idle = {"log_bytes": 0, "plain_log_bytes": 0, "pages_flushed": 0, "page": Costs()}
    for cycle in (BUSY.cycle, Cycle(math.inf, 1e8, CLEANER)):
        found = estimate(replace(BUSY, cycle=cycle, footprint=Footprint.of({}, 0, 100), **idle))
        assert found.tps == pytest.approx(500) and found.load.page_writes == 0


def test_a_cleaner_is_held_to_its_disk_and_a_small_log_stalls_the_clients():
    slow = replace(BUSY, cycle=Cycle(math.inf, 2e7, CLEANER), page=Costs(data=0.02))
    assert estimate(slow).tps == pytest.approx((1 + 70_000 / PAGES) / 0.02, rel=0.05)
    assert estimate(slow).log_pressure < 1
    small = estimate(replace(BUSY, cycle=Cycle(math.inf, 4e5, CLEANER)))
    assert small.log_pressure > 1 and small.tps < 250


amounts = st.sampled_from([0, 1e-4, 0.01, 1, 300])
costs = st.builds(Costs, *[st.sampled_from([0, 1e-6, 1e-3, 5])] * 4)


@settings(max_examples=120)
@given(
    st.builds(
        Evidence,
        settings=st.builds(
            read_settings,
            st.fixed_dictionaries(
                {
                    "clients": st.sampled_from([1, 16]),
                    "disk_speed": st.sampled_from(["period", "ssd", "host"]),
                }
            ),
        ),
        page_size=st.just(8192),
        cycle=st.sampled_from([Cycle(), Cycle(300, 1 << 24), Cycle(math.inf, 4e6, CLEANER, 2)]),
        footprint=st.sampled_from(
            [BUSY.footprint, Footprint.of({}, 0, 1), Footprint.of({(1, 1): 1}, 90, 3)]
        ),
        tps=st.sampled_from([0.002, 50, 1e5]),
        **dict.fromkeys(["transaction", "log_byte", "page"], costs),
        **dict.fromkeys(["misses", "disk_reads", "disk_writes", "kernels_growth"], amounts),
        **dict.fromkeys(["log_bytes", "plain_log_bytes", "image_bytes", "pages_flushed"], amounts),
    )
)
def test_any_evidence_gives_a_figure(seen):
    assert 0 < estimate(seen).tps < math.inf
