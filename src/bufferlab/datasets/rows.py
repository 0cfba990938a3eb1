"""Generates a dataset's rows. A value is a hash of its place, the same in any NumPy."""

import hashlib
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bufferlab.model.schema import TABLES, Column, Table

DATA_SEED = 2002
_ROWS_AT_ONCE = 50_000
_KEY_DIGITS = 8
_DATES = np.arange("2000-01-01", "2002-01-01", dtype="datetime64[D]").astype("S10")

Numbers = NDArray[np.uint64]
Letters = NDArray[np.uint8]


@dataclass(frozen=True)
class TableSummary:
    sha256: str
    """Of its file."""
    rows: int
    """How many it has."""
    number_sum: int
    """Of every integer column: a check that the engine holds what was generated."""


def write_table(table: Table, dataset: str, path: Path) -> TableSummary:
    """Writes a line for each row, in key order, with "|" between fields."""
    digest, number_sum, count = hashlib.sha256(), 0, table.rows(dataset)
    with path.open("wb") as file:
        for first in range(0, count, _ROWS_AT_ONCE):
            places = np.arange(first, min(first + _ROWS_AT_ONCE, count), dtype=np.uint64)
            fields = []
            for column in table.columns:
                letters, total = _field(table, column, dataset, places)
                fields += [letters, np.full((len(places), 1), ord("|"), np.uint8)]
                number_sum += total
            lines = np.hstack(fields)
            lines[:, -1] = ord("\n")
            digest.update(content := lines.tobytes())
            file.write(content)
    return TableSummary(digest.hexdigest(), count, number_sum)


def _field(table: Table, column: Column, dataset: str, places: Numbers) -> tuple[Letters, int]:
    def noise(part: int = 0) -> Numbers:
        salt = zlib.crc32(f"{DATA_SEED} {table.name} {column.name} {part}".encode())
        return _splitmix64(places + np.uint64(salt << 32))

    if column.kind == "text":
        words = np.stack([noise(part) for part in range(-(-column.size // 8))], axis=1)
        letters = words.astype("<u8").view(np.uint8)[:, : column.size]
        return (letters % 26 + ord("a")).astype(np.uint8), 0
    if column.kind == "date":
        return _DATES[noise() % np.uint64(len(_DATES))].view(np.uint8).reshape(-1, 10), 0
    if column.kind == "key":
        numbers = places + np.uint64(1)
    elif column.kind == "reference":
        numbers = noise() % np.uint64(TABLES[column.parent].rows(dataset)) + np.uint64(1)
    else:
        numbers = noise() % np.uint64(10**column.size)
    return _digits(numbers, column.size or _KEY_DIGITS), int(numbers.sum())


def _splitmix64(state: Numbers) -> Numbers:
    mixed = state * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return np.asarray(mixed, np.uint64)


def _digits(numbers: Numbers, width: int) -> Letters:
    digits = np.empty((len(numbers), width), np.uint8)
    rest = numbers.astype(np.uint32)
    for place in reversed(range(width)):
        quotient = rest // 10
        digits[:, place] = rest - quotient * 10 + ord("0")
        rest = quotient
    return digits
