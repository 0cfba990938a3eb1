"""Reads the ring that kernel/common/trace.c writes. QEMU shares its memory through a file."""

import os
import struct
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from bufferlab.base.errors import LabError
from bufferlab.base.sizes import MIB

FILE = "trace-ring"
BYTES = 32 * MIB
PAGE_MISS, PAGE_HIT, DISK_READ, DISK_WRITE = range(4)
_ROWS = 1 << 19
_HEADER, _ROW = struct.Struct("<I4x"), struct.Struct("<4Q4I")
_DRAIN_SECONDS = 0.1


class Row(NamedTuple):
    time: int
    """In nanoseconds since the boot."""
    position: int
    """How many pages, or sectors of that disk and direction, came before it."""
    place: int
    """A page's index in its file, or a request's first sector."""
    detail: int
    """A page's inode, or a request's service time."""
    kind: int
    """A miss, a hit, a read or a write."""
    major: int
    """With `minor`, the device's number."""
    minor: int
    length: int
    """1 for a page, or a request's sectors."""


def written(folder: Path) -> int:
    """Gives how many rows the guest has written, modulo 2**32."""
    with (folder / FILE).open("rb", buffering=0) as file:
        return int(_HEADER.unpack(file.read(_HEADER.size))[0])


class Reader:
    """Copies rows out before the guest writes over them."""

    def __init__(self, folder: Path, start: int, spool: IO[bytes]) -> None:
        self._folder, self._next, self._spool = folder, start, spool
        self._fault: LabError | None = None
        self._lock = threading.Lock()

    def drain(self) -> None:
        with self._lock, (self._folder / FILE).open("rb") as ring:
            start = self._next
            left = min(_ROWS, self._ahead_of(start))
            while left:
                count = min(left, _ROWS - self._next % _ROWS)
                at = _HEADER.size + self._next % _ROWS * _ROW.size
                try:
                    self._spool.write(os.pread(ring.fileno(), count * _ROW.size, at))
                except OSError as error:
                    hint = "free some space under BUFFERLAB_HOME, or shorten the window"
                    self._fault = LabError(f"the trace was lost: {error.strerror}", hint=hint)
                self._next, left = self._next + count, left - count
            if self._ahead_of(start) >= _ROWS:
                hint = "repeat the command when the host is less busy"
                self._fault = LabError(
                    "the guest wrote its trace faster than it was read", hint=hint
                )

    def rows(self) -> Iterator[Row]:
        """Gives all the rows so far."""
        self.drain()
        if self._fault:
            raise self._fault
        with self._lock:
            self._spool.flush()
            size = self._spool.tell()
        step = 4096 * _ROW.size
        for at in range(0, size, step):
            piece = os.pread(self._spool.fileno(), min(step, size - at), at)
            yield from map(Row._make, _ROW.iter_unpack(piece))

    def _ahead_of(self, start: int) -> int:
        return (written(self._folder) - start) % 2**32


@contextmanager
def reading(folder: Path, start: int) -> Iterator[Reader]:
    ended = threading.Event()
    with tempfile.TemporaryFile(dir=folder) as spool:
        reader = Reader(folder, start, spool)

        def keep_up() -> None:
            while not ended.wait(_DRAIN_SECONDS):
                reader.drain()

        thread = threading.Thread(target=keep_up, daemon=True)
        thread.start()
        try:
            yield reader
        finally:
            ended.set()
            thread.join()
