"""What every workload of transactions makes of its window."""

import itertools
from collections.abc import Callable, Mapping

from bufferlab.engines.database import Database
from bufferlab.engines.steps import Window
from bufferlab.measure.constants import BATCHES
from bufferlab.measure.drift import drifts
from bufferlab.measure.during import during_columns
from bufferlab.measure.failing import require_few_failures
from bufferlab.measure.shares import shares_served
from bufferlab.measure.timeline import housekeeping_columns, timeline_of
from bufferlab.model.record import Figures, ObjectUse, Record, number
from bufferlab.vm.counters import ratio


def measured(database: Database, run: Callable[[], Window]) -> tuple[Window, Record]:
    """Runs the window, and gives it with its record."""
    settings = database.settings
    has_reads = settings.by_object and database.engine.counts_reads_by_object
    before, deadlocks = database.objects() if has_reads else {}, _deadlocks(database)
    window = run()
    require_few_failures(window, settings)
    after = database.objects() if settings.by_object else {}
    objects = {name: found.since(before.get(name)) for name, found in after.items()}
    timeline = timeline_of(window)
    moved = drifts(window, timeline, is_paced=bool(settings.rate))
    results: Figures = {
        **_timings(window),
        **window.columns(settings, busy_at_most=settings.clients),
        **database_columns(database, window.counts),
        **housekeeping_columns(timeline),
        **during_columns(window.tally),
        **{f"reads_of_{name}": found.physical_reads for name, found in objects.items()},
        **{f"pages_of_{name}": found.cached_pages for name, found in objects.items()},
        "deadlocks": _deadlocks(database) - deadlocks,
        "steady": None if moved is None else not moved,
    }
    if settings.workload == "replay":
        tally = window.tally
        results |= {"row_writes": tally.writes, "empty_writes": tally.empty_writes}
        results["order_wait_seconds"] = tally.waited_micros / 1e6
    if looks := window.looks:
        results["db_log_bytes"] = looks[-1].server.log_bytes - looks[0].server.log_bytes
    return window, window.files() | {
        "results": results,
        "series": _with_progress(window, timeline),
        "timeline": timeline,
        "drift": moved or [],
        "batches": [
            {"tps": part.tps, "latency_p99_ms": part.latencies.percentile_ms(99)}
            for part in window.tally.parts(BATCHES)
        ],
        "errors": window.tally.errors,
        "objects": {
            name: ObjectUse(
                kind=found.kind,
                cached_pages=found.cached_pages,
                physical_reads=found.physical_reads,
            )
            for name, found in objects.items()
        },
    }


def database_columns(database: Database, counts: Mapping[str, int]) -> dict[str, float | None]:
    """Gives the hit ratio, and each layer's share.

    Read-ahead can fetch more pages than were asked for; the hit ratio then stops at 0.
    """
    logical = counts["db_logical_reads"]
    return {
        "db_hit_ratio": ratio(max(0, logical - counts["db_physical_reads"]), logical),
        **shares_served(counts, database.engine, database.settings),
    }


def _deadlocks(database: Database) -> int:
    work = None if "deadlocks" in database.unfit else database.engine.own_work
    return int(database.query(work.deadlocks_query)[0][0]) if work else 0


def _timings(window: Window) -> dict[str, float | None]:
    tally, latencies = window.tally, window.tally.latencies
    halves = tally.parts(2)
    return {
        "transactions": tally.transactions,
        "queries": tally.queries,
        "failed_transactions": tally.failed,
        "retries": tally.retries,
        "tps": window.tps,
        "latency_mean_ms": latencies.mean_ms,
        **{f"latency_p{percent}_ms": latencies.percentile_ms(percent) for percent in (50, 95, 99)},
        "tps_drift": halves[1].tps / halves[0].tps if halves else None,
    }


def _with_progress(window: Window, timeline: list[Figures]) -> list[dict[str, float]]:
    done = [0, *itertools.accumulate(number(row, "transactions") for row in timeline)]
    places = [min(round(sample["time"]), len(timeline)) for sample in window.series[:-1]]
    return [
        sample | {"transactions": done[place]}
        for sample, place in zip(window.series, [*places, -1], strict=True)
    ]
