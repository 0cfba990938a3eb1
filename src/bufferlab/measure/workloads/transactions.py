"""The study's five transactions as a workload: start, warm, settle, measure."""

import bisect
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of
from bufferlab.base.sizes import MIB
from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.engines.replay import Window, replay, upload
from bufferlab.engines.scripts import LOAD_TABLE_SQL, Script, loading_script, workload_script
from bufferlab.measure.filling import fill_caches
from bufferlab.measure.shares import shares_served
from bufferlab.measure.warmup import PROBE_TRANSACTIONS, Warmup, is_steady
from bufferlab.measure.workloads.base import Phases, Workload
from bufferlab.model.image import Dataset
from bufferlab.model.schema import CUSTOMERS
from bufferlab.model.transactions import Stream
from bufferlab.vm.counters import ratio

# A timed run has no fixed length, so its hash covers this much of the start of its stream.
HASHED_WHEN_TIMED = 10_000
_LOAD_COUNTS = ("data_write_bytes", "log_write_bytes")
# For estimates: the time of one core of the host in docs/measurements.md.
_START_SECONDS = 4
_BYTES_A_CUSTOMER = 150
_FILLED_A_SECOND = 40 * MIB
_AGED_A_SECOND = 17 * MIB
_SWAPPING_SLOWS = 2.5
_RUN_A_SECOND = 70
_SCANNED_A_SECOND = 300_000
_LOADED_A_SECOND = 20_000


class FiveTransactions(Workload):
    speed = "tps"

    def stream(self, seed: str) -> Stream:
        return Stream(seed, self.settings.dataset, self.settings.mix, self.settings.keys)

    def engine_options(self, engine: Engine) -> Mapping[str, str]:
        return engine.steady_options(self.settings)

    def identity(self, engine: Engine) -> str:
        lines = self.stream("1 1 measured").take(sum(self.settings.mix))
        script = workload_script(lines, self.settings.access)
        return digest_of([script.text(), engine.tables_sql(), engine.variables(self.settings)])

    def estimated_seconds(self) -> tuple[float, float]:
        settings = self.settings
        data = CUSTOMERS[settings.dataset] * _BYTES_A_CUSTOMER
        each = 1 / _RUN_A_SECOND
        if settings.access == "scan":
            new_orders = settings.mix[0] / sum(settings.mix)
            each += new_orders * 2 * CUSTOMERS[settings.dataset] / _SCANNED_A_SECOND
        once: float = _START_SECONDS
        run = settings.seconds or each * (settings.length_in_transactions or 0)
        run += (settings.load_rows or 0) / _LOADED_A_SECOND
        if settings.warmup_seconds:
            slowed = _SWAPPING_SLOWS if min(settings.total_cache, data) > settings.ram else 1
            once += slowed * min(data, max(settings.total_cache, settings.ram)) / _FILLED_A_SECOND
            run += settings.warmup_seconds + min(PROBE_TRANSACTIONS * each, 200 + 3 * each)
            run += (settings.cache if settings.cache < data else data / 8) / _AGED_A_SECOND
        return once, run

    @property
    def shares_set_up(self) -> bool:
        return bool(self.settings.warmup_seconds)

    def set_up(self, database: Database, dataset: Dataset, phases: Phases) -> None:
        phases.begin("starting the database")
        database.start()
        if self.settings.warmup_seconds:
            phases.begin("filling the caches")
            fill_caches(database, dataset)

    def run(self, database: Database, seed: str, phases: Phases) -> dict[str, Any]:
        settings, stream = self.settings, self.stream(f"{seed} measured")
        count = settings.length_in_transactions
        phases.begin("warming the caches")
        warmup = Warmup(database, self.stream(f"{seed} warm-up"))
        warmup.age_and_run()
        lines = stream.take(count or warmup.enough_for(settings.seconds or 0))
        script = workload_script(lines, settings.access)
        upload(database, script)
        phases.begin("waiting for a steady state")
        probes = warmup.slow_down_and_settle()
        phases.begin("measuring")
        before = database.objects() if settings.by_object else {}
        window = replay(
            database,
            clients=settings.clients,
            count=count,
            seconds=settings.seconds,
            reconnect=settings.connection == "per-transaction",
            measured=True,
        )
        after = database.objects() if settings.by_object else {}
        objects = {name: found.since(before.get(name)) for name, found in after.items()}
        results = {
            **_workload_results(window, script),
            **window.columns(settings, busy_at_most=settings.clients),
            "db_hit_ratio": _hit_ratio(window.counts),
            **shares_served(window.counts, database.engine, settings),
            **{f"reads_of_{name}": found.physical_reads for name, found in objects.items()},
            **{f"pages_of_{name}": found.cached_pages for name, found in objects.items()},
            "steady": is_steady(probes),
            "workload_sha256": stream.sha256(count or HASHED_WHEN_TIMED),
        }
        if settings.load_rows:
            phases.begin("timing a load")
            results |= _timed_load(database, settings.load_rows)
        return {
            "results": results,
            "series": _with_progress(window),
            "probes": probes,
            "objects": {name: asdict(found) for name, found in objects.items()},
        }


def _timed_load(database: Database, rows: int) -> dict[str, float]:
    database.run_script(f"{LOAD_TABLE_SQL};\n")
    upload(database, loading_script(rows))
    window = replay(database, measured=True)
    if (found := database.query("SELECT COUNT(*) FROM loaded")) != [[str(rows)]]:
        raise LabError(f"the timed load left {found} rows, not {rows}")
    written = {f"load_{name}": window.counts[name] for name in _LOAD_COUNTS}
    return {"load_seconds": window.seconds, **written}


def _hit_ratio(counts: dict[str, int]) -> float | None:
    """Read-ahead can fetch more pages than were asked for; the ratio then stops at 0."""
    logical = counts["db_logical_reads"]
    return ratio(max(0, logical - counts["db_physical_reads"]), logical)


def _workload_results(window: Window, script: Script) -> dict[str, float | None]:
    latencies = sorted(timing.took_us / 1000 for timing in window.timings)
    count = len(latencies)
    first_half = sum(timing.ended_ms <= window.seconds * 500 for timing in window.timings)
    return {
        "transactions": count,
        "queries": sum(script.queries_in(timing.index) for timing in window.timings),
        "tps": count / window.seconds,
        "latency_mean_ms": sum(latencies) / count,
        "latency_p50_ms": latencies[(count * 50 - 1) // 100],
        "latency_p95_ms": latencies[(count * 95 - 1) // 100],
        "tps_drift": ratio(count - first_half, first_half),
    }


def _with_progress(window: Window) -> list[dict[str, float]]:
    ends = sorted(timing.ended_ms for timing in window.timings)
    return [
        sample | {"transactions": bisect.bisect_right(ends, sample["time"] * 1000)}
        for sample in window.series
    ]
