"""How long a run has left, from the time that its finished repetitions took."""

import statistics
import time
from collections.abc import Sequence

from bufferlab.campaign.order import estimated_seconds
from bufferlab.model.experiment import Cell, Repetition


class Forecast:
    def __init__(self, repetitions: Sequence[Repetition]) -> None:
        self._left = {each.key: each.cell for each in repetitions}
        self._began: dict[str, float] = {}
        self._took: dict[int, list[float]] = {}
        self._actual_over_estimate: list[float] = []
        self._side_by_side = 1

    def begin(self, repetition: Repetition) -> None:
        self._began[repetition.key] = time.monotonic()
        self._side_by_side = max(self._side_by_side, len(self._began))

    def end(self, repetition: Repetition) -> None:
        took = time.monotonic() - self._began.pop(repetition.key)
        self._took.setdefault(repetition.cell.number, []).append(took)
        estimate = estimated_seconds(self._left.pop(repetition.key))
        self._actual_over_estimate.append(took / estimate)

    def seconds_left(self) -> float | None:
        """Gives None until a repetition has ended, and once all have."""
        if not (self._actual_over_estimate and (left := dict(self._left))):
            return None
        now, needs = time.monotonic(), []
        for key, cell in left.items():
            spent = now - self._began.get(key, now)
            # One that is overdue is taken to need half as long again.
            needs.append(max(self._expected(cell) - spent, 0) or spent / 2)
        return max(*needs, sum(needs) / self._side_by_side)

    def next_of(self, waiting: Sequence[Repetition]) -> Repetition:
        """Gives the longest of the earliest round, or the first while no time is known."""
        if not self._actual_over_estimate:
            return waiting[0]
        return min(waiting, key=lambda each: (each.number, -self._expected(each.cell)))

    def _expected(self, cell: Cell) -> float:
        if took := self._took.get(cell.number):
            return statistics.fmean(took)
        return estimated_seconds(cell) * statistics.median(self._actual_over_estimate)
