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
from bufferlab.campaign.forecast import Forecast
from bufferlab.campaign.order import in_order
from bufferlab.campaign.outcome import Materials, keep, run_one
from bufferlab.model.experiment import Repetition
from bufferlab.model.record import Record
from bufferlab.results.store import Results
from bufferlab.vm.patience import GLANCE_SECONDS, interruption

QUIET_SECONDS = 30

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
        forecast = Forecast(chosen)
        with closing(side_by_side(results, tasks, jobs, forecast=forecast)) as outcomes:
            for done, (repetition, outcome) in enumerate(outcomes, 1):
                words = keep(results, repetition, outcome, materials[repetition.cell.number].image)
                progress.say(f"[{done}/{len(chosen)}] {repetition.label}: {words}{_left(forecast)}")


def _left(forecast: Forecast) -> str:
    seconds = forecast.seconds_left()
    return f" (about {progress.duration(seconds)} left)" if seconds else ""


def side_by_side(
    results: Results,
    tasks: Sequence[Task],
    jobs: int | None,
    *,
    keep_consoles: bool = True,
    forecast: Forecast | None = None,
) -> Generator[Outcome, None, None]:
    """Runs repetitions of that run, a thread for each guest, and gives each outcome as it comes.

    Closing the generator ends the guests.
    """
    interrupted, timing = threading.Event(), forecast or Forecast([each for each, _ in tasks])
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    display = Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )

    waiting, choosing = {task[0].key: task for task in tasks}, threading.Lock()

    def run_the_next() -> Outcome:
        with choosing:
            chosen = timing.next_of([each for each, _ in waiting.values()])
            repetition, materials = waiting.pop(chosen.key)

        def announce(phase: str) -> None:
            display.update(line, description=f"{repetition.label}: {phase}")

        interruption.set(interrupted)
        line = display.add_task(repetition.label)
        timing.begin(repetition)
        log = results.console_path(repetition) if keep_consoles else None
        outcome = run_one(materials, repetition, results.experiment.seed, log, announce)
        timing.end(repetition)
        display.remove_task(line)
        return repetition, outcome

    if not tasks:
        return
    pool = ThreadPoolExecutor(jobs or _usual_jobs(tasks))
    try:
        with display:
            running = {pool.submit(run_the_next) for _ in tasks}
            said = time.monotonic()
            while running:
                ended, running = wait(running, GLANCE_SECONDS, FIRST_COMPLETED)
                yield from (future.result() for future in ended)
                is_quiet = display.disable and time.monotonic() > said + QUIET_SECONDS
                if is_quiet and not ended:  # A log file has no display that moves.
                    states = "; ".join(task.description for task in display.tasks)
                    progress.say(f"running {states}{_left(timing)}")
                said = time.monotonic() if ended or is_quiet else said
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        interrupted.set()
        pool.shutdown()


def _usual_jobs(tasks: Sequence[Task]) -> int:
    if any(each.cell.settings.clock == "host" for each, _ in tasks):
        return 1
    largest = max(materials.memory_touched(each.cell.settings) for each, materials in tasks)
    return min(usable_cores(), guests_that_fit(largest))
