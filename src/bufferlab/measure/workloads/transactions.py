"""The study's five transactions as a workload: start, warm, settle, measure."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of
from bufferlab.base.sizes import MIB
from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.engines.replay import replay, upload
from bufferlab.engines.scripts import LOAD_TABLE_SQL, loading_script, workload_script
from bufferlab.measure.filling import fill_caches
from bufferlab.measure.warmup import PROBE_TRANSACTIONS, Warmup
from bufferlab.measure.workloads.base import Phases, Workload
from bufferlab.measure.workloads.columns import measured
from bufferlab.model.image import Dataset
from bufferlab.model.schema import CUSTOMERS
from bufferlab.model.transactions import Stream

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
_SCANNED_A_SECOND = 120_000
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

    def estimated_seconds(self) -> float:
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
            slowed = _SWAPPING_SLOWS if min(settings.total_cache, data) > settings.memory else 1
            once += (
                slowed * min(data, max(settings.total_cache, settings.memory)) / _FILLED_A_SECOND
            )
            run += settings.warmup_seconds + min(PROBE_TRANSACTIONS * each, 200 + 3 * each)
            run += (settings.cache if settings.cache < data else data / 8) / _AGED_A_SECOND
        return once + run

    def set_up(self, database: Database, dataset: Dataset, seed: str, phases: Phases) -> None:
        self.start(database, phases)
        if self.settings.warmup_seconds:
            phases.begin("filling the caches")
            fill_caches(database, dataset, seed)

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
        run = partial(
            replay,
            database,
            clients=settings.clients,
            count=count,
            seconds=settings.seconds,
            reconnect=settings.connection == "per-transaction",
            measured=True,
        )
        window, record = measured(database, run, probes)
        record["results"] |= {
            "queries": sum(script.queries_in(timing.index) for timing in window.timings),
            "deadlocks": 0,  # One would have failed the run.
            "workload_sha256": stream.sha256(count or HASHED_WHEN_TIMED),
        }
        if settings.load_rows:
            phases.begin("timing a load")
            record["results"] |= _timed_load(database, settings.load_rows)
        return record


def _timed_load(database: Database, rows: int) -> dict[str, float]:
    database.run_script(f"{LOAD_TABLE_SQL};\n")
    upload(database, loading_script(rows))
    # Or the load would pay for whatever the window had left unwritten.
    if database.engine.own_work:
        database.checkpoint()
    database.guest.run("sync")
    window = replay(database, measured=True)
    if (found := database.query("SELECT COUNT(*) FROM loaded")) != [[str(rows)]]:
        raise LabError(f"the timed load left {found} rows, not {rows}")
    written = {f"load_{name}": window.counts[name] for name in _LOAD_COUNTS}
    return {"load_seconds": window.seconds, **written}
