"""Gathers the sessions at the start of a server's log, in bounded memory, whatever its format."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import MIB
from bufferlab.inputs.dump import opened
from bufferlab.inputs.sessions import FAILED, Said, Session
from bufferlab.inputs.statements import Transaction, located

ENTRY_MAX = 16 * MIB
STATEMENTS_MAX, TEXT_MAX = 300_000, 64 * MIB
"""How much of a log is kept. A guest could not run more in hours."""
_LINES_LOOKED_AT = 200
_NOT_TEXT = re.compile(r"[\0\x1e\x1f]")


class Logged(NamedTuple):
    """One thing that a session did."""

    session: str
    """The server's name for it, which a later one may get again."""
    event: Literal["start", "sent", "done", "error", "unusable", "end"]
    """A statement that was only `sent` may have failed. An `error` follows if it did."""
    text: str = ""
    """The statement as it was sent, or why it is `unusable`."""
    database: str = ""
    """Empty if the log does not say."""
    filled: str = ""
    """The statement with its bind parameters filled in, if it has any."""
    line: int = 0
    """Of the log, on which a statement's entry begins."""


@dataclass(frozen=True)
class LogFormat:
    name: str
    """As the server's manual calls it."""
    sign: re.Pattern[str]
    """Matches a line that only such a log has."""
    read: Callable[[Iterable[str]], Iterator[Logged]]
    """Takes its lines. Raises ValueError, with a fix and no text of the log, if they cannot be
    replayed."""


class InSession(NamedTuple):
    session: int
    """Its session's number."""
    statements: Transaction
    """With its own BEGIN and COMMIT, if it has them."""


@dataclass(frozen=True)
class Traffic:
    transactions: Sequence[InSession]
    """In the order in which they began."""
    statements: int
    """How many were read, those that are left out included."""
    left_out: Counter[str]
    """How many were, by the reason."""
    share_read: float
    """Of the file. Under 1 if it holds more than is kept."""


def format_of(path: Path, known: Iterable[LogFormat]) -> LogFormat | None:
    with opened(path) as (lines, _):
        head = [line[:4096] for line in _as_text(islice(lines, _LINES_LOOKED_AT))]
    return next((each for each in known if any(map(each.sign.match, head))), None)


def _as_text(lines: Iterable[bytes]) -> Iterator[str]:
    """A statement may hold any bytes, and goes to the server as it came."""
    for line in lines:
        ending = line[:-2] + b"\n" if line.endswith(b"\r\n") else line
        yield ending.decode(errors="surrogateescape")


def entries(lines: Iterable[str], begins_one: Callable[[str], object]) -> Iterator[tuple[int, str]]:
    """Joins each line that begins an entry with those that follow it, and gives its number too.

    An entry of over 16 MB is cut.
    """
    held, size, is_a_start, number, first = list[str](), 0, True, 0, 0
    for line in lines:
        number += is_a_start
        if is_a_start and begins_one(line):
            if held:
                yield first, "".join(held)
            held, size, first = [line], len(line), number
        elif held and size <= ENTRY_MAX:
            held.append(line)
            size += len(line)
        is_a_start = line.endswith("\n")
    if held and is_a_start:  # Otherwise the server was still writing it.
        yield first, "".join(held)


@cache
def read_log(path: Path, kind: LogFormat, backslash_escapes: bool, _content: str = "") -> Traffic:
    """Reads a log's first sessions. The hash only keeps an edited file out of the cache."""
    gathered = _Gathered(backslash_escapes)
    with opened(path) as (lines, stored):
        try:
            is_whole = all(map(gathered.add, kind.read(_as_text(lines))))
        except ValueError as error:
            cause, _, mend = str(error).rpartition("; ")
            raise BadInput(f"{path}: {cause}", hint=mend) from None
        read = os.lseek(stored.fileno(), 0, os.SEEK_CUR) / path.stat().st_size
    return gathered.traffic(1 if is_whole else min(read, 0.999))


class _Gathered:
    def __init__(self, backslash_escapes: bool) -> None:
        self._escapes = backslash_escapes
        self._sessions: dict[int, Session] = {}
        self._current: dict[str, Session] = {}
        self._last_sent: dict[str, str] = {}
        self._databases: list[str] = []
        self._left_out = Counter[str]()
        self._size = 0

    def add(self, logged: Logged) -> bool:
        """Says whether there is room for more."""
        name = logged.session
        sent = self._last_sent.pop(name, None)
        if logged.event in ("start", "end"):
            if ended := self._current.pop(name, None):
                ended.has_end = True
            if logged.event == "start":
                self._current[name] = Session(self._escapes, has_start=True)
        elif logged.event != "error":
            self._add_statement(logged)
        elif session := self._current.get(name):
            if sent == logged.text:
                session.said.pop()
                self._left_out[FAILED] += 1
            if session.said and session.said[-1].sql is not None:
                session.said.append(Said(0, None))
        kept = len(self._databases) + len(self._current) // 10
        return kept < STATEMENTS_MAX and self._size < TEXT_MAX

    def _add_statement(self, logged: Logged) -> None:
        sql, place = (logged.filled or logged.text).strip(), len(self._databases)
        self._databases.append(logged.database)
        if logged.event == "unusable":
            self._left_out[logged.text] += 1
        elif len(sql) >= ENTRY_MAX - MIB or _NOT_TEXT.search(sql):
            self._left_out["are over 15 MB long, or hold control characters"] += 1
        else:
            session = self._current.setdefault(logged.session, Session(self._escapes))
            self._sessions[id(session)] = session
            session.said.append(Said(place, located(sql, logged.line)))
            self._size += len(sql)
            if logged.event == "sent":
                self._last_sent[logged.session] = logged.text

    def traffic(self, share_read: float) -> Traffic:
        """Keeps the statements of the database that most are for: clients connect to one."""
        counts = Counter(filter(None, self._databases))
        main, left_out, found = max(counts, key=counts.__getitem__, default=""), self._left_out, []
        for number, session in enumerate(self._sessions.values()):
            ours = [x for x in session.said if not x.sql or self._databases[x.place] in ("", main)]
            left_out[f"are for other databases than {main}"] += len(session.said) - len(ours)
            session.said = ours
            found += [(x, InSession(number, y)) for x, y in session.transactions(left_out)]
        transactions = [each for _, each in sorted(found, key=lambda pair: pair[0])]
        return Traffic(transactions, len(self._databases), +left_out, share_read)
