"""What pgbench, sysbench and a replay share: the lab knows neither their schema nor their SQL."""

import random
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of, tail
from bufferlab.base.sizes import MIB
from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.engines.replay import Window
from bufferlab.measure.sampling import fill_from_sample
from bufferlab.measure.warmup import (
    PROBE_TRANSACTIONS,
    PROBES_MAX,
    TRANSACTIONS_A_SECOND,
    Probe,
    is_steady,
    probe_of,
)
from bufferlab.measure.workloads.base import Phases, Workload
from bufferlab.measure.workloads.columns import measured
from bufferlab.model.image import Dataset
from bufferlab.model.setting_types import SettingError
from bufferlab.vm import drives
from bufferlab.vm.counters import snapshot

SAMPLE_TRANSACTIONS = 460
OUTPUT_KEPT = 20_000
# For estimates, as in transactions.py. A user's transaction is taken to cost as pgbench's does.
_RUN_A_SECOND = 40
_FILLED_A_SECOND = 20 * MIB


class OwnWorkload(Workload):
    speed = "sustained_tps"

    @abstractmethod
    def take_sample(self, database: Database, seed: str) -> None:
        """Puts its scripts in the guest, and with a warm-up, runs its first transactions."""

    @abstractmethod
    def warm_up(self, database: Database, seed: str) -> Iterator[Window]:
        """The first, then probes for as long as they are wanted."""

    @abstractmethod
    def window(self, database: Database, seed: str) -> tuple[Window, int]:
        """With how many queries the transactions that were done had."""

    def age(self, database: Database) -> None:
        """Runs on the filled caches, before the warm-up."""

    def stream_of(self, seed: str) -> object:
        """Equal where two cells run the same transactions."""
        return seed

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
        run = (settings.length_in_transactions or 100 * (settings.seconds or 0)) / _RUN_A_SECOND
        if not settings.warmup_seconds:
            return 4 + run
        warming = settings.warmup_seconds * TRANSACTIONS_A_SECOND + 2 * PROBE_TRANSACTIONS
        filling = SAMPLE_TRANSACTIONS / _RUN_A_SECOND + settings.cache / _FILLED_A_SECOND
        return 4 + filling + run + warming / _RUN_A_SECOND

    def set_up(self, database: Database, dataset: Dataset, seed: str, phases: Phases) -> None:
        self.start(database, phases)
        phases.begin("seeing what the workload reads")
        self.take_sample(database, seed)
        if self.settings.warmup_seconds:
            phases.begin("filling the caches")
            fill_from_sample(database, database.own_work, seed)
            self.age(database)

    def run(self, database: Database, seed: str, phases: Phases) -> dict[str, Any]:
        settings, guest, work = self.settings, database.guest, database.own_work
        if guest.agent.virtual:  # Or a replay would meet the platters alike in every repetition.
            guest.agent.wait_until(lambda: False, random.Random(seed).random())
        probes = self._settle(database, seed, phases) if settings.warmup_seconds else []
        drives.slow_down(guest, settings)
        phases.begin("measuring")
        database.checkpoint()
        deadlocks, queries = int(database.query(work.deadlocks_query)[0][0]), 0

        def run() -> Window:
            nonlocal queries
            window, queries = self.window(database, seed)
            return require_some_done(window)

        window, record = measured(database, run, probes)
        flush_seconds = _time_to_flush(database)
        record["results"] |= {
            "queries": queries,
            "deadlocks": int(database.query(work.deadlocks_query)[0][0]) - deadlocks,
            "flush_seconds": flush_seconds,
            "sustained_tps": len(window.timings) / (window.seconds + flush_seconds),
            "workload_sha256": digest_of([settings.workload, self.stream_of(seed)]),
        }
        return record | {"output": window.output[-OUTPUT_KEPT:]}

    def _settle(self, database: Database, seed: str, phases: Phases) -> list[Probe]:
        phases.begin("warming the caches")
        windows = map(require_some_done, self.warm_up(database, seed))
        first = next(windows)
        # On the virtual clock it ran on the drives, so it can be compared.
        probes = [probe_of(first)] * database.guest.agent.virtual
        phases.begin("waiting for a steady state")
        drives.slow_down(database.guest, self.settings)
        for window in windows:
            probes.append(probe_of(window))
            if self.may_stop_at(probes):
                break
        return probes

    def may_stop_at(self, probes: list[Probe]) -> bool:
        return is_steady(probes) or len(probes) >= PROBES_MAX


def require_some_done(window: Window) -> Window:
    if not window.timings:
        raise LabError(
            f"all {window.failed} transactions of a run failed",
            hint="try the script in `bufferlab shell`, with the same dump",
            log_tail=tail(window.output.encode()),
        )
    return window


def _time_to_flush(database: Database) -> float:
    """Writes all that is dirty, and says how much longer that took than with nothing to write.

    A cache that has just been filled evicts clean pages, and the larger it is, the more writing it
    puts off. So a window starts clean, and what it leaves dirty is timed.
    """
    seconds, counts = _checkpoint(database)
    idle_seconds, idle_counts = _checkpoint(database)
    more = {name: count - idle_counts[name] for name, count in counts.items()}
    if more["data_write_bytes"] <= 0:
        return 0
    # A few pages take less than a checkpoint's fixed cost varies by, but the disk's time is exact.
    return max(0, seconds - idle_seconds, more.get("data_busy_us", 0) / 1e6)


def _checkpoint(database: Database) -> tuple[float, dict[str, int]]:
    guest = database.guest
    before, began = snapshot(guest), guest.agent.now()
    database.checkpoint()
    return guest.agent.now() - began, snapshot(guest).since(before)
