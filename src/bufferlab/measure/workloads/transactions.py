"""The study's five transactions as a workload."""

from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of
from bufferlab.base.sizes import MIB
from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.engines.scripts import LOAD_TABLE_SQL, loading_script, workload_script
from bufferlab.engines.steps import Clients
from bufferlab.measure.constants import FIRST_STEP
from bufferlab.measure.phases import Phases
from bufferlab.measure.stream import Stream
from bufferlab.measure.workloads.base import Seeds
from bufferlab.measure.workloads.dealt import Dealt, deck_of
from bufferlab.measure.workloads.streamed import Streamed
from bufferlab.model.image import Dataset
from bufferlab.model.record import Figures, Record
from bufferlab.model.schema import CUSTOMERS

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


class FiveTransactions(Streamed):
    def stream(self, database: Database, seed: str) -> Stream:
        return Dealt(database, seed)

    def check(self, engine: Engine) -> None:
        self._check_the_cycles(engine)

    def identity(self, engine: Engine) -> str:
        lines = deck_of(self.settings, "1 1 measured").take(sum(self.settings.mix))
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
        run = self._guessed_seconds or each * (settings.length_in_transactions or 0)
        run += (settings.load_rows or 0) / _LOADED_A_SECOND
        if settings.warmup_seconds:
            slowed = _SWAPPING_SLOWS if min(settings.total_cache, data) > settings.memory else 1
            once += (
                slowed * min(data, max(settings.total_cache, settings.memory)) / _FILLED_A_SECOND
            )
            run += settings.warmup_seconds + min(FIRST_STEP * each, 200 + 3 * each)
            run += (settings.cache if settings.cache < data else data / 8) / _AGED_A_SECOND
        return once + run

    def measure(self, database: Database, dataset: Dataset, seeds: Seeds, phases: Phases) -> Record:
        record, settings = super().measure(database, dataset, seeds, phases), self.settings
        if settings.load_rows:
            phases.begin("timing a load")
            record["results"] |= _timed_load(database, settings.load_rows)
        return record


def _timed_load(database: Database, rows: int) -> Figures:
    database.run_script(f"{LOAD_TABLE_SQL};\n")
    window = Clients(database).run_script(loading_script(rows))
    if (found := database.query("SELECT COUNT(*) FROM loaded")) != [[str(rows)]]:
        raise LabError(f"the timed load left {found} rows, not {rows}")
    written = {f"load_{name}": window.counts[name] for name in _LOAD_COUNTS}
    return {"load_seconds": window.seconds, **written}
