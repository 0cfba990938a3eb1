"""The throughput of clients who take turns at the CPUs and the disks, by mean value analysis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scipy.optimize import brentq

_FULL = 0.999


@dataclass(frozen=True)
class Station:
    """Something that a transaction waits for. Times are in seconds for each transaction."""

    demand: float
    """What the transaction itself needs of it."""
    background: float = 0
    """Work that no client waits for, but that takes the station's time."""
    servers: float = 1
    """How many it serves at once. With infinity, nobody queues."""
    background_servers: float | None = None
    """If that differs for the background's work."""

    def taken(self, rate: float) -> float:
        """Gives the share of it that the background takes at that throughput."""
        return rate * self.background / (self.background_servers or self.servers)


def throughput(clients: int, stations_at: Callable[[float], Sequence[Station]]) -> float:
    """Gives the transactions a second.

    The background's work may depend on the throughput, so the stations are a function of it.
    """

    def surplus(rate: float) -> float:
        stations = stations_at(rate)
        fullest = max(station.taken(rate) for station in stations)
        return min(_among(clients, stations, rate), rate / max(fullest, 1e-9)) - rate

    return float(brentq(surplus, 1e-6, 1e9, rtol=1e-12, maxiter=500))


def _among(clients: int, stations: Sequence[Station], rate: float) -> float:
    """Gives the throughput with the background's work at that rate.

    Several servers count as one fast one and a delay, as Seidmann proposed.
    """
    queued, delay = [], 0.0
    for station in stations:
        left = 1 - min(station.taken(rate), _FULL)
        if station.servers == float("inf"):
            delay += station.demand / left
        else:
            queued.append(station.demand / station.servers / left)
            delay += station.demand * (1 - 1 / station.servers)
    lengths, found = [0.0] * len(queued), 0.0
    for present in range(1, clients + 1):
        waits = [demand * (1 + length) for demand, length in zip(queued, lengths, strict=True)]
        found = present / (delay + sum(waits))
        lengths = [found * wait for wait in waits]
    return found
