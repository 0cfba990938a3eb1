"""Runs the repetitions that a folder still lacks. One that fails does not stop the others."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from rich.console import Console
from rich.text import Text

from bufferlab.base import paths, progress
from bufferlab.base.errors import LabError
from bufferlab.base.files import require_space
from bufferlab.base.sizes import MIB
from bufferlab.measure.host import describe_host
from bufferlab.measure.repetition import measure
from bufferlab.model.experiment import Repetition
from bufferlab.model.image import Dataset, Image
from bufferlab.results.store import Record, Results


@dataclass(frozen=True)
class Materials:
    """What a cell boots."""

    image: Image
    dataset: Dataset


def run_one(
    repetition: Repetition,
    materials: Materials,
    seed: int,
    console_log: Path,
    announce: Callable[[str], None] = lambda _: None,
) -> Record | LabError:
    settings = repetition.cell.settings
    try:
        spilled = min(settings.swap, settings.total_cache)
        require_space(paths.home(), spilled + 256 * MIB, "a guest's swap and overlays")
        record = measure(
            materials.image,
            materials.dataset,
            settings,
            seed=seed,
            repetition=repetition.number,
            console_log=console_log,
            announce=announce,
        )
    except LabError as error:
        return error
    finished = datetime.now(UTC).isoformat(timespec="seconds")
    return {**record, "host": describe_host(), "finished": finished}


def keep(results: Results, repetition: Repetition, outcome: Record | LabError) -> str:
    """Stores the outcome, and returns a few words about it."""
    if isinstance(outcome, LabError):
        results.add_failure(repetition, outcome)
        return f"FAILED: {outcome.explain()}"
    results.add(repetition, outcome)
    results.write_csv()
    found = outcome["results"]
    if found.get("out_of_memory"):
        return "ran out of memory, which this cell allows"
    if "tps" not in found:
        return f"the command took {found['seconds']:.1f} s"
    unsteady = repetition.cell.settings.warmup_seconds and not found["steady"]
    rate = f"{found['tps']:.1f} transactions/s"
    return rate + (", but no steady state was reached" if unsteady else "")


def run_locally(
    results: Results, pending: Sequence[Repetition], materials: dict[int, Materials]
) -> None:
    took: dict[int, list[float]] = {}
    for position, repetition in enumerate(pending, 1):
        label = (
            f"[{position}/{len(pending)}] {repetition.cell.name}, repetition {repetition.number}"
        )
        began = time.monotonic()
        with _status(label, _time_left(pending[position - 1 :], took)) as announce:
            outcome = run_one(
                repetition,
                materials[repetition.cell.number],
                results.experiment.seed,
                results.console_path(repetition),
                announce,
            )
        took.setdefault(repetition.cell.number, []).append(time.monotonic() - began)
        summary = keep(results, repetition, outcome)
        progress.say(f"{label}: {summary}{_time_left(pending[position:], took)}")


def _time_left(pending: Sequence[Repetition], took: dict[int, list[float]]) -> str:
    if not took or not pending:
        return ""
    by_cell = {cell: statistics.mean(times) for cell, times in took.items()}
    typical = statistics.mean(by_cell.values())
    seconds = sum(by_cell.get(each.cell.number, typical) for each in pending)
    return f" (about {progress.duration(seconds)} left)"


@contextmanager
def _status(label: str, time_left: str) -> Iterator[Callable[[str], None]]:
    """On a terminal, a line that says what the guest is doing now."""
    with Console(stderr=True).status(Text(label)) as status:
        yield lambda phase: status.update(Text(f"{label}: {phase}{time_left}"))
