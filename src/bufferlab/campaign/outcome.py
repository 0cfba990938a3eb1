"""One repetition's way from a guest to the run's folder, here or from a worker."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from bufferlab.base import paths
from bufferlab.base.errors import LabError
from bufferlab.base.files import require_space, write_atomically
from bufferlab.base.rates import format_seconds, rate_decimals
from bufferlab.base.sizes import GIB, MIB
from bufferlab.image.folding import folded
from bufferlab.measure.host import describe_host
from bufferlab.measure.repetition import measure
from bufferlab.model.experiment import Repetition
from bufferlab.model.failures import failure_of
from bufferlab.model.image import Dataset, Image
from bufferlab.model.metrics import LATE_AT_MOST
from bufferlab.model.record import Record, number, number_if_any
from bufferlab.model.settings import Settings
from bufferlab.results.store import Results
from bufferlab.vm.copy import extract_safely


@dataclass(frozen=True)
class Materials:
    """What a cell boots."""

    image: Image
    """The kernel, the system and the engine."""
    dataset: Dataset
    """The data and log disks."""

    def memory_touched(self, settings: Settings) -> int:
        """Gives the most of its RAM that a guest may use. The host provides only that."""
        if settings.command or settings.prepare or settings.huge_pages:
            return settings.ram
        # Two caches may each hold the data, and the kernel's tables grow with the RAM.
        return min(settings.ram, 2 * self.dataset.bytes_on_disk + 2 * GIB + settings.ram // 8)


def run_one(
    materials: Materials,
    repetition: Repetition,
    seed: int,
    console_log: Path | None,
    announce: Callable[[str], None] = lambda _: None,
) -> Record | LabError:
    settings = repetition.cell.settings
    try:
        written = min(settings.swap, settings.total_cache)
        require_space(paths.home(), written + 256 * MIB, "a guest's swap and overlays")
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
    return {**record, "host": describe_host(materials.image), "finished": finished}


def keep(results: Results, repetition: Repetition, outcome: Record | LabError, image: Image) -> str:
    """Stores the outcome, and returns a few words about it."""
    if isinstance(outcome, LabError):
        results.add_failure(repetition, failure_of(repetition.cell.name, outcome))
        return f"FAILED: {outcome.explain()}"
    for name, archive in outcome.pop("collected", {}).items():
        extract_safely(archive, results.collected_path(repetition), name)
    if (samples := outcome.pop("samples", None)) is not None:
        hotspots, stacks, outcome["blamed"] = folded(samples, image)
        write_atomically(results.hotspots_path(repetition.key), hotspots)
        write_atomically(results.stacks_path(repetition.key), stacks)
    if places := repetition.cell.settings.places:
        outcome["files"] = {name: str(path.absolute()) for name, path in places.items()}
    results.add(repetition, outcome)
    results.write_csv()
    found = outcome["results"]
    if found.get("out_of_memory"):
        return "ran out of memory, which this cell allows"
    words = f"the command took {found['seconds']:.1f} s"
    if tps := number_if_any(found, "tps"):
        length = format_seconds(number(found, "seconds"))
        words = f"{tps:.{rate_decimals(tps)}f} transactions/s over {length}"
    if failed := found.get("failed_transactions"):
        words += f"; {failed} failed, and are not counted"
    if missing := outcome.get("not_collected"):
        words += f"; there was no {', '.join(missing)} to collect"
    if found.get("steady") is False:
        words += "; its figures drifted"
    if (late := number_if_any(found, "late_ratio") or 0) > LATE_AT_MOST:
        words += f"; the host was too slow: {late:.0%} of the disk requests were late"
    return words
