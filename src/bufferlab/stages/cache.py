"""The stage cache: a stage is keyed by the hash of its inputs, built aside, then renamed."""

import re
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bufferlab.base import paths, progress
from bufferlab.base.errors import LabError
from bufferlab.base.files import (
    claimed,
    digest_of,
    exclusive,
    read_json,
    require_space,
    scratch_folder,
    sha256_of,
    write_json,
)
from bufferlab.base.ownership import foreign_owner

_RECORD = "stage.json"
_CACHED = ("cached", "inputs unchanged")


@dataclass(frozen=True)
class Stage:
    name: str
    """For messages, and for its folder."""
    inputs: Mapping[str, str]
    """A hash of each, by its name."""
    build: Callable[[Path, Path], None]
    """Takes the folder for its outputs, and one for anything else."""
    space: int
    """The free bytes that building it needs."""
    variant: str = ""
    """Keeps, say, each engine's history apart, so that a rebuild is explained by its own."""
    check: Callable[[], None] = lambda: None
    """May refuse the inputs before a build, while no other command waits for the lock."""


@dataclass(frozen=True)
class Built:
    folder: Path
    """Holds its outputs."""
    hashes: dict[str, str]
    """The SHA-256 of each, by its name."""


def announce_on_stderr(stage: str, outcome: str, why: str) -> None:
    if outcome != "cached":
        progress.say(f"{stage}: {outcome} ({why})")


@dataclass(frozen=True)
class Cache:
    announce: Callable[[str, str, str], None] = field(default=announce_on_stderr)
    """Is told each stage's name, its outcome, and why."""

    def get(self, stage: Stage) -> Built:
        label = "-".join(filter(None, [stage.name, stage.variant]))
        shelf = paths.home() / "stages" / label
        folder = shelf / digest_of(dict(stage.inputs))[:24]
        # A stage appears whole, so one that is there need not wait for the build of another.
        if folder.exists() and not _fault(folder):
            self.announce(stage.name, *_CACHED)
        else:
            stage.check()
            with exclusive(shelf / "lock", f"the {stage.name} stage"):
                self.announce(stage.name, *_build_if_still_needed(stage, folder))
        if read_json(shelf / "last.json") != stage.inputs:
            write_json(shelf / "last.json", dict(stage.inputs))
        return _built(folder)

    def build_afresh(self, stage: Stage, destination: Path) -> Path:
        """Builds a stage even if it is cached.

        For tests and benchmarks. A stage's log is shared, so they too must hold its lock.
        """
        once = replace(stage, inputs={**stage.inputs, "a fresh build": str(time.time_ns())})
        return Path(shutil.move(self.get(once).folder, destination))


def _built(folder: Path) -> Built:
    record = read_json(folder / _RECORD) or {}
    return Built(folder, {name: file["sha256"] for name, file in record["files"].items()})


def intact_stages(name: str) -> Iterator[Built]:
    """Gives every cached build of the stages whose names begin so, whatever its inputs."""
    folders = (record.parent for record in paths.home().glob(f"stages/{name}-*/*/{_RECORD}"))
    return (_built(folder) for folder in folders if not _fault(folder))


def remove_built(*, downloads: bool) -> None:
    """Empties the cache.

    Only what is recognisably the lab's goes: the cache's folder may hold other things.
    """
    home = paths.home()
    if not home.exists():
        return
    if fix := foreign_owner(home):
        raise LabError("nothing was removed: another user has built in this cache", hint=fix)
    with claimed(home), scratch_folder("clean") as bin_folder:
        marks = [
            "stages/*/lock",
            "emulators/lock",
            "releases/*/source",
            "trees/linux-*/linux",
            "trees/*/source",
            *(["downloads/.locks"] if downloads else []),
        ]
        ours = [mark.parent for pattern in marks for mark in home.glob(pattern)]
        ours += [path for path in home.glob("received/*") if re.match("[0-9a-f]{64}", path.name)]
        links = (path for path in home.iterdir() if path.is_symlink())
        ours += [link for link in links if link.readlink().parts[:1] == ("stages",)]
        for number, path in enumerate(ours):
            path.rename(bin_folder / str(number))  # At once, so that nothing is left half gone.


_our_logs: list[Path] = []
"""Another command may be writing its own in the same folder."""


def log_file(name: str, *, is_private: bool = False) -> Path:
    """Stages that can be built at the same time must not share a name.

    A private log may hold a user's rows, so progress never quotes it.
    """
    path = paths.home() / "logs" / f"{name}.log"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"")
    if is_private:
        path.chmod(0o600)
    if path in _our_logs:
        _our_logs.remove(path)
    if not is_private:
        _our_logs.append(path)
    return path


def _build_if_still_needed(stage: Stage, folder: Path) -> tuple[str, str]:
    """Builds a stage unless another command just has. Gives the outcome, and why."""
    why = _fault(folder) if folder.exists() else _changes(folder.parent, stage.inputs)
    if not why:
        return _CACHED
    progress.say(f"{stage.name}: building ({why})")
    started = time.monotonic()
    with progress.heartbeat(stage.name, _our_logs):
        _build(stage, folder)
    return "built", f"{why}; {time.monotonic() - started:.0f} s"


def _build(stage: Stage, folder: Path) -> None:
    require_space(paths.home(), stage.space, f"the {stage.name} stage")
    with scratch_folder(stage.name) as scratch:
        out, work = scratch / "out", scratch / "work"
        out.mkdir()
        work.mkdir()
        stage.build(out, work)
        files = {
            path.name: {"sha256": sha256_of(path), "stamp": _stamp(path)}
            for path in out.iterdir()
            if path.is_file()
        }
        write_json(out / _RECORD, {"inputs": dict(stage.inputs), "files": files})
        if folder.exists():
            folder.rename(scratch / "damaged")
        shutil.move(out, folder)


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _fault(folder: Path) -> str:
    """Says what is wrong with a stored stage. Only a file that was touched is hashed again."""
    record: dict[str, Any] | None = read_json(folder / _RECORD)
    if not record or not _is_whole(record):
        return "its record is damaged"
    touched = False
    for name, file in record["files"].items():
        path = folder / name
        if not path.is_file():
            return f"{name} is missing"
        if _stamp(path) != file["stamp"]:
            if sha256_of(path) != file["sha256"]:
                return f"{name} is damaged"
            file["stamp"], touched = _stamp(path), True
    if touched:
        with suppress(OSError):  # The stamps only save time; a full disk need not stop us here.
            write_json(folder / _RECORD, record)
    return ""


def _is_whole(record: dict[str, Any]) -> bool:
    files = record.get("files")
    return isinstance(files, dict) and all({"sha256", "stamp"} <= set(f) for f in files.values())


def _changes(shelf: Path, inputs: Mapping[str, str]) -> str:
    last = read_json(shelf / "last.json")
    if last is None:
        return "first build"
    changed = sorted(key for key in {*last, *inputs} if last.get(key) != inputs.get(key))
    if not changed:
        return "its files were removed"
    more = f" and {len(changed) - 3} more" if len(changed) > 3 else ""
    return f"changed: {', '.join(changed[:3])}{more}"
