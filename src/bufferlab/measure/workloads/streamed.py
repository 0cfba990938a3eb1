"""A workload of transactions. All of them go through the same pipeline."""

from abc import abstractmethod
from collections.abc import Mapping

from bufferlab.base.files import digest_of
from bufferlab.base.sizes import MIB
from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.measure.constants import FIRST_STEP, SAMPLE_TRANSACTIONS, TRANSACTIONS_A_SECOND
from bufferlab.measure.phases import Phases
from bufferlab.measure.pipeline import measure_stream
from bufferlab.measure.stream import Stream
from bufferlab.measure.workloads.base import Seeds, Workload
from bufferlab.measure.workloads.shell import prepare_with_database_up
from bufferlab.model.image import Dataset
from bufferlab.model.record import Record
from bufferlab.model.setting_types import SettingError

# For estimates: one core of the host in docs/measurements.md, and a transaction like pgbench's.
_START_SECONDS = 6
_RUN_A_SECOND = 600
_FILLED_A_SECOND = 60 * MIB
_WARMING_TRANSACTIONS = 1500
_CYCLE_SECONDS = 300


class Streamed(Workload):
    @abstractmethod
    def stream(self, database: Database, seed: str) -> Stream: ...

    def check(self, engine: Engine) -> None:
        if not engine.own_work:
            reason = f"{self.settings.workload} needs InnoDB, or PostgreSQL 15 or later"
            raise SettingError("workload", reason)
        self._check_the_cycles(engine)

    def _check_the_cycles(self, engine: Engine) -> None:
        if self.settings.checkpoint_cycles and not engine.housekeeping:
            raise SettingError("checkpoint_cycles", "it needs InnoDB, or PostgreSQL 15 or later")

    @property
    def _guessed_seconds(self) -> float:
        """Of a window that is not given in transactions. One cycle leads up to the others."""
        cycles = self.settings.checkpoint_cycles
        return self.settings.seconds or ((cycles + 1) * _CYCLE_SECONDS if cycles else 0)

    def engine_options(self, engine: Engine) -> Mapping[str, str]:
        return engine.steady_options(self.settings)

    def identity(self, engine: Engine) -> str:
        return digest_of([self.settings.workload, engine.variables(self.settings)])

    def estimated_seconds(self) -> float:
        settings = self.settings
        by_time = (settings.rate or 300) * self._guessed_seconds
        count = settings.length_in_transactions or min(
            by_time, settings.max_transactions or by_time
        )
        if not settings.warmup_seconds:
            return _START_SECONDS + count / _RUN_A_SECOND
        count += SAMPLE_TRANSACTIONS + _WARMING_TRANSACTIONS + FIRST_STEP
        count += settings.warmup_seconds * TRANSACTIONS_A_SECOND
        return _START_SECONDS + settings.cache / _FILLED_A_SECOND + count / _RUN_A_SECOND

    def measure(self, database: Database, dataset: Dataset, seeds: Seeds, phases: Phases) -> Record:
        phases.begin("starting the database")
        database.start()
        if self.settings.prepare:
            phases.begin("preparing")
            prepare_with_database_up(database)
        return measure_stream(self.stream(database, seeds.stream), dataset, seeds.fill, phases)
