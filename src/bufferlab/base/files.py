"""File handling that survives an interruption at any point."""

import fcntl
import functools
import hashlib
import json
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bufferlab.base import paths, progress
from bufferlab.base.errors import LabError
from bufferlab.base.sizes import MIB

LOCK_WAIT_SECONDS = 4 * 3600


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def write_atomically(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{threading.get_native_id()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        error.filename = error.filename or str(path)  # A failed write names no file.
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    write_atomically(path, json.dumps(value, indent=1, sort_keys=True) + "\n")


def read_json(path: Path) -> dict[str, Any] | None:
    """Reads a JSON object. Gives None for a file that is missing or is not a whole one."""
    try:
        value = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return value if isinstance(value, dict) else None


@contextmanager
def exclusive(path: Path, what: str) -> Iterator[None]:
    """Holds a lock that the kernel drops if this process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=2)
    except Timeout:
        progress.say(f"waiting for another bufferlab command that is using {what}")
        try:
            lock.acquire(timeout=LOCK_WAIT_SECONDS)
        except Timeout:
            raise LabError(f"{what} stayed locked", hint="end the other command") from None
    try:
        yield
    finally:
        lock.release()


@functools.cache
def hold_cache(home: Path) -> None:
    """Keeps `clean` away for as long as this process lives."""
    home.mkdir(parents=True, exist_ok=True)
    fcntl.flock(os.open(home, os.O_RDONLY), fcntl.LOCK_SH)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Takes sole use of a folder, for as long as this process lives."""
    claim = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise LabError(f"another command is using {folder}", hint="let it end first") from None
    else:
        yield
    finally:
        os.close(claim)


@contextmanager
def scratch_folder(purpose: str) -> Iterator[Path]:
    """Gives a private folder on the cache's filesystem.

    A later command removes it if this one dies.
    """
    parent = paths.home() / "tmp"
    with ExitStack() as held:
        with exclusive(paths.home() / "tmp.lock", "the temporary folder"):
            parent.mkdir(exist_ok=True)
            for other in parent.glob("bufferlab-*"):  # The folder may be the user's own tmp/.
                with suppress(OSError, LabError), claimed(other):
                    shutil.rmtree(other, ignore_errors=True)
            folder = Path(tempfile.mkdtemp(prefix=f"bufferlab-{purpose}-", dir=parent))
            held.enter_context(claimed(folder))
        held.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def require_space(folder: Path, needed: int, purpose: str) -> None:
    existing = next(place for place in (folder, *folder.parents) if place.exists())
    free = shutil.disk_usage(existing).free
    if free < needed:
        is_cache = folder.is_relative_to(paths.home())
        elsewhere = "move the cache with BUFFERLAB_HOME" if is_cache else "choose another folder"
        raise LabError(
            f"not enough free space in {folder}: {purpose} needs {needed // MIB} MB, "
            f"and {free // MIB} MB are free",
            hint=f"free some space, or {elsewhere}; then repeat the command",
        )


def last_lines(path: Path, count: int = 20) -> str:
    """Gives the end of a log, without the control characters that would drive a terminal."""
    try:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 800 * count))
            return tail(file.read(), count)
    except FileNotFoundError:
        return ""


def tail(output: bytes, count: int = 20) -> str:
    lines = [line for line in output.decode(errors="replace").splitlines() if line.strip()]
    return "\n".join(
        "".join(c if c.isprintable() else " " for c in line) for line in lines[-count:]
    )
