"""Which column tells cells apart, for the report, the gate and a precision alike."""

from collections.abc import Sequence

from bufferlab.model.record import Figures
from bufferlab.model.settings import Settings
from bufferlab.results.migration import capacities

Measured = Sequence[tuple[Settings, Sequence[Figures]]]
"""Each cell's settings, with its repetitions' results."""


def holds(rate: float | None, rows: Sequence[Figures]) -> bool:
    """Says whether every repetition could reach that rate."""
    return bool(rate and rows and min(capacities(rows)) >= rate)


def throughput_column(cells: Measured) -> str:
    found = [row.get("sustained_tps") for _, rows in cells for row in rows if row.get("tps")]
    return "sustained_tps" if found and None not in found else "tps"


def ranking_column(cells: Measured) -> str:
    """Gives the latency where all hold one rate, since those tie in throughput."""
    if all(settings.command for settings, _ in cells):
        return "seconds"
    rates = {settings.rate for settings, _ in cells}
    are_tied = len(rates) == 1 and all(holds(settings.rate, rows) for settings, rows in cells)
    return "latency_p99_ms" if are_tied else throughput_column(cells)
