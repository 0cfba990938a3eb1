"""Adds up a step's transactions as the guest reports them, in a memory that does not grow."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bufferlab.engines.statement_times import StatementTimes, in_micros
from bufferlab.model.failures import ErrorKind, added_up
from bufferlab.stats.latencies import Latencies

# struct result, in workload/replayer/step.h.
RESULT = np.dtype(
    [
        *[(name, "<f8") for name in ("ended", "took")],
        *[(name, "<i4") for name in ("number", "failed_at", "queries", "retries")],
        ("code", "S8"),
        ("waited", "<f4"),
        *[(name, "<i2") for name in ("writes", "misses")],
    ]
)
_ONE_STATEMENT = -1  # In `queries`, marks the result of a statement and not of a transaction.
_PARTS_AT_MOST, _KINDS_AT_MOST = 80, 100

Explain = Callable[[int, int, str], ErrorKind]
"""Takes a transaction's number, the place of the statement that failed, and the code."""


@dataclass
class Part:
    """Transactions that ended one after another."""

    began: float
    """When the one before them ended, in seconds since the step began."""
    ended: float = 0
    """When the last of them did."""
    latencies: Latencies = field(default_factory=Latencies)
    """Theirs."""

    @classmethod
    def joined(cls, parts: Sequence["Part"]) -> "Part":
        return cls(parts[0].began, parts[-1].ended, Latencies.joined(x.latencies for x in parts))

    @property
    def tps(self) -> float:
        return self.latencies.count / max(self.ended - self.began, 1e-6)


@dataclass
class Tally:
    explain: Explain | None = None
    """For a workload whose transactions may fail."""
    transactions: int = 0
    """Those that were done."""
    queries: int = 0
    """Of those transactions."""
    failed: int = 0
    """Transactions that were rolled back for good."""
    retries: int = 0
    """After a deadlock or a serialization failure."""
    writes: int = 0
    """A replay's UPDATEs and DELETEs."""
    empty_writes: int = 0
    """Those of them that found no row."""
    waited_micros: int = 0
    """For the log's order, by all clients."""
    errors: list[ErrorKind] = field(default_factory=list)
    """Of the failed ones, the commonest kinds."""
    statements: StatementTimes = field(default_factory=StatementTimes)
    """If those are timed."""
    during: list[float] = field(default_factory=list)
    """When the SQL of that setting began and ended, once it has."""
    meanwhile: Latencies = field(default_factory=Latencies)
    """Of the transactions that overlapped it."""
    _parts: list[Part] = field(default_factory=lambda: [Part(0)])
    _part_size: int = 1
    _closed_seconds: list[tuple[int, float | None]] = field(default_factory=list)
    _open_seconds: list[Latencies] = field(default_factory=list)

    def take(self, content: bytes) -> None:
        """Takes results, which come in the order of their ends."""
        results = np.frombuffer(content, RESULT)
        are_statements = results["queries"] == _ONE_STATEMENT
        timed = results[are_statements][["number", "failed_at", "took", "retries"]]
        self.statements.take(timed.tolist())
        results = results[~are_statements]
        for number in results["number"].tolist() if self.statements.under_way else ():
            self.statements.under_way.pop(number, None)
        failed, done = results[results["failed_at"] != 0], results[results["failed_at"] == 0]
        self.transactions += len(done)
        self.queries += int(done["queries"].sum())
        self.failed += len(failed)
        self.retries += int(results["retries"].sum())
        self.writes += int(done["writes"].sum())
        self.empty_writes += int(done["misses"].sum())
        self.waited_micros += int((results["waited"] * 1e6).astype(np.int64).sum())
        if self.explain and len(failed):
            found = failed[["number", "failed_at", "code"]].tolist()
            new = (self.explain(n, at, code.partition(b"\0")[0].decode()) for n, at, code in found)
            self.errors = added_up([*self.errors, *new])[:_KINDS_AT_MOST]
        took = in_micros(done["took"])
        if self.during:
            began, ended, *_ = *self.during, math.inf
            overlaps = (done["ended"] >= began) & (done["ended"] - done["took"] <= ended)
            self.meanwhile.add(Latencies.of(took[overlaps]))
        self._add_to_parts(done["ended"], took)
        self._add_to_seconds(done["ended"].astype(np.int64), took)

    def _add_to_parts(self, ends: NDArray[np.float64], took: NDArray[np.int64]) -> None:
        while len(took):
            if (last := self._parts[-1]).latencies.count < self._part_size:
                room = self._part_size - last.latencies.count
                last.latencies.add(Latencies.of(took[:room]))
                last.ended, ends, took = float(ends[:room][-1]), ends[room:], took[room:]
            elif len(self._parts) < _PARTS_AT_MOST:
                self._parts.append(Part(last.ended))
            else:
                self._parts = self.parts(_PARTS_AT_MOST // 2)
                self._part_size *= 2

    def _add_to_seconds(self, seconds: NDArray[np.int64], took: NDArray[np.int64]) -> None:
        for second in np.unique(seconds):
            while len(self._closed_seconds) + len(self._open_seconds) <= second:
                self._open_seconds.append(Latencies())
                if len(self._open_seconds) > 2:  # The last two may yet be joined.
                    self._closed_seconds.append(_summary(self._open_seconds.pop(0)))
            self._open_seconds[-1].add(Latencies.of(took[seconds == second]))

    def parts(self, count: int) -> list[Part]:
        """Cuts it into so many parts of about one size, or into none if it has too few."""
        if self.transactions < count:
            return []
        cuts = [len(self._parts) * number // count for number in range(count + 1)]
        return [Part.joined(self._parts[cuts[n] : cuts[n + 1]]) for n in range(count)]

    @property
    def latencies(self) -> Latencies:
        return Latencies.joined(part.latencies for part in self._parts)

    def by_second(self, count: int) -> list[tuple[int, float | None]]:
        """Gives the transactions and their 99th percentile in each. The last has any later ones."""
        last = max(0, count - 1 - len(self._closed_seconds))
        still_open = [*self._open_seconds, *[Latencies()] * (last - len(self._open_seconds))]
        joined = [*still_open[:last], Latencies.joined(still_open[last:])]
        return [*self._closed_seconds, *map(_summary, joined)][:count]


def _summary(latencies: Latencies) -> tuple[int, float | None]:
    return latencies.count, latencies.percentile_ms(99) if latencies.count else None
