"""Reads a server's log into transactions on the host's disk, so that its length takes no memory."""

import atexit
import math
import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from bufferlab.base import progress
from bufferlab.base.errors import BadInput, LabError
from bufferlab.base.files import scratch_folder
from bufferlab.inputs.statements import Transaction, located
from bufferlab.replay.landmarks import Landmarks
from bufferlab.replay.log_files import LogFiles
from bufferlab.replay.reading import BETWEEN, Event, Reading, text_of
from bufferlab.replay.server_log import LogFormat, as_text
from bufferlab.replay.sessions import Moment

FIRST_STATEMENTS = 300_000
"""So many are read at first, which shows how many more a long window needs."""
_SPARE = 1.05
_TABLES = f"""
CREATE TABLE events ({", ".join(f'"{name}"' for name in Event._fields)});
CREATE TABLE unordered (began, place, ended, end_place, session, role, writes, changed, lines, sql);
CREATE TABLE ordered (number INTEGER PRIMARY KEY, body, due, session);
CREATE TABLE sessions (session INTEGER PRIMARY KEY, first, last);
"""
# Those with one time are spread evenly over the log's tick.
_ORDER = """
INSERT INTO ordered (body, due, session)
SELECT rowid, began + ? * (ROW_NUMBER() OVER (alike ORDER BY place) - 1) / COUNT(*) OVER alike,
    session
FROM unordered WINDOW alike AS (PARTITION BY began) ORDER BY began, place, rowid
"""
_SESSIONS = "INSERT INTO sessions SELECT session, MIN(number), MAX(number) FROM ordered GROUP BY 1"
_JOINED = "FROM ordered o JOIN unordered u ON u.rowid = body"
_MOST_AT_ONCE = """
SELECT MAX(open) FROM (SELECT SUM(step) OVER (ORDER BY number) AS open FROM (
    SELECT first AS number, 1 AS step FROM sessions UNION ALL SELECT last + 0.5, -1 FROM sessions))
"""
_kept = ExitStack()
atexit.register(_kept.close)


class InSession(NamedTuple):
    session: int
    """Its session's number."""
    statements: Transaction
    """With its own BEGIN and COMMIT, if it has them."""
    began: Moment
    """When it first looked at the data."""
    ended: Moment | None
    """When others could see what it did. None if it changed nothing."""
    due: float
    """When it began, in seconds since the log's start."""
    role: str
    """Its session's, if the log says."""
    is_last: bool
    """Of its session."""


@dataclass(frozen=True)
class Traffic:
    file: Path
    """Holds the transactions, in the order in which they began, until this process ends."""
    count: int
    """Of those."""
    statements: int
    """How many were read, those that are left out included."""
    left_out: tuple[tuple[str, int], ...]
    """How many were, by the reason, the most first."""
    unknown_lines: tuple[int, int]
    """How many lines are no part of any entry, and the first of them."""
    share_read: float
    """Of the log. Under 1 if it holds more than was needed."""
    files: LogFiles
    """What was read."""
    landmarks: Landmarks
    """What a dump and `capture` did."""

    @property
    def count_in_all(self) -> int:
        """An estimate, unless all was read."""
        return int(self.count / self.share_read)

    def transactions(self, first: int, last: int) -> Iterator[InSession]:
        """Gives them as a slice would."""
        query = (
            "SELECT o.session, lines, sql, began, place, ended, end_place, writes, due, role, "
            f"number = last {_JOINED} JOIN sessions s ON s.session = o.session "
            "WHERE number > ? AND number <= ? ORDER BY number"
        )
        with _connected(self.file) as spool:
            for row in spool.execute(query, [first, last]):
                session, lines, sql, *_, writes, due, role, is_last = row
                statements = tuple(
                    map(located, text_of(sql).split(BETWEEN), map(int, lines.split()))
                )
                ended = row[5:7] if writes else None
                yield InSession(session, statements, row[3:5], ended, due, text_of(role), is_last)

    @cached_property
    def rate(self) -> float | None:
        """Its transactions a second. None if its times do not tell."""
        if not self._ask("SELECT MAX(began) - MIN(began) FROM unordered"):
            return None
        seconds = self._ask("SELECT MAX(due) - MIN(due) FROM ordered")
        return (self.count - 1) / seconds if seconds else None

    @cached_property
    def most_at_once(self) -> int:
        """The most sessions that were between their first transaction and their last."""
        return int(self._ask(_MOST_AT_ONCE) or 0)

    @cached_property
    def roles(self) -> list[str]:
        with _connected(self.file) as spool:
            return sorted(
                text_of(x) for (x,) in spool.execute("SELECT DISTINCT role FROM unordered")
            )

    @cached_property
    def during_the_dump(self) -> int:
        """How many began before a dump in the log had ended."""
        ended = self.landmarks.dump.ended
        return self._begun_before({"": ended})[""] if ended else 0

    @cached_property
    def marks(self) -> dict[str, int]:
        """How many began before each look of `capture`."""
        return self._begun_before(self.landmarks.marks)

    def rows_stated(self, first: int, last: int) -> float | None:
        """Gives how many rows those transactions changed, if the log says."""
        return self._ask(
            f"SELECT SUM(changed) {_JOINED} WHERE number > {first} AND number <= {last}"
        )

    def _begun_before(self, moments: Mapping[str, Moment]) -> dict[str, int]:
        with _connected(self.file) as spool:
            starts = spool.execute(f"SELECT began, place {_JOINED} ORDER BY number")
            found, count, start = {}, 0, next(starts, None)
            for name in sorted(moments, key=moments.__getitem__):
                while start and start < moments[name]:
                    count, start = count + 1, next(starts, None)
                found[name] = count
        return found

    def _ask(self, query: str) -> float | None:
        with _connected(self.file) as spool:
            found: float | None = spool.execute(query).fetchone()[0]
        return found


@contextmanager
def _connected(file: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(file, isolation_level=None, check_same_thread=False)) as spool:
            spool.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            yield spool
    except sqlite3.OperationalError as error:
        hint = f"a log takes twice its size in {file.parent.parent}; free some space there"
        raise LabError(f"cannot sort the log: {error}", hint=hint) from None


def read_log(
    paths: Sequence[Path], kind: LogFormat, escapes: bool, content: str = "", wanted: int = 0
) -> Traffic:
    """Reads as far as it takes to have the wanted transactions after any dump, or else to the end.

    The content's hash only keeps an edited file out of the cache.
    """
    most = FIRST_STATEMENTS
    while True:
        found = _read_start(tuple(paths), kind, escapes, content, most)
        have = found.count - found.during_the_dump
        if found.share_read == 1 or have >= max(1, wanted):
            return found
        more = most * _SPARE * (wanted + 2 * found.during_the_dump + 1) / max(1, found.count)
        # Rounded, so that windows of about one length share a reading.
        most = math.ceil(more / FIRST_STATEMENTS) * FIRST_STATEMENTS


@cache
def _dump_line(paths: tuple[Path, ...], _content: str) -> int:
    return LogFiles(paths).line_of_a_dump()


@cache
def _read_start(
    paths: tuple[Path, ...], kind: LogFormat, escapes: bool, content: str, most: int
) -> Traffic:
    file = _kept.enter_context(scratch_folder("log")) / "log.db"
    files = LogFiles.in_order(paths, kind)
    with _connected(file) as spool, progress.heartbeat(f"reading {paths[0].name}", ()):
        reading = Reading(escapes, most, _dump_line(tuple(files.paths), content))
        spool.executescript(f"{_TABLES} BEGIN")
        try:
            rows = reading.events(kind.read(as_text(files.lines())))
            spool.executemany(f"INSERT INTO events VALUES ({_places(len(Event._fields))})", rows)
            spool.execute("CREATE INDEX by_session ON events (session)")
            events = map(Event._make, spool.execute("SELECT * FROM events ORDER BY session, rowid"))
            spool.executemany(
                f"INSERT INTO unordered VALUES ({_places(10)})", reading.transactions(events)
            )
        except ValueError as error:
            raise _refusal(files, error) from None
        count = spool.execute(_ORDER, [reading.tick]).rowcount
        spool.execute(_SESSIONS)
        spool.execute("COMMIT")
    return Traffic(
        file=file,
        count=count,
        statements=reading.statements,
        left_out=tuple((+reading.left_out).most_common()),
        unknown_lines=(reading.unknown_lines, reading.first_unknown),
        share_read=1 if reading.is_whole else min(files.share_read, 0.999),
        files=files,
        landmarks=reading.landmarks,
    )


def _places(count: int) -> str:
    return ", ".join("?" * count)


def _refusal(files: LogFiles, error: ValueError) -> BadInput:
    (cause, _, fix), path = str(error).rpartition("; "), files.paths[0]
    if named := re.search(r"(?<=line )\d+", cause):
        path, line = files.place_of(int(named[0]))
        cause = f"{cause[: named.start()]}{line}{cause[named.end() :]}"
    return BadInput(f"{path}: {cause}", hint=fix)
