"""Runs repetitions on this host, side by side. One that fails does not stop the others."""

import queue
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from rich.console import Console
from rich.text import Text

from bufferlab.base import progress
from bufferlab.base.errors import LabError
from bufferlab.campaign.capacity import guests_that_fit, usable_cores
from bufferlab.campaign.order import Order
from bufferlab.campaign.outcome import Materials, keep, run_one
from bufferlab.measure.repetition import Repeater, can_reuse_guest
from bufferlab.model.experiment import Repetition
from bufferlab.results.store import Record, Results
from bufferlab.vm.patience import GLANCE_SECONDS, interruption


def run_locally(
    results: Results,
    pending: Sequence[Repetition],
    materials: dict[int, Materials],
    jobs: int | None = None,
) -> None:
    """One clock after the other, so that a guest on the host's has the host to itself."""
    for clock in ("virtual", "host"):
        if chosen := [each for each in pending if each.cell.settings.clock == clock]:
            fit = guests_that_fit(max(each.cell.settings.ram for each in chosen))
            usual = min(usable_cores(), fit) if clock == "virtual" else 1
            _Batch(results, chosen, materials).run(min(jobs or usual, len(chosen)))


class _Batch:
    """A thread for each guest. Only the calling thread writes results."""

    def __init__(
        self, results: Results, pending: Sequence[Repetition], materials: dict[int, Materials]
    ) -> None:
        self._results, self._materials, self._count = results, materials, len(pending)
        self._order = Order(pending)
        self._ended: queue.Queue[tuple[Repetition, Record | LabError]] = queue.Queue()
        self._doing: dict[int, str] = {}
        self._interrupted = threading.Event()

    def run(self, jobs: int) -> None:
        began, done = time.monotonic(), 0
        with Console(stderr=True).status("") as status, ThreadPoolExecutor(jobs) as pool:
            try:
                slots = [pool.submit(self._serve, slot) for slot in range(jobs)]
                while done < self._count:
                    status.update(Text("\n".join(filter(None, list(self._doing.values())))))
                    for slot in slots:
                        if slot.done():
                            slot.result()  # Raises what ended it.
                    with suppress(queue.Empty):
                        repetition, outcome = self._ended.get(timeout=GLANCE_SECONDS)
                        done += 1
                        line = f"{_label(repetition)}: {keep(self._results, repetition, outcome)}"
                        if left := self._order.share_left(repetition):
                            seconds = (time.monotonic() - began) * left / (1 - left)
                            line += f" (about {progress.duration(seconds)} left)"
                        progress.say(f"[{done}/{self._count}] {line}")
            finally:
                self._interrupted.set()

    def _serve(self, slot: int) -> None:
        interruption.set(self._interrupted)
        while not self._interrupted.is_set() and (first := self._order.start_another()):
            cell, materials = first.cell, self._materials[first.cell.number]
            reuses = can_reuse_guest(cell.settings)
            with closing(Repeater(materials.image, materials.dataset, cell.settings)) as repeater:
                repetition: Repetition | None = first
                while repetition:
                    self._run(slot, repeater, repetition, reuses and self._order.has_more(cell))
                    repetition = self._order.go_on_with(cell) if reuses else None

    def _run(self, slot: int, repeater: Repeater, repetition: Repetition, more: bool) -> None:
        def announce(phase: str) -> None:
            self._doing[slot] = f"{_label(repetition)}: {phase}" * (phase != "done")

        seed, log = self._results.experiment.seed, self._results.console_path(repetition)
        self._ended.put((repetition, run_one(repeater, repetition, seed, log, announce, more)))


def _label(repetition: Repetition) -> str:
    return f"{repetition.cell.name}, repetition {repetition.number}"
