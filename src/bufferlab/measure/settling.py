"""Runs a workload until its speed and its counts hold still."""

import math

from bufferlab.engines.replay import Window
from bufferlab.measure.stream import Stream
from bufferlab.vm import drives

PROBE_TRANSACTIONS = 230
PROBES_MAX = 12
STEADY_MARGIN = 0.15
STEADY_COUNTS = ("db_physical_reads", "data_reads", "data_writes", "swap_reads")

_SCAN_PROBES_MAX = 3  # One scan can take minutes of the host's time.
# Requests a transaction. Writes come in batches, and so small a change moves no timing.
NEGLIGIBLE = 0.1

Probe = dict[str, float]


def agree(earlier: Probe, later: Probe) -> bool:
    """Says whether two probes are alike.

    Throughput within the margin. Counts, for each transaction, get two standard errors more.
    """
    both = earlier, later
    speeds = [probe["transactions"] / probe["seconds"] for probe in both]
    if abs(speeds[0] - speeds[1]) > STEADY_MARGIN * sum(speeds) / 2:
        return False
    for name in STEADY_COUNTS:
        rates = [probe[name] / probe["transactions"] for probe in both]
        error = math.sqrt(sum(probe[name] / probe["transactions"] ** 2 for probe in both))
        if abs(rates[0] - rates[1]) > max(STEADY_MARGIN * sum(rates) / 2 + 2 * error, NEGLIGIBLE):
            return False
    return True


def is_steady(probes: list[Probe]) -> bool:
    return len(probes) >= 2 and agree(probes[-2], probes[-1])


def probe_of(window: Window) -> Probe:
    counts = {name: window.counts[name] for name in STEADY_COUNTS}
    return {"seconds": window.seconds, "transactions": len(window.timings), **counts}


def settle(stream: Stream, first: int, probe: int) -> list[Probe]:
    """Runs the first transactions, and then probes until two in a row agree.

    A stream that has an end runs to its window, which may need a row that any of them inserts.
    """
    database = stream.database
    probes = [probe_of(stream.run(first))] if first else []
    if not database.guest.agent.virtual:  # That ran at the host's speed, and cannot be compared.
        probes.clear()
    drives.slow_down(database.guest, database.settings)
    most = _SCAN_PROBES_MAX if database.settings.access == "scan" else PROBES_MAX
    while stream.left or (stream.left is None and len(probes) < most and not is_steady(probes)):
        probes.append(probe_of(stream.run(probe)))
    return probes
