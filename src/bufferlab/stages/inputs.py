"""The inputs of a stage, as hashes: of our files, of our code, and of text."""

import hashlib
from pathlib import Path

from bufferlab.base import paths
from bufferlab.base.files import sha256_of

_SOURCE = Path(__file__).resolve().parent.parent


def file_inputs(*places: str) -> dict[str, str]:
    """Gives the hash of each of the lab's own files at or under these paths."""
    return {
        path.relative_to(paths.RESOURCES).as_posix(): _fingerprint(path)
        for place in places
        for path in source_files(paths.RESOURCES / place)
    }


def source_files(place: Path) -> list[Path]:
    found = [place] if place.is_file() else sorted(place.rglob("*"))
    files = (path for path in found if path.is_file() or path.is_symlink())
    return [path for path in files if not path.name.endswith(("~", ".swp"))]


def is_a_program(path: Path) -> bool:
    """Says whether a file is to be executable.

    A script is one by its first line, since a wheel or an archive may drop the mode.
    """
    with path.open("rb") as file:
        return file.read(2) == b"#!" or bool(path.stat().st_mode & 0o100)


def _fingerprint(path: Path) -> str:
    """Hashes all that reaches a disk. A patch may be a link, so a link in kernel/ is followed."""
    if path.is_symlink() and not path.is_relative_to(paths.RESOURCES / "kernel"):
        return text_input(f"link to {path.readlink()}")
    with path.open("rb") as file:
        runs_by_mode = file.read(2) != b"#!" and is_a_program(path)
    return text_input(f"program {sha256_of(path)}") if runs_by_mode else sha256_of(path)


def code_inputs(*modules: str) -> dict[str, str]:
    """Hashes our modules. The code that builds a stage is one of its inputs."""
    return {f"{name}.py": sha256_of(_SOURCE / f"{name}.py") for name in modules}


def text_input(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
