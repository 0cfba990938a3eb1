"""Brings filled caches to a steady state: age them, run, and check."""

import math
from collections.abc import Iterator
from itertools import islice

from bufferlab.engines.database import Database
from bufferlab.engines.replay import Window, replay, upload
from bufferlab.engines.scripts import workload_script
from bufferlab.measure.ageing import age_caches
from bufferlab.model.transactions import Stream
from bufferlab.vm import drives

PROBE_TRANSACTIONS = 230
PROBES_MAX = 12
STEADY_MARGIN = 0.15
STEADY_COUNTS = ("db_physical_reads", "data_reads", "data_writes", "swap_reads")

_WARMUP_PATH = "/scratch/warmup"
# Warm-up is counted in transactions, so that it ends in the same state at any speed.
TRANSACTIONS_A_SECOND = 115
_SLOWEST_TPS = 5
# One scan can take minutes of the host's time, so scans go by time, and get few probes.
_SCAN_PROBE_SECONDS = 3
_SCAN_PROBES_MAX = 3
_FASTEST_TPS = {"tcg": 10_000, "kvm": 100_000}
# The replayer holds a stream in the guest's memory, at about 25 bytes a transaction.
_STREAM_MAX = 2_000_000
_HEADROOM = 4
# Requests a transaction. Writes come in batches, and so small a change moves no timing.
_NEGLIGIBLE = 0.1

Probe = dict[str, float]


def agree(earlier: Probe, later: Probe) -> bool:
    """Throughput within the margin. Counts, for each transaction, get two standard errors more."""
    both = earlier, later
    speeds = [probe["transactions"] / probe["seconds"] for probe in both]
    if abs(speeds[0] - speeds[1]) > STEADY_MARGIN * sum(speeds) / 2:
        return False
    for name in STEADY_COUNTS:
        rates = [probe[name] / probe["transactions"] for probe in both]
        error = math.sqrt(sum(probe[name] / probe["transactions"] ** 2 for probe in both))
        if abs(rates[0] - rates[1]) > max(STEADY_MARGIN * sum(rates) / 2 + 2 * error, _NEGLIGIBLE):
            return False
    return True


def is_steady(probes: list[Probe]) -> bool:
    return len(probes) >= 2 and agree(probes[-2], probes[-1])


def probe_of(window: Window) -> Probe:
    counts = {name: window.counts[name] for name in STEADY_COUNTS}
    return {"seconds": window.seconds, "transactions": len(window.timings), **counts}


class Warmup:
    """With no `warmup_seconds` it runs nothing: that is a cold start."""

    def __init__(self, database: Database, stream: Stream) -> None:
        self._database, self._settings = database, database.settings
        self._lines: Iterator[str] = iter(stream)
        self._scans = self._settings.access == "scan"
        self._tps = 0.0
        self._probes: list[Probe] = []

    def enough_for(self, seconds: float) -> int:
        """How many transactions a timed run could possibly get through."""
        fastest = _FASTEST_TPS[self._settings.accelerator]
        tps = (
            max(_HEADROOM * self._tps, 100 if self._settings.clock == "virtual" else 1000)
            if self._tps
            else fastest
        )
        return min(int(seconds * tps), _STREAM_MAX) + 20 * self._settings.clients

    def age_and_run(self) -> None:
        if not (seconds := self._settings.warmup_seconds):
            return
        if not self._scans:
            age_caches(self._database, self._next)
        window = self._run(seconds * TRANSACTIONS_A_SECOND, seconds)
        self._tps = len(window.timings) / window.seconds
        if self._settings.clock == "virtual":  # It ran on the drives, so it can be compared.
            self._probes.append(probe_of(window))

    def slow_down_and_settle(self) -> list[Probe]:
        """Probes until two in a row agree."""
        settings, probes = self._settings, self._probes
        drives.slow_down(self._database.guest, settings)
        most = _SCAN_PROBES_MAX if self._scans else PROBES_MAX
        while settings.warmup_seconds and len(probes) < most and not is_steady(probes):
            window = self._run(max(PROBE_TRANSACTIONS, 5 * settings.clients), _SCAN_PROBE_SECONDS)
            probes.append(probe_of(window))
        return probes

    def _next(self, count: int) -> list[str]:
        return list(islice(self._lines, count))

    def _run(self, count: int, seconds_of_scans: int) -> Window:
        settings = self._settings
        lines = self._next(count)
        upload(self._database, workload_script(lines, settings.access), _WARMUP_PATH)
        return replay(
            self._database,
            _WARMUP_PATH,
            clients=settings.clients,
            count=count,
            seconds=seconds_of_scans if self._scans else count / _SLOWEST_TPS,
            reconnect=settings.connection == "per-transaction",
        )
