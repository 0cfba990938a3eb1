"""Gathers what the estimate of a long run needs: the window's costs, and those of writing."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial

from bufferlab.base.sizes import KIB
from bufferlab.engines.database import Database
from bufferlab.engines.journal import Cycle, Journal
from bufferlab.engines.replay import Window
from bufferlab.measure.crowding import displaced_reads
from bufferlab.measure.cycles import LongRun, estimate
from bufferlab.measure.evidence import Costs, Evidence, PageCache
from bufferlab.measure.settling import PROBE_TRANSACTIONS
from bufferlab.measure.watching import Run, Watched
from bufferlab.model.record import Figures
from bufferlab.model.settings import Settings
from bufferlab.stats.footprint import Footprint
from bufferlab.vm.counters import snapshot

_FILLERS, _FILLER_BYTES = 8, 128 * KIB
_LEAST_POOLED = 2 * PROBE_TRANSACTIONS
_UNSETTLED_CYCLES = 1.3  # From a clean cache, before writing is as it will stay.
_ENOUGH_CYCLES = 3  # One alone varies by more than the estimate errs.
_NEAR_STALLS, _LONGEST_CYCLE_RUN = 0.5, 20_000
_DIGITS = 5  # The last few of a float may depend on the host's mathematical library.


def long_run_columns(stream: Watched) -> tuple[Figures, dict[str, dict[str, float]]]:
    """Gives the columns of cells.csv, and what they rest on. It begins with a checkpoint."""
    database = stream.database
    flush_seconds, flushed = _cost_beyond(database, database.checkpoint, database.checkpoint)
    evidence = _evidence(stream, flushed)
    window, is_cold = stream.runs[-1].window, len(stream.runs) == 1
    found = _by_running(stream, evidence, estimate(evidence))
    columns = {
        **_throughput(database.settings, found.tps, window, is_cold),
        "cycle_transactions": found.load.transactions,
        "sustained_page_writes": found.load.page_writes,
        "sustained_log_bytes": found.load.log_bytes,
    }
    # A few pages take less than a checkpoint's fixed cost varies by, but the disk's time is exact.
    flush_seconds = max(flush_seconds, flushed["data_busy_us"] / 1e6)
    rounded: Figures = {name: float(f"{value:.{_DIGITS}g}") for name, value in columns.items()}
    return rounded | {"flush_seconds": flush_seconds if flushed["data_write_bytes"] > 0 else 0}, {
        "transaction": asdict(evidence.transaction),
        "window": {"cycle_transactions": min(evidence.cycle_as_in_the_window, 1e9)},
        "page": asdict(evidence.page),
        "displaced": {"data_reads": round(displaced_reads(evidence, found.load), _DIGITS)},
    }


def _throughput(settings: Settings, most: float, window: Window, is_cold: bool) -> dict[str, float]:
    """Gives `sustained_tps`. With a rate, the warm-up shows what the clients could do at most."""
    if not (rate := settings.rate):
        return {"sustained_tps": most}
    if not is_cold:
        return {"sustained_tps": min(rate, most), "capacity_tps": most}
    by_chance = 3 / math.sqrt(window.transactions)  # Of the arrivals.
    return {"sustained_tps": rate if window.tps >= rate * (1 - by_chance) else window.tps}


def _by_running(stream: Watched, seen: Evidence, found: LongRun) -> LongRun:
    """Measures whole cycles where the window held them, or where clients may wait for the log.

    The onset of those waits is too sharp to foretell, but it takes a short cycle to come near it.
    """
    cycle = seen.cycle_as_in_the_window
    window, may_stall = stream.unpaced[-1].window, found.log_pressure > _NEAR_STALLS
    needed = (_UNSETTLED_CYCLES + (1 if may_stall else _ENOUGH_CYCLES)) * cycle
    before = sum(run.window.transactions for run in stream.unpaced[:-1]) / cycle
    unsettled = max(0, _UNSETTLED_CYCLES - before)
    if window.transactions < needed:
        if not (may_stall and stream.left is None and cycle <= _LONGEST_CYCLE_RUN):
            return found
        window, unsettled = stream.run(math.ceil(needed)), _UNSETTLED_CYCLES
    ends = sorted(timing.ended_ms / 1000 for timing in window.timings)
    count = round(max(1, int(len(ends) / cycle - unsettled)) * cycle)
    if not 0 < count < len(ends):  # Its transactions were too slow, or too many of them failed.
        return found
    load = replace(found.load, transactions=cycle, log_bytes=seen.log_bytes)
    return replace(found, tps=count / (ends[-1] - ends[-1 - count]), load=load)


def _evidence(stream: Watched, flushed: Counter[str]) -> Evidence:
    database, settings = stream.database, stream.database.settings
    runs, footprint, journal = _pooled(stream), stream.footprint(), database.journal
    page_size = database.engine.page_size(settings)
    cycle, log_sizes = Cycle(), (0.0, 0.0)
    if journal:
        cycle = journal.cycle()
    if footprint:
        log_sizes = stream.log_sizes()
    else:
        page_size = max(page_size, 4 * KIB)
        written = snapshot(database.guest).since(stream.at_first)["data_write_bytes"]
        pages = stream.dataset.bytes_on_disk / page_size
        footprint = Footprint.even(written / cycle.copies / page_size, pages, stream.transactions)
        log_sizes = runs[-1].log_bytes / runs[-1].window.transactions, 0
    pages_flushed = max(0, flushed["data_write_bytes"]) / cycle.copies / page_size
    counts, count = _counts_of(runs, stream.start_up)
    middles = [_middle(run) for run in runs]
    evicts = settings.warmup_seconds and counts["db_physical_reads"]
    return Evidence(
        settings=settings,
        page_size=page_size,
        cycle=cycle,
        footprint=footprint,
        tps=sum(n for n, _ in middles) / sum(took for _, took in middles),
        transaction=_costs(settings, counts, count),
        misses=counts["db_physical_reads"] / count,
        disk_reads=counts["data_reads"] / count,
        disk_writes=counts["data_write_bytes"] / cycle.copies / page_size / count,
        kernels_growth=sum(run.kernels_growth for run in runs) / page_size / count,
        log_bytes=sum(run.log_bytes for run in runs) / sum(r.window.transactions for r in runs),
        plain_log_bytes=log_sizes[0],
        image_bytes=log_sizes[1],
        log_byte=_log_byte(database, journal) if journal and log_sizes[1] else Costs(),
        pages_flushed=pages_flushed,
        page=_costs(settings, flushed, pages_flushed),
        page_cache=_page_cache(stream) if stream.shielded_bytes else None,
        cached_pages=journal.cached_pages() if journal and evicts else {},
    )


def _page_cache(stream: Watched) -> PageCache:
    settings, last = stream.database.settings, stream.unpaced[-1]
    # The database's own cache is shared memory, which Linux counts as cached or as huge pages.
    names = "cached_kb", "mem_free_kb", "huge_pages_kb"
    both = min(settings.memory, KIB * sum(last.window.levels.get(name, 0) for name in names))
    return PageCache(max(0, both - settings.total_cache), stream.shielded_bytes, last.log_bytes)


def _pooled(stream: Watched) -> Sequence[Run]:
    """Gives the window, with the last probe or two if it is too short to go by."""
    *warm_up, window = stream.unpaced
    runs = [window]
    # On the host's clock, only the last two ran at the drives' speed for certain.
    for run in warm_up[:-3:-1]:
        if sum(each.window.transactions for each in runs) < _LEAST_POOLED:
            runs.append(run)
    return runs


def _middle(run: Run) -> tuple[int, float]:
    """Gives transactions and their seconds, without those while clients start and finish."""
    ends = sorted(timing.ended_ms / 1000 for timing in run.window.timings)
    edge = len(ends) // 10
    if edge < 2 or ends[-edge] <= ends[edge]:
        return len(ends), run.window.seconds
    return len(ends) - 2 * edge, ends[-edge] - ends[edge]


def _counts_of(runs: Sequence[Run], start_up: Window | None) -> tuple[Counter[str], int]:
    """Adds the runs up, and takes away the CPUs' work of starting each."""
    counts, count = Counter[str](), sum(run.window.transactions for run in runs)
    for run in runs:
        counts.update(run.window.counts)
    if start_up and count > 4 * len(runs) * start_up.transactions:
        for name in counts.keys() & {"instructions", "cpu_busy_ticks"}:
            # Background work may have fallen into the start-up, and made it look far longer.
            rest = max(counts[name] // 2, counts[name] - len(runs) * start_up.counts[name])
            counts[name] = rest * count // (count - len(runs) * start_up.transactions)
    return counts, count


def _costs(settings: Settings, counts: Mapping[str, int], among: float) -> Costs:
    if not among:
        return Costs()
    cpu = counts["cpu_busy_ticks"] / 100
    if settings.cpu_speed:
        cpu = counts["instructions"] / settings.mips / 1e6
    disks = (counts[f"{disk}_busy_us"] / 1e6 for disk in ("data", "swap", "log"))
    return Costs(*(max(0, seconds) / among for seconds in (cpu, *disks)))


def _log_byte(database: Database, journal: Journal) -> Costs:
    """Gives what one more byte of log costs."""
    large, empty = (
        partial(database.run_script, f"{journal.filler_sql(size)};\n" * _FILLERS)
        for size in (_FILLER_BYTES, 0)
    )
    return _costs(
        database.settings, _cost_beyond(database, large, empty)[1], _FILLERS * _FILLER_BYTES
    )


def _cost_beyond(
    database: Database, work: Callable[[], object], nothing: Callable[[], object]
) -> tuple[float, Counter[str]]:
    """Does both, and gives the seconds and the counts that the first took more."""
    guest, seconds, counts = database.guest, 0.0, Counter[str]()
    for sign, step in ((1, work), (-1, nothing)):
        before, began = snapshot(guest), guest.agent.now()
        step()
        seconds += sign * (guest.agent.now() - began)
        counts.update({name: sign * n for name, n in snapshot(guest).since(before).items()})
    return seconds, counts
