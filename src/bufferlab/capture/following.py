"""Copies what a server adds to its log, also when that goes on in another file."""

import os
from pathlib import Path
from typing import IO, Self

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import MIB


class Follower:
    def __init__(self, path: Path, sink: IO[bytes]) -> None:
        self._path, self._sink, self._seen = path, sink, b""
        self._whole = 0
        self._open: dict[int, IO[bytes]] = {}
        try:
            self._add(path).seek(0, os.SEEK_END)
        except OSError as error:
            hint = "run this where the log is, as a user who may read it; or leave --log out"
            raise BadInput(f"{path}: cannot be read: {error.strerror}", hint=hint) from None
        self._older = {file.stat().st_ino for file in self._alike()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for file in self._open.values():
            file.close()
        self._sink.truncate(self._whole)  # The server may be in the middle of a line.

    def copy(self, awaited: bytes) -> bool:
        """Copies all that is new, and says whether that text was in it."""
        new = (x for x in self._alike() if x.stat().st_ino not in {*self._older, *self._open})
        for path in sorted(new, key=lambda each: each.stat().st_mtime_ns):
            self._add(path)
        is_found = False
        for file in self._open.values():
            if os.fstat(file.fileno()).st_size < file.tell():  # It was emptied, to be used again.
                file.seek(0)
            while block := file.read(MIB):
                self._sink.write(block)
                if b"\n" in block:
                    self._whole = self._sink.tell() - len(block.rpartition(b"\n")[2])
                is_found |= awaited in self._seen + block
                self._seen = block[-len(awaited) :]
        return is_found

    def _add(self, path: Path) -> IO[bytes]:
        file = path.open("rb")
        self._open[os.fstat(file.fileno()).st_ino] = file
        return file

    def _alike(self) -> list[Path]:
        """Lists the files whose names differ from the log's only in their numbers."""

        def shape(path: Path) -> str:
            return "".join(letter for letter in path.name if not letter.isdigit())

        try:
            return [x for x in self._path.parent.iterdir() if shape(x) == shape(self._path)]
        except PermissionError:
            return [self._path]
