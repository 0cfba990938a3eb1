"""What runs on a cluster's worker: it takes files by hash, and runs repetitions on them."""

import functools
import threading
from dataclasses import dataclass, replace
from pathlib import Path

from bufferlab.base import paths
from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of, require_space, scratch_folder, sha256_of
from bufferlab.campaign.capacity import guests_that_fit
from bufferlab.campaign.outcome import Materials, run_one
from bufferlab.model.experiment import Repetition
from bufferlab.model.record import Record


@dataclass(frozen=True)
class Job:
    repetition: Repetition
    """What to run."""
    seed: int
    """The experiment's."""
    materials: Materials
    """With the coordinator's paths, which a worker replaces."""
    files: dict[str, str]
    """The hash of each file of the image and the dataset, by its name."""
    slots: int
    """How many guests the worker may run at once."""
    most_ram: int
    """The largest guest's, in bytes."""


@functools.cache
def _guests_allowed(slots: int, ram: int) -> threading.Semaphore:
    """Limits the guests on this worker.

    A guest of a lost coordinator runs to its end, and its successor must wait for that.
    """
    return threading.Semaphore(min(slots, guests_that_fit(ram)))


def _received(digest: str) -> Path:
    return paths.home() / "received" / digest


def lacking(digests: list[str]) -> list[str]:
    return [d for d in digests if not _received(d).exists() or sha256_of(_received(d)) != d]


def receive(digest: str, offset: int, piece: bytes, size: int, sender: str) -> None:
    partial = _received(f"{digest}.{sender}.partial")
    if offset == 0:
        require_space(partial.parent, size, "a file from the coordinator")
        partial.parent.mkdir(parents=True, exist_ok=True)
    with partial.open("ab" if offset else "wb") as file:
        file.write(piece)
    if offset + len(piece) == size:
        if sha256_of(partial) != digest:
            partial.unlink()
            raise LabError("a file was damaged on its way to a worker", hint="repeat the command")
        partial.replace(_received(digest))


def run_job(job: Job) -> tuple[Record | LabError, bytes]:
    """Gives the outcome, and the console's log."""
    with _guests_allowed(job.slots, job.most_ram), scratch_folder("job") as folder:
        for name, digest in job.files.items():
            (folder / name).symlink_to(_received(digest))
        image = replace(job.materials.image, folder=folder)
        dataset = replace(job.materials.dataset, folder=folder)
        settings = job.repetition.cell.settings
        places = {name: _received(digest) for name, digest in settings.contents}
        repetition = job.repetition.with_places(places)
        console = folder / "console.log"
        outcome = run_one(Materials(image, dataset), repetition, job.seed, console)
        return outcome, console.read_bytes() if console.exists() else b""


def code_digest() -> str:
    """Hashes the lab's code.

    Two releases may share a version number, and still measure differently.
    """
    package = Path(__file__).resolve().parent.parent
    sources = [path for path in package.glob("*/**/*.py") if package / "data" not in path.parents]
    described = ("images/drives/*.toml", "images/machines/*.toml", "kernel/*/*.toml")
    sources += [path for pattern in described for path in paths.RESOURCES.glob(pattern)]
    return digest_of(sorted(map(sha256_of, sources)))
