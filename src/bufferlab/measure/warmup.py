"""Brings a fresh guest to a steady state: run, slow the disks, and check."""

import math
from dataclasses import dataclass

from bufferlab.engines.database import Database
from bufferlab.engines.replay import Window, replay, upload
from bufferlab.engines.scripts import workload_script
from bufferlab.model.transactions import Stream

PROBE_SECONDS = 3
PROBES_MAX = 12
STEADY_MARGIN = 0.15
STEADY_COUNTS = ("transactions", "db_physical_reads", "data_reads", "swap_reads")

_WARMUP_PATH = "/scratch/warmup"
_FASTEST_TPS = {"tcg": 10_000, "kvm": 100_000}
# The replayer holds a stream in the guest's memory, at about 25 bytes a transaction.
_STREAM_MAX = 2_000_000
_HEADROOM = 4

Probe = dict[str, float]


def agree(earlier: Probe, later: Probe) -> bool:
    """Each rate is within the margin, plus two standard errors of counts as small as these."""
    for name in STEADY_COUNTS:
        rates = [probe[name] / probe["seconds"] for probe in (earlier, later)]
        error = math.sqrt(sum(probe[name] / probe["seconds"] ** 2 for probe in (earlier, later)))
        if abs(rates[0] - rates[1]) > STEADY_MARGIN * sum(rates) / 2 + 2 * error:
            return False
    return True


@dataclass
class Warmup:
    database: Database
    stream: Stream
    _used: int = 0
    _host_tps: float = 0

    def enough_for(self, seconds: int) -> int:
        """How many transactions a timed run could possibly get through."""
        settings = self.database.settings
        tps = max(_HEADROOM * self._host_tps, 1000) if self._host_tps else None
        most = int(seconds * (tps or _FASTEST_TPS[settings.accelerator]))
        return min(most, _STREAM_MAX) + 20 * settings.clients

    def run_at_host_speed(self) -> None:
        if seconds := self.database.settings.warmup_seconds:
            self._upload_next(self.enough_for(seconds))
            window = self._run(seconds, first=0)
            self._host_tps = len(window.timings) / window.seconds

    def slow_down_and_settle(self) -> list[Probe]:
        """Probes until two in a row agree. With no warm-up, the run is meant to start cold."""
        settings = self.database.settings
        if settings.warmup_seconds:
            self._upload_next(self.enough_for(PROBE_SECONDS * PROBES_MAX))
        self.database.guest.set_disk_speed(settings.disk_speed)
        probes: list[Probe] = []
        first = 0
        while settings.warmup_seconds and len(probes) < PROBES_MAX and not is_steady(probes):
            window = self._run(PROBE_SECONDS, first)
            first += max(timing.index for timing in window.timings) + 1
            counts = window.counts | {"transactions": len(window.timings)}
            probes.append({"seconds": window.seconds} | {n: counts[n] for n in STEADY_COUNTS})
        return probes

    def _upload_next(self, count: int) -> None:
        lines = self.stream.take(self._used + count)[self._used :]
        self._used += count
        upload(self.database, workload_script(lines, self.database.settings.access), _WARMUP_PATH)

    def _run(self, seconds: int, first: int) -> Window:
        settings = self.database.settings
        return replay(
            self.database,
            _WARMUP_PATH,
            clients=settings.clients,
            seconds=seconds,
            first=first,
            reconnect=settings.connection == "per-transaction",
        )


def is_steady(probes: list[Probe]) -> bool:
    return len(probes) >= 2 and agree(probes[-2], probes[-1])
