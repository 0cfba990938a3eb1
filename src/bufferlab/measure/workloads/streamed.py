"""A workload of transactions. All of them go through the same pipeline."""

from abc import abstractmethod
from collections.abc import Mapping

from bufferlab.base.files import digest_of
from bufferlab.base.sizes import MIB
from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.measure.phases import Phases
from bufferlab.measure.pipeline import SAMPLE_TRANSACTIONS, TRANSACTIONS_A_SECOND, measure_stream
from bufferlab.measure.settling import PROBE_TRANSACTIONS
from bufferlab.measure.stream import Stream
from bufferlab.measure.workloads.base import Seeds, Workload
from bufferlab.measure.workloads.shell import prepare_with_database_up
from bufferlab.model.image import Dataset
from bufferlab.model.record import Record
from bufferlab.model.setting_types import SettingError

# For estimates: one core of the host in docs/measurements.md, and a transaction like pgbench's.
_START_SECONDS = 6
_RUN_A_SECOND = 120
_FILLED_A_SECOND = 60 * MIB
_AGEING_TRANSACTIONS = 1500


class Streamed(Workload):
    @abstractmethod
    def stream(self, database: Database, seed: str) -> Stream: ...

    def check(self, engine: Engine) -> None:
        if not engine.own_work:
            reason = f"{self.settings.workload} needs InnoDB, or PostgreSQL 15 or later"
            raise SettingError("workload", reason)

    def engine_options(self, engine: Engine) -> Mapping[str, str]:
        return engine.steady_options(self.settings)

    def identity(self, engine: Engine) -> str:
        return digest_of([self.settings.workload, engine.variables(self.settings)])

    def estimated_seconds(self) -> float:
        settings = self.settings
        count = settings.length_in_transactions or 300 * (settings.seconds or 0)
        if not settings.warmup_seconds:
            return _START_SECONDS + count / _RUN_A_SECOND
        count += SAMPLE_TRANSACTIONS + _AGEING_TRANSACTIONS + PROBE_TRANSACTIONS
        count += settings.warmup_seconds * TRANSACTIONS_A_SECOND
        return _START_SECONDS + settings.cache / _FILLED_A_SECOND + count / _RUN_A_SECOND

    def measure(self, database: Database, dataset: Dataset, seeds: Seeds, phases: Phases) -> Record:
        phases.begin("starting the database")
        database.start()
        if self.settings.prepare:
            phases.begin("preparing")
            prepare_with_database_up(database)
        return measure_stream(self.stream(database, seeds.stream), dataset, seeds.fill, phases)
