"""Reads a server's log into transactions on the host's disk, so that its length takes no memory."""

import atexit
import math
import os
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from bufferlab.base import progress
from bufferlab.base.errors import BadInput, LabError
from bufferlab.base.files import scratch_folder
from bufferlab.base.sizes import MIB
from bufferlab.inputs.dump import opened
from bufferlab.inputs.statements import Transaction, line_of, located
from bufferlab.replay.server_log import ENTRY_MAX, LogFormat, Logged, as_text
from bufferlab.replay.sessions import FAILED, Said, Session

FIRST_STATEMENTS = 300_000
"""So many are read at first, which shows how many more a long window needs."""
_BYTES_A_STATEMENT = 256  # A longer one counts as several, so that a first look is always quick.
_SPARE = 1.05
_NOT_TEXT = re.compile(r"[\0\x1e\x1f]")
_BETWEEN = "\x1f"
_TABLES = """
CREATE TABLE events (session, event, database, line, sql);
CREATE TABLE unordered (start, session, lines, sql);
CREATE TABLE ordered (number INTEGER PRIMARY KEY, session, body);
"""
_kept = ExitStack()
atexit.register(_kept.close)

_Event = tuple[int, bytes, str, bytes, int, bytes]
"""Its place in the log, and then the columns of `events`."""


class InSession(NamedTuple):
    session: int
    """Its session's number."""
    statements: Transaction
    """With its own BEGIN and COMMIT, if it has them."""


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
    share_read: float
    """Of the log. Under 1 if it holds more than was needed."""

    @property
    def count_in_all(self) -> int:
        """An estimate, unless all was read."""
        return int(self.count / self.share_read)

    def transactions(self, count: int) -> Iterator[InSession]:
        """Gives the first so many."""
        query = (
            "SELECT o.session, lines, sql FROM ordered o JOIN unordered u ON u.rowid = body "
            "WHERE number <= ? ORDER BY number"
        )
        with connected(self.file) as spool:
            for session, lines, sql in spool.execute(query, [count]):
                yield InSession(session, unpacked(lines, sql))


@contextmanager
def connected(file: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(file, isolation_level=None, check_same_thread=False)) as spool:
            spool.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            yield spool
    except sqlite3.OperationalError as error:
        hint = f"a log takes twice its size in {file.parent.parent}; free some space there"
        raise LabError(f"cannot sort the log: {error}", hint=hint) from None


def unpacked(lines: str, sql: bytes) -> Transaction:
    return tuple(map(located, _text(sql).split(_BETWEEN), map(int, lines.split())))


def _text(stored: bytes) -> str:
    return stored.decode(errors="surrogateescape")


def _stored(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def read_log(
    path: Path, kind: LogFormat, backslash_escapes: bool, content: str = "", wanted: int = 0
) -> Traffic:
    """Reads as far as it takes to have the wanted transactions, or else to the log's end.

    The content's hash only keeps an edited file out of the cache.
    """
    most = FIRST_STATEMENTS
    while True:
        found = _read_start(path, kind, backslash_escapes, content, most)
        if found.share_read == 1 or found.count >= wanted:
            return found
        more = most * _SPARE * wanted / max(1, found.count)
        # Rounded, so that windows of about one length share a reading.
        most = math.ceil(more / FIRST_STATEMENTS) * FIRST_STATEMENTS


@cache
def _read_start(path: Path, kind: LogFormat, escapes: bool, _content: str, most: int) -> Traffic:
    file, reading = _kept.enter_context(scratch_folder("log")) / "log.db", _Reading(escapes, most)
    with connected(file) as spool, progress.heartbeat(f"reading {path.name}", ()):
        spool.executescript(f"{_TABLES} BEGIN")
        with opened(path) as (lines, stored):
            try:
                rows = reading.events(kind.read(as_text(lines)))
                spool.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)
            except ValueError as error:
                cause, _, fix = str(error).rpartition("; ")
                raise BadInput(f"{path}: {cause}", hint=fix) from None
            read = os.lseek(stored.fileno(), 0, os.SEEK_CUR) / path.stat().st_size
        spool.execute("CREATE INDEX by_session ON events (session)")
        events = spool.execute("SELECT rowid, * FROM events ORDER BY session, rowid")
        spool.executemany("INSERT INTO unordered VALUES (?, ?, ?, ?)", reading.transactions(events))
        count = spool.execute(
            "INSERT INTO ordered (session, body) "
            "SELECT session, rowid FROM unordered ORDER BY start, rowid"
        ).rowcount
        spool.execute("COMMIT")
    left_out = tuple((+reading.left_out).most_common())
    share = 1 if reading.is_whole else min(read, 0.999)
    return Traffic(file, count, reading.databases.total(), left_out, share)


class _Reading:
    def __init__(self, backslash_escapes: bool, most: int) -> None:
        self.databases, self.left_out = Counter[str](), Counter[str]()
        self.is_whole = False
        self._escapes, self._left = backslash_escapes, most

    def events(self, log: Iterable[Logged]) -> Iterator[tuple[bytes, str, bytes, int, bytes]]:
        """Gives the rows of `events`. A statement that is left out has no SQL there."""
        for session, event, text, database, filled, line in log:
            sql = (filled or text).strip() if event in ("sent", "done") else ""
            if event in ("sent", "done", "unusable"):
                self.databases[database] += 1
                if event == "unusable":
                    self.left_out[text] += 1
                elif len(sql) >= ENTRY_MAX - MIB or _NOT_TEXT.search(sql):
                    self.left_out["are over 15 MB long, or hold control characters"] += 1
                    event, sql = "unusable", ""
            # An error is about the statement before it if it repeats that, as it was sent.
            tag = f"{event} {hash(text)}" if event in ("sent", "error") else event
            yield _stored(session), tag, _stored(database), line, _stored(sql)
            self._left -= 1 + len(sql) // _BYTES_A_STATEMENT
            if self._left <= 0:
                return
        self.is_whole = True

    def transactions(self, events: Iterable[_Event]) -> Iterator[tuple[int, int, str, bytes]]:
        """Gives the rows of `unordered`, from events that are sorted by their session's name."""
        named = {name: count for name, count in self.databases.items() if name}
        main = max(named, key=named.__getitem__, default="")
        for (_, number, has_start), of_one in groupby(_numbered(events), key=itemgetter(0)):
            session = Session(self._escapes, has_start)
            said = self._said((event for _, event in of_one), session, main)
            for start, statements in session.transactions(said, self.left_out):
                lines = " ".join([str(line_of(each)) for each in statements])
                yield start, number, lines, _stored(_BETWEEN.join(statements))

    def _said(self, events: Iterable[_Event], session: Session, main: str) -> Iterator[Said]:
        """Keeps the statements of the database that most are for: clients connect to one."""
        ours, last, last_tag = (b"", _stored(main)), list[Said](), ""
        for place, _, tag, database, line, sql in events:
            if tag.startswith("error"):
                if last and last_tag == tag.replace("error", "sent"):
                    self.left_out[FAILED] += 1
                    last = []
                yield from [*last, Said(place, None)]
                last = []
                continue
            yield from last
            last, last_tag = [], tag
            session.has_end = tag == "end"
            if sql and database in ours:
                last = [Said(place, located(_text(sql), line))]
            elif sql:
                self.left_out[f"are for other databases than {main}"] += 1
        yield from last


def _numbered(events: Iterable[_Event]) -> Iterator[tuple[tuple[bytes, int, bool], _Event]]:
    """Tells apart the sessions that had one name. One that starts also ends the one before it."""
    key, has_ended = (b"", 0, False), True
    for event in events:
        place, name, tag, *_ = event
        if tag == "start" and name == key[0] and not has_ended:
            yield key, (place, name, "end", b"", 0, b"")
        if has_ended or name != key[0] or tag == "start":
            key = name, place, tag == "start"
        has_ended = tag == "end"
        yield key, event
