"""Which repetition a free guest takes next."""

import threading
from collections import Counter, deque
from collections.abc import Sequence

from bufferlab.measure.repetition import can_reuse_guest
from bufferlab.measure.workloads import workload_of
from bufferlab.model.experiment import Cell, Repetition

BOOT_SECONDS = 6


def estimated_seconds(cell: Cell) -> tuple[float, float]:
    """Of one core: once for the cell, and for each of its repetitions."""
    set_up, run = workload_of(cell.settings).estimated_seconds()
    set_up += BOOT_SECONDS
    return (set_up, run) if can_reuse_guest(cell.settings) else (0, set_up + run)


class Order:
    """Cells that keep a guest go whole, the longest first. The rest go in the order given."""

    def __init__(self, pending: Sequence[Repetition]) -> None:
        self._lock = threading.Lock()
        self._costs = {cell: estimated_seconds(cell) for cell in {each.cell for each in pending}}
        self._singly = deque(each for each in pending if not self._costs[each.cell][0])
        self._by_cell: dict[Cell, deque[Repetition]] = {}
        for each in pending:
            if self._costs[each.cell][0]:
                self._by_cell.setdefault(each.cell, deque()).append(each)
        self._guests: Counter[Cell] = Counter()
        self._unfinished = Counter(each.cell for each in pending)
        self._total = self._left = sum(
            once + each * self._unfinished[cell] for cell, (once, each) in self._costs.items()
        )
        self._set_up: set[Cell] = set()

    def start_another(self) -> Repetition | None:
        with self._lock:
            waiting = [cell for cell in self._by_cell if self._is_worth_a_guest(cell)]
            if not waiting or (self._singly and all(map(self._guests.get, waiting))):
                return self._singly.popleft() if self._singly else None
            cell = max(waiting, key=lambda cell: (not self._guests[cell], self._seconds(cell)))
            self._guests[cell] += 1
            return self._by_cell[cell].popleft()

    def go_on_with(self, cell: Cell) -> Repetition | None:
        with self._lock:
            return self._by_cell[cell].popleft() if self._by_cell[cell] else None

    def has_more(self, cell: Cell) -> bool:
        return bool(self._by_cell[cell])

    def share_left(self, finished: Repetition) -> float:
        """Of the estimated work, once this has ended too."""
        once, each = self._costs[finished.cell]
        self._left -= each + once * (finished.cell not in self._set_up)
        self._set_up.add(finished.cell)
        self._unfinished[finished.cell] -= 1
        return self._left / self._total if any(self._unfinished.values()) else 0

    def _seconds(self, cell: Cell) -> float:
        once, each = self._costs[cell]
        return once + each * len(self._by_cell[cell])

    def _is_worth_a_guest(self, cell: Cell) -> bool:
        """Not if those that it has would finish before a new one was set up."""
        once, each = self._costs[cell]
        waiting, guests = len(self._by_cell[cell]), self._guests[cell]
        return bool(waiting) and (not guests or each * waiting / guests > once)
