"""The one way in which a stream of transactions is measured: fill, warm up, run the window."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace

from bufferlab.base.errors import LabError
from bufferlab.engines.database import Database
from bufferlab.engines.steps import Look, Step, Window
from bufferlab.engines.tally import Tally
from bufferlab.measure import constants as c
from bufferlab.measure.columns import measured
from bufferlab.measure.cycles import Cycles, sustained_columns
from bufferlab.measure.during import command_for_during
from bufferlab.measure.failing import require_some_success
from bufferlab.measure.filling import fill_from_sample
from bufferlab.measure.limits import limit_of
from bufferlab.measure.phases import Phases
from bufferlab.measure.statements import statement_rows
from bufferlab.measure.stream import Stream
from bufferlab.measure.warm_up import WarmUp
from bufferlab.model.image import Dataset
from bufferlab.model.record import Figures, Record, number
from bufferlab.vm.counters import snapshot
from bufferlab.vm.guest import Guest
from bufferlab.vm.true_speed import begin_true_speed


def measure_stream(stream: Stream, dataset: Dataset, fill_seed: str, phases: Phases) -> Record:
    """Gives a repetition's record. With no `warmup_seconds`, the window starts cold."""
    database = stream.database
    guest, settings, housekeeping = database.guest, database.settings, database.housekeeping
    cycles = (
        Cycles(housekeeping.cycles_begin_anywhere, housekeeping.limits) if housekeeping else None
    )
    delay_the_start(guest, stream.seed)
    if settings.warmup_seconds:
        phases.begin("filling the caches")
    warm_up = WarmUp(stream, _fill(stream, dataset, fill_seed) if settings.warmup_seconds else 0)
    if settings.warmup_seconds:
        phases.begin("warming up")
        warm_up.run()
    begin_true_speed(guest)
    if settings.checkpoint_cycles:
        cycles = _lead_in(stream, cycles, warm_up.last, phases)

    phases.begin("measuring")
    with command_for_during(database) as during:
        step = replace(_window(stream, cycles, phases), during=during)
        window, record = measured(database, lambda: stream.run(step))
    results = record["results"]
    results |= sustained_columns(window, cycles) | {"workload_sha256": stream.sha256()}
    _require_the_cycles(stream, results)
    unpaced = _without_pauses(stream, window, warm_up.last, phases) if settings.rate else window
    results["limited_by"] = limit_of(unpaced, settings) if unpaced else None
    if settings.rate:
        results["capacity_tps"] = unpaced.tps if unpaced else None
        parts = unpaced.tally.parts(c.BATCHES) if unpaced else []
        for batch, part in zip(record["batches"], parts, strict=False):
            batch["capacity_tps"] = part.tps

    phases.begin("timing a checkpoint")
    results |= _timed_checkpoint(database)
    record["statements"] = statement_rows(database, window.tally.statements.kinds)
    record |= {"probes": [probe._asdict() for probe in warm_up.probes], "is_warm": warm_up.is_still}
    if cycles:
        record["cycle_limits"] = cycles.limits
    return record | stream.findings() | {"output": stream.end()}


def delay_the_start(guest: Guest, seed: str) -> None:
    """Lets a seeded random part of a second pass, on the virtual clock.

    Otherwise every repetition would find the platters and the timers at the same position.
    """
    if guest.agent.virtual:
        guest.agent.wait_until(lambda: False, random.Random(seed).random())


def _fill(stream: Stream, dataset: Dataset, seed: str) -> int:
    """Gives how many pages of the data in use the database's cache can keep in memory."""
    database, in_use = stream.database, dataset.bytes_on_disk
    settings, work = database.settings, database.engine.own_work
    if work and not work.preloading_query and "contents" not in database.unfit:
        count = min(c.SAMPLE_TRANSACTIONS, math.inf if stream.left is None else stream.left // 2)
        # Real ones go first, since batches leave out the inserts.
        real = c.REAL_SAMPLE if stream.can_batch else int(count)
        # Only a step that shows its progress looks at the log.
        require_some_success(sample := stream.run(Step(real, progress=lambda *_: 0)))
        misses = sample.counts["db_physical_reads"]
        if stream.can_batch:
            misses += stream.run_batched(Step(int(count))).counts["db_physical_reads"]
        is_full = misses * database.engine.page_size(settings) >= settings.cache
        in_use = fill_from_sample(database, seed, is_full)
        _reserve_the_log(stream, sample)
    else:
        stream.fill_by_queries(dataset, seed)
    return min(in_use, settings.total_cache, settings.memory) // database.engine.page_size(settings)


def _reserve_the_log(stream: Stream, sample: Window) -> None:
    """Makes the log's files beforehand, so that the window does not pay for them."""
    settings, housekeeping = stream.database.settings, stream.database.housekeeping
    if housekeeping and sample.counts["db_changed_rows"]:
        logged = sample.looks[-1].server.log_bytes - sample.looks[0].server.log_bytes
        by_time = (settings.seconds or math.inf) * (settings.rate or sample.tps)
        count = min(stream.window_count or math.inf, by_time) + (stream.left or c.LOGS_WARM_UP)
        housekeeping.reserve(count * max(1, logged) / sample.transactions)


def _lead_in(stream: Stream, cycles: Cycles | None, last: Window | None, phases: Phases) -> Cycles:
    """Runs the load through the cycle that it began in, so that writing is as it will stay."""
    if not cycles:
        raise LabError(
            "the lab cannot follow this server's checkpoints", hint="give the length in seconds"
        )
    if last and not last.counts["db_changed_rows"]:
        cause = "the workload changes no row, so it has no checkpoint cycles"
        raise LabError(cause, hint="give the length in seconds; sustained_tps is then tps")
    if stream.left is not None:  # A replay's window is all that follows its warm-up.
        return cycles
    phases.begin("running to the start of a cycle")
    rate, seed = stream.database.settings.rate, f"{stream.seed} lead-in"
    stream.run(
        Step(rate=rate, seed=seed, progress=lambda _, __, x: phases.at(cycles.progress(x, 1)))
    )
    return replace(cycles, was_led_in=True)


def _window(stream: Stream, cycles: Cycles | None, phases: Phases) -> Step:
    settings, count = stream.database.settings, stream.window_count
    is_endless = stream.left is None
    seconds = settings.seconds if is_endless else None

    def progress(time: float, tally: Tally, looks: Sequence[Look]) -> float:
        share = max(
            (tally.transactions + tally.failed) / (count or math.inf), time / (seconds or math.inf)
        )
        share = min(share, 0.99)  # The guest itself sees to those two limits.
        if cycles and cycles.was_led_in:
            share = max(share, cycles.progress(looks, settings.checkpoint_cycles or 1))
        return phases.at(share)

    return Step(count, seconds, progress, settings.rate, stream.seed, is_measured=True)


def _require_the_cycles(stream: Stream, results: Figures) -> None:
    wanted, held = stream.database.settings.checkpoint_cycles or 0, number(results, "whole_cycles")
    if stream.left is not None and held < wanted:
        cause = f"the replay held {held} whole checkpoint cycles, and not {wanted}"
        raise LabError(cause, hint="capture more, or give the length in transactions")


def _without_pauses(
    stream: Stream, window: Window, last: Window | None, phases: Phases
) -> Window | None:
    """Gives a stretch in which no client paused. A replay's is the end of its warm-up."""
    if stream.left is None:
        phases.begin("running without pauses")
        count = max(c.SAMPLE_TRANSACTIONS, window.transactions // c.CAPACITY_SHARE)
        require_some_success(last := stream.run(Step(count)))
    *_, ending = window.tally.parts(c.DRIFT_PARTS) or window.tally.parts(1)
    is_behind = ending.latencies.mean_ms / 1000 > max(
        c.BACKLOG_SECONDS, window.seconds / c.DRIFT_PARTS
    )
    return window if is_behind and (not last or window.tps < last.tps) else last


def _timed_checkpoint(database: Database) -> Figures:
    """Times a checkpoint, less one that has nothing to write."""
    guest, found = database.guest, []
    for _ in range(2):
        before, began = snapshot(guest), guest.agent.now()
        database.checkpoint()
        took, counts = guest.agent.now() - began, snapshot(guest).since(before)
        found.append((took, counts.get("data_busy_us", 0) / 1e6, counts["data_write_bytes"]))
    seconds, busy, written = (full - empty for full, empty in zip(*found, strict=True))
    # A few pages take less than a checkpoint's fixed cost varies by, but the disk's time is exact.
    return {
        "flush_seconds": max(seconds, busy) if written > 0 else 0,
        "flush_bytes": max(0, written),
    }
