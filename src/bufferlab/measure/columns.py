"""What every workload of transactions makes of its window."""

import bisect
from collections.abc import Callable, Mapping

from bufferlab.engines.database import Database
from bufferlab.engines.replay import Window
from bufferlab.measure.failing import require_few_failures
from bufferlab.measure.settling import Probe, is_steady
from bufferlab.measure.shares import shares_served
from bufferlab.model.record import Figures, ObjectUse, Record
from bufferlab.vm.counters import ratio


def measured(
    database: Database, run: Callable[[], Window], probes: list[Probe]
) -> tuple[Window, Record]:
    """Runs the window, and gives it with its record."""
    settings = database.settings
    has_reads = settings.by_object and database.engine.counts_reads_by_object
    before = database.objects() if has_reads else {}
    window = run()
    require_few_failures(window, settings)
    after = database.objects() if settings.by_object else {}
    objects = {name: found.since(before.get(name)) for name, found in after.items()}
    results: Figures = {
        **_timings(window),
        **window.columns(settings, busy_at_most=settings.clients),
        **database_columns(database, window.counts),
        **{f"reads_of_{name}": found.physical_reads for name, found in objects.items()},
        **{f"pages_of_{name}": found.cached_pages for name, found in objects.items()},
        "steady": is_steady(probes),
    }
    return window, window.files() | {
        "results": results,
        "series": _with_progress(window),
        "probes": probes,
        "errors": window.errors,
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


def _timings(window: Window) -> dict[str, float | None]:
    latencies = sorted(timing.took_us / 1000 for timing in window.timings)
    count = len(latencies)
    first_half = sum(timing.ended_ms <= window.seconds * 500 for timing in window.timings)
    return {
        "transactions": count,
        "queries": window.queries,
        "failed_transactions": window.failed,
        "retries": window.retries,
        "tps": count / window.seconds,
        "latency_mean_ms": sum(latencies) / count,
        "latency_p50_ms": latencies[(count * 50 - 1) // 100],
        "latency_p95_ms": latencies[(count * 95 - 1) // 100],
        "latency_p99_ms": latencies[(count * 99 - 1) // 100],
        "tps_drift": ratio(count - first_half, first_half),
    }


def _with_progress(window: Window) -> list[dict[str, float]]:
    ends = sorted(timing.ended_ms for timing in window.timings)
    return [
        sample | {"transactions": bisect.bisect_right(ends, sample["time"] * 1000)}
        for sample in window.series
    ]
