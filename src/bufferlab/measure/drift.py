"""The one test of whether a window was steady: its first half against its second."""

import math
import statistics
from collections.abc import Sequence

from bufferlab.engines.steps import Window
from bufferlab.measure import constants as c
from bufferlab.model.record import Drift, Figures, number


def drifts(window: Window, timeline: Sequence[Figures], is_paced: bool) -> list[Drift] | None:
    """Gives the figures that moved, or None if there are too few transactions to tell."""
    if window.transactions < 2 * c.DRIFT_PARTS:
        return None
    parts = window.tally.parts(c.DRIFT_PARTS)
    if is_paced:
        found = [drift_in("latency_mean_ms", [part.latencies.mean_ms for part in parts])]
    else:
        moved = drift_in("tps", [1 / part.tps for part in parts])
        found = [moved and moved | {"first": 1 / moved["first"], "last": 1 / moved["last"]}]
    moved = drift_in("disk_reads", _disk_reads(timeline))
    found.append(moved if moved and abs(moved["last"] - moved["first"]) > c.NEGLIGIBLE else None)
    return list(filter(None, found))


def drift_in(figure: str, values: Sequence[float]) -> Drift | None:
    """Gives a change that is past the figure's margin, and that its noise does not explain."""
    if not values:
        return None
    halves = values[: len(values) // 2], values[len(values) // 2 :]
    first, last = map(statistics.fmean, halves)
    error = math.sqrt(sum(statistics.variance(half) / len(half) for half in halves))
    if abs(last - first) <= max(c.DRIFT_MARGINS[figure] * min(first, last), c.DRIFT_ERRORS * error):
        return None
    return Drift(figure=figure, first=first, last=last)


def _disk_reads(timeline: Sequence[Figures]) -> list[float]:
    """Gives those for each transaction in each part of the time, if each part has a second."""
    cuts = [len(timeline) * n // c.DRIFT_PARTS for n in range(c.DRIFT_PARTS + 1)]
    parts = [timeline[cuts[n] : cuts[n + 1]] for n in range(c.DRIFT_PARTS)]
    return [
        sum(number(row, "data_reads") + number(row, "swap_reads") for row in rows)
        / max(1, sum(number(row, "transactions") for row in rows))
        for rows in (parts if all(parts) else ())
    ]
