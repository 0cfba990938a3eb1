"""Runs repetitions on this host, side by side. One that fails does not stop the others."""

import sys
import threading
import time
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from bufferlab.base import progress
from bufferlab.base.errors import LabError
from bufferlab.campaign.capacity import guests_that_fit, usable_cores
from bufferlab.campaign.order import estimated_seconds, in_order
from bufferlab.campaign.outcome import Materials, keep, run_one
from bufferlab.model.experiment import Repetition
from bufferlab.model.record import Record
from bufferlab.results.store import Results
from bufferlab.vm.patience import GLANCE_SECONDS, interruption

Task = tuple[Repetition, Materials]
Outcome = tuple[Repetition, Record | LabError]


def run_locally(
    results: Results,
    pending: Sequence[Repetition],
    materials: dict[int, Materials],
    jobs: int | None = None,
) -> None:
    """Runs one clock after the other, so that a guest on the host's has the host to itself."""
    for clock in ("virtual", "host"):
        chosen = [each for each in pending if each.cell.settings.clock == clock]
        tasks = [(each, materials[each.cell.number]) for each in in_order(chosen)]
        left = {each.key: estimated_seconds(each.cell) for each in chosen}
        began, total = time.monotonic(), sum(left.values())
        with closing(side_by_side(results, tasks, jobs)) as outcomes:
            for done, (repetition, outcome) in enumerate(outcomes, 1):
                line = f"{repetition.label}: {keep(results, repetition, outcome)}"
                del left[repetition.key]
                if work := sum(left.values()):
                    seconds = (time.monotonic() - began) * work / (total - work)
                    line += f" (about {progress.duration(seconds)} left)"
                progress.say(f"[{done}/{len(chosen)}] {line}")


def side_by_side(
    results: Results, tasks: Sequence[Task], jobs: int | None, *, keep_consoles: bool = True
) -> Generator[Outcome, None, None]:
    """Runs repetitions of that run, a thread for each guest, and gives each outcome as it comes.

    Closing the generator ends the guests.
    """
    interrupted = threading.Event()
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    display = Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )

    def run(repetition: Repetition, materials: Materials) -> Outcome:
        def announce(phase: str) -> None:
            display.update(line, description=f"{repetition.label}: {phase}")

        interruption.set(interrupted)
        line = display.add_task(repetition.label)
        log = results.console_path(repetition) if keep_consoles else None
        outcome = run_one(materials, repetition, results.experiment.seed, log, announce)
        display.remove_task(line)
        return repetition, outcome

    if not tasks:
        return
    pool = ThreadPoolExecutor(jobs or _usual_jobs([repetition for repetition, _ in tasks]))
    try:
        with display:
            running = {pool.submit(run, *task) for task in tasks}
            while running:
                ended, running = wait(running, GLANCE_SECONDS, FIRST_COMPLETED)
                yield from (future.result() for future in ended)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        interrupted.set()
        pool.shutdown()


def _usual_jobs(repetitions: Sequence[Repetition]) -> int:
    cells = [each.cell.settings for each in repetitions]
    if any(settings.clock == "host" for settings in cells):
        return 1
    return min(usable_cores(), guests_that_fit(max(settings.ram for settings in cells)))
