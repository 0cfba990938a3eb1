"""Adds up the times of a window's statements, in a memory that does not grow with it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bufferlab.replay.bound import sql_of
from bufferlab.stats.latencies import Latencies

_KINDS_AT_MOST = 5000
# Only a quick first sorting. Rows are then named, and joined, by a real reading of their SQL.
_VALUE = r"(?:'[^']*'|\b\d[\w.]*)"
_VALUES = re.compile(rf"{_VALUE}(?:, ?{_VALUE})*")
Timed = tuple[int, int, float, int]
"""A transaction's number, a statement's place in it, its seconds, and its rows or -1."""
ProgramsTexts = Callable[[], Mapping[tuple[int, int], str]]
"""Gives a client program's statements by such a number and place, with $1 and so on for values."""


def in_micros(seconds: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.maximum(0, np.rint(seconds * 1e6)).astype(np.int64)


@dataclass
class Calls:
    sql: str
    """That of one of them, with its values. Empty for all that were too many to tell apart."""
    failed: int = 0
    """How many did."""
    rows: int = 0
    """That the others gave or changed."""
    latencies: Latencies = field(default_factory=Latencies)
    """Of all."""

    def add(self, other: "Calls") -> None:
        self.failed += other.failed
        self.rows += other.rows
        self.latencies.add(other.latencies)


@dataclass
class StatementTimes:
    under_way: dict[int, Sequence[str]] = field(default_factory=dict)
    """The statements of each transaction that the host has sent, until it ends."""
    _kinds: dict[object, Calls] = field(default_factory=dict)

    def take(self, timed: Iterable[Timed]) -> None:
        alike = defaultdict[object, list[tuple[float, int]]](list)
        for number, place, seconds, rows in timed:
            sql = sql_of(self.under_way[number][place - 1]) if number in self.under_way else ""
            key: object = _VALUES.sub("", sql) if sql else (number, place)
            if key not in self._kinds:
                key, sql = (key, sql) if len(self._kinds) < _KINDS_AT_MOST else (None, "")
                self._kinds.setdefault(key, Calls(sql))
            alike[key].append((seconds, rows))
        for key, found in alike.items():
            seconds_each, rows_each = np.array(found).T
            failed, rows = int((rows_each < 0).sum()), int(rows_each.clip(0).sum())
            self._kinds[key].add(Calls("", failed, rows, Latencies.of(in_micros(seconds_each))))

    def name_by(self, texts: Mapping[tuple[int, int], str]) -> None:
        for key, sql in texts.items():
            if key in self._kinds:
                self._kinds[key].sql = sql

    @property
    def kinds(self) -> list[Calls]:
        return list(self._kinds.values())
