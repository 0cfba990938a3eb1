"""Writes a raw disk as qcow2. Unlike qemu-img's, the layout does not follow the host's holes."""

import errno
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO

_CLUSTER_BITS = 16
_CLUSTER = 1 << _CLUSTER_BITS
_ZEROS = bytes(_CLUSTER)
_ENTRIES = _CLUSTER // 8
_COUNTS = _CLUSTER // 2
_USED_ONCE = 1 << 63


def convert(raw: Path, disk: Path) -> None:
    """Stores the header, the clusters that are not all zeros in their order, then the tables."""
    size = raw.stat().st_size
    maps: dict[int, list[int]] = {}
    with raw.open("rb", buffering=0) as source, disk.open("wb") as file:
        file.write(_ZEROS)
        for number, content in _clusters(source.fileno(), size):
            if number // _ENTRIES not in maps:
                maps[number // _ENTRIES] = [0] * _ENTRIES
            maps[number // _ENTRIES][number % _ENTRIES] = _append(file, content) | _USED_ONCE
        top = [0] * -(-size // (_CLUSTER * _ENTRIES))
        for number, entries in maps.items():
            top[number] = _append(file, _table(entries)) | _USED_ONCE
        top_at = _append(file, _table(top))
        counts_at = _append_counts(file)
        file.seek(0)
        # Version 3, with no backing file, encryption, snapshot or feature, and 16-bit counts.
        header = (b"QFI\xfb", 3, _CLUSTER_BITS, size, len(top), top_at, counts_at, 1, 4, 104)
        file.write(struct.pack(">4sI12xIQ4xIQQI36xII", *header))


def _clusters(source: int, size: int) -> Iterator[tuple[int, bytes]]:
    """Gives the clusters that are not all zeros, by number. The host's holes only save reading."""
    number = 0
    while number * _CLUSTER < size:
        try:
            number = os.lseek(source, number * _CLUSTER, os.SEEK_DATA) // _CLUSTER
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            return
        content = os.pread(source, _CLUSTER, number * _CLUSTER).ljust(_CLUSTER, b"\0")
        if content != _ZEROS:
            yield number, content
        number += 1


def _append(file: IO[bytes], content: bytes) -> int:
    """Adds whole clusters, and gives their place."""
    place = file.tell()
    file.write(content)
    file.write(bytes(-len(content) % _CLUSTER))
    return place


def _table(entries: list[int]) -> bytes:
    return struct.pack(f">{len(entries)}Q", *entries)


def _append_counts(file: IO[bytes]) -> int:
    """Marks every cluster as used once, these too, and gives the place of their table."""
    others = file.tell() // _CLUSTER + 1
    blocks = -(-others // (_COUNTS - 1))
    first = _append(file, b"\0\1" * (others + blocks))
    return _append(file, _table([first + number * _CLUSTER for number in range(blocks)]))
