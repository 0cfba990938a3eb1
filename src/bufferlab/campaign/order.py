"""In which order repetitions run, and how long each may take."""

from collections.abc import Sequence

from bufferlab.measure.workloads import workload_of
from bufferlab.model.experiment import Cell, Repetition

BOOT_SECONDS = 6


def estimated_seconds(cell: Cell) -> float:
    """Estimates the time of one repetition, on one core."""
    return BOOT_SECONDS + workload_of(cell.settings).estimated_seconds()


def in_order(pending: Sequence[Repetition]) -> list[Repetition]:
    """Sorts round by round, and in each the longest first, so that no core idles at the end."""
    return sorted(pending, key=lambda each: (each.number, -estimated_seconds(each.cell)))
