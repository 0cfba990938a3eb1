"""Unpacks an image's own QEMU into the cache, once."""

import tarfile
from pathlib import Path

from bufferlab.base import paths
from bufferlab.base.files import exclusive, scratch_folder


def unpacked(archive: Path, sha256: str) -> Path:
    folder = paths.home() / "emulators" / sha256[:24]
    if not folder.exists():
        with exclusive(folder.parent / "lock", "QEMU's folder"), scratch_folder("qemu") as scratch:
            if not folder.exists():
                with tarfile.open(archive) as tar:
                    # It holds programs that we are about to run, so its paths are as trusted.
                    tar.extraction_filter = lambda member, _: member
                    tar.extractall(scratch / "tree")
                (scratch / "tree").rename(folder)
    return folder
