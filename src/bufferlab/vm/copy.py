"""Copies files into and out of a guest. What comes out cannot write outside its folder."""

import io
import os
import posixpath
import shlex
import tarfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from bufferlab.base import progress
from bufferlab.base.errors import LabError
from bufferlab.vm.agent import Job
from bufferlab.vm.guest import Guest

COPY_SECONDS = 3600
GUEST_FOLDER = "/scratch"


def copy_in(guest: Guest, source: Path) -> None:
    """Copies a file or a folder to /scratch, under its own name."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.GNU_FORMAT) as tar:
        tar.add(source.resolve(), arcname=source.absolute().name or source.resolve().name)
    guest.run(
        f"cd {GUEST_FOLDER}; tar xf -",
        stdin=archive.getvalue(),
        timeout=COPY_SECONDS,
        what=f"copying {source} in",
    )


def put_file(guest: Guest, source: Path, name: str) -> None:
    """Copies a file in, and makes it executable.

    A mode is no part of a file's content, and reaches no worker.
    """
    target = shlex.quote(f"{GUEST_FOLDER}/{name}")
    guest.run(
        f"cat >{target}; chmod 755 {target}; sync",
        stdin=source.read_bytes(),
        timeout=COPY_SECONDS,
        what=f"copying {source} in",
    )


def archive_of(guest: Guest, source: str) -> tuple[PurePosixPath, Job]:
    """Packs a path. The job's output is a tar archive of it, under its last name."""
    path = PurePosixPath(posixpath.normpath(posixpath.join(GUEST_FOLDER, source)))
    script = f"cd {shlex.quote(str(path.parent))} && tar cf - {shlex.quote(f'./{path.name}')}"
    return path, guest.attempt(script, timeout=COPY_SECONDS)


def copy_out(guest: Guest, sources: Sequence[str], destination: Path) -> None:
    """Copies paths out. Every one that exists comes out before a missing one is reported."""
    failures = []
    for source in sources:
        path, job = archive_of(guest, source)
        if job.status:
            failures.append((str(path), job))
        else:
            extract_safely(bytes(job.stdout), destination, path.name)
    if failures:
        missing = ", ".join(path for path, _ in failures)
        guest.require_success(failures[0][1], f"copying {missing} out", "check that it was made")


def extract_safely(archive: bytes, destination: Path, name: str) -> None:
    """Writes only under `name`, and never through a link. Debian 12's tarfile has no filters."""
    root = destination.resolve()

    def place_of(written: str) -> Path | None:
        path = root / written
        path = path.parent.resolve() / path.name
        return path if path.name != ".." and path.is_relative_to(root / name) else None

    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:") as tar:
            for member in tar:
                target = place_of(member.name)
                twin = place_of(member.linkname) if member.islnk() else None
                if not target or member.isdev() or (member.islnk() and not twin):
                    progress.warn(f"not copying {member.name!r}: not a file or link under {name}")
                    continue
                target.parent.mkdir(parents=True, exist_ok=True)
                if target.is_symlink() or not target.is_dir():
                    target.unlink(missing_ok=True)
                if member.issym():
                    target.symlink_to(member.linkname)
                elif twin:
                    os.link(twin, target, follow_symlinks=False)
                elif file := tar.extractfile(member):
                    target.write_bytes(file.read())
                    target.chmod(member.mode & 0o777)
                else:
                    target.mkdir(exist_ok=True)
                    target.chmod(member.mode & 0o777 | 0o700)
    except tarfile.TarError as error:
        raise LabError(f"the guest sent a damaged archive: {error}") from None
