"""Copies files into and out of a guest. What comes out cannot write outside its folder."""

import io
import posixpath
import shlex
import tarfile
from pathlib import Path, PurePosixPath

from bufferlab.base import progress
from bufferlab.base.errors import LabError
from bufferlab.vm.guest import Guest

COPY_SECONDS = 3600
GUEST_FOLDER = "/scratch"


def copy_in(guest: Guest, source: Path) -> None:
    """A file or a folder lands in /scratch, under its own name."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.GNU_FORMAT) as tar:
        tar.add(source.resolve(), arcname=source.absolute().name or source.resolve().name)
    guest.run(
        f"cd {GUEST_FOLDER}; tar xf -",
        stdin=archive.getvalue(),
        timeout=COPY_SECONDS,
        what=f"copying {source} in",
    )


def copy_out(guest: Guest, source: str, destination: Path) -> None:
    path = PurePosixPath(posixpath.normpath(posixpath.join(GUEST_FOLDER, source)))
    job = guest.attempt(
        f"cd {shlex.quote(str(path.parent))} && tar cf - {shlex.quote(f'./{path.name}')}",
        timeout=COPY_SECONDS,
    )
    guest.require_success(job, f"copying {path} out", "check that the command made it")
    extract_safely(bytes(job.stdout), destination, path.name)


def extract_safely(archive: bytes, destination: Path, name: str) -> None:
    """Only plain files and folders, under `name`. Debian 12's Python has no tarfile filters."""
    root = destination.resolve()
    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:") as tar:
            for member in tar:
                target = (root / member.name).resolve()
                if not target.is_relative_to(root / name) or not (
                    member.isfile() or member.isdir()
                ):
                    progress.warn(f"not copying {member.name!r}: not a plain file in {destination}")
                elif file := tar.extractfile(member):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_bytes(file.read())
                else:
                    target.mkdir(parents=True, exist_ok=True)
    except tarfile.TarError as error:
        raise LabError(f"the guest sent a damaged archive: {error}") from None
