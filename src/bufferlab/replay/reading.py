"""Turns a log's events into rows for traffic.py's tables: by statement, and then by transaction."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from bufferlab.base.sizes import MIB
from bufferlab.inputs import statements as kinds
from bufferlab.replay import bound
from bufferlab.replay.landmarks import PROVIDERS, Landmarks, uses_a_table
from bufferlab.replay.server_log import ENTRY_MAX, Logged
from bufferlab.replay.sessions import FAILED, PING, Moment, Session, Statement

BETWEEN = "\x1f"
_BYTES_A_STATEMENT = 256  # A longer one counts as several, so that a first look is always quick.
_NOT_TEXT = re.compile(bound.MARKS)
_QUICK_SECONDS = 0.001  # No threshold of PostgreSQL's is lower, and a BEGIN is always quicker.
_STRAY_SHARE, _STRAY_AT_LEAST = 0.25, 20
_BEFORE_THE_DUMP = "had ended before the dump's snapshot"
_ONLY_SLOW = "are from a time when only slow ones were logged"
_OF_TOOLS = "are a dump's own, or those of `capture`"
_POLLING = "are a provider's polling"
_ROLLS_BACK = re.compile(r"(ROLLBACK|ABORT)\b(?!.*\bTO\b)", re.I)
_CANNOT_WRITE = re.compile(
    r"""(\s|/\*.*?\*/|--[^\n]*|\()*+(BEGIN|START|COMMIT|END|SET|RESET|SHOW|SAVEPOINT|RELEASE|DISCARD
    |DEALLOCATE|FETCH|CLOSE|DECLARE|(?P<query>SELECT|WITH))\b""",
    re.I | re.X | re.S,
)
# A function may write. Those that do are called with no table, or in the place of one.
_MAY_WRITE = re.compile(
    r"\A(?!.*\bFROM\b).*\(|\bFROM\s+[\w.]+\s*\(|\b(INSERT|DELETE|INTO|(?<!FOR )(?<!KEY )UPDATE)\b",
    re.I | re.S,
)


class Event(NamedTuple):
    """A row of the table `events`. Text is stored as bytes, since it may be in any encoding."""

    place: int
    """Among all events."""
    session: bytes
    """Its name."""
    tag: str
    """The kind of event. An error is about the statement before it if both have one hash."""
    database: bytes
    """Empty if the log does not say."""
    role: bytes
    """The same."""
    line: int
    """Of the log."""
    began: float
    """At the latest, in seconds since the log's start."""
    ended: float
    """At the earliest."""
    transaction: str
    """The server's name for it."""
    changed: int | None
    """The rows that the log states."""
    sql: bytes
    """Empty for a statement that is left out."""


Row = tuple[float, int, float, int, int, bytes, bool, int | None, str, bytes]
"""Of the table `unordered`."""


def stored(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def text_of(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


class Reading:
    """One pass over a log. It stops `most` statements after `dump_line`, where a dump begins."""

    def __init__(self, backslash_escapes: bool, most: int, dump_line: int) -> None:
        self.left_out, self.landmarks = Counter[str](), Landmarks()
        self.statements, self.unknown_lines, self.first_unknown = 0, 0, 0
        self.tick, self.is_whole, self.has_ends = 1.0, False, False
        self._escapes, self._left, self._dump_line = backslash_escapes, most, dump_line
        self._databases, self._slow = Counter[bytes](), set[float]()
        self._all_since: float | None = None

    def events(self, log: Iterable[Logged]) -> Iterator[Event]:
        for place, (now, each) in enumerate(_on_one_clock(log)):
            if each.event == "unknown":
                self.unknown_lines += 1
                self.first_unknown = self.first_unknown or each.line
                continue
            began, database = min(now, now + each.tick - (each.took or 0)), stored(each.database)
            sql = self._sql_of(each)
            self.has_ends |= each.event in ("done", "finished")
            if sql:
                self.tick = each.tick
                self.landmarks.see(each, (began, place), (now, place))
                self._weigh(each, sql, database, began)
            tag = (
                f"{each.event} {hash(each.text)}" if each.event in ("sent", "error") else each.event
            )
            yield Event(
                *(place, stored(each.session), tag, database, stored(each.role), each.line),
                *(began, now, each.transaction, each.rows, stored(sql and sql + each.bound)),
            )
            is_traffic = self._all_since is not None and each.line > self._dump_line
            self._left -= (1 + len(sql) // _BYTES_A_STATEMENT) if is_traffic else 0
            if self._left <= 0:
                return
        self.is_whole = True
        if self._all_since is None and len(self._slow) > 1:
            raise ValueError(
                "none of its statements took under a millisecond, so it seems to hold only the "
                "slow ones; log every statement, or if it does hold all, begin it with a SELECT 1"
            )

    def _sql_of(self, each: Logged) -> str:
        if each.event not in ("sent", "done", "unusable"):
            return ""
        self.statements += 1
        why = each.text if each.event == "unusable" else ""
        if len(each.text) + len(each.bound) >= ENTRY_MAX - MIB or _NOT_TEXT.search(each.text):
            why = "are over 15 MB long, or hold control characters"
        elif PROVIDERS.fullmatch(each.role) or PROVIDERS.fullmatch(each.database):
            why = _POLLING
        self.left_out[why] += bool(why)
        return "" if why else each.text.strip() or PING

    def _weigh(self, each: Logged, sql: str, database: bytes, began: float) -> None:
        """Finds the application's database, and the time from which all statements are logged."""
        if database:
            self._databases[database] += 1000 if uses_a_table(sql) else 1
        if self._all_since is None and (each.took or 0) < _QUICK_SECONDS:
            self._all_since = began - 1 if len(self._slow) > 1 else 0
        elif len(self._slow) < 2:
            self._slow.add(each.took or 0)

    def transactions(self, events: Iterable[Event]) -> Iterator[Row]:
        """Takes events that are sorted by their session's name."""
        main = max(self._databases, key=self._databases.__getitem__, default=b"")
        ends = strays = 0
        self.landmarks.choose_the_dump_of(text_of(main))
        for (_, number, has_start), of_one in groupby(_numbered(events), key=itemgetter(0)):
            session, roles = Session(self._escapes, has_start), [b""]
            logged = self._statements_of((event for _, event in of_one), session, main, roles)
            earliest: Moment = (float("-inf"), 0)
            for held in self._since_the_snapshot(session.transactions(logged, self.left_out)):
                statements = [each.sql or "" for each in held]
                queries = (x for x in held if not _takes_no_snapshot(x.sql or ""))
                began = max(earliest, next(queries, held[0]).began)
                earliest = ended = max(began, held[-1].ended)
                rows = [each.rows for each in held if each.rows is not None]
                lines = " ".join([str(kinds.line_of(each)) for each in statements])
                ends += bool(kinds.CLOSES.match(statements[-1]))
                yield (
                    *(*began, *ended, number, roles[0], _may_write(statements)),
                    *(sum(rows) if rows else None, lines, stored(BETWEEN.join(statements))),
                )
            strays += max(0, session.stray_ends - 1)  # The log may begin inside a transaction.
        is_sampled = strays >= max(_STRAY_AT_LEAST, _STRAY_SHARE * ends) and ends
        if is_sampled and self.has_ends and not self._escapes:
            raise ValueError(
                f"{strays:,} of its COMMITs have no BEGIN, so it seems to hold only a sample of "
                "the statements; log every one"
            )

    def _since_the_snapshot(self, found: Iterable[list[Statement]]) -> Iterator[list[Statement]]:
        """Leaves out what the dump holds already, but for what that set for the session."""
        snapshot, settings = self.landmarks.dump.snapshot, dict[str | None, Statement]()
        for held in found:
            if snapshot and held[-1].ended < snapshot:
                self.left_out[_BEFORE_THE_DUMP] += len(held)
                for each in (x for x in held if kinds.lasts(x.sql or "", self._escapes)):
                    settings.pop(each.sql, None)
                    settings[each.sql] = each
            else:
                yield [*(x._replace(began=held[0].began) for x in settings.values()), *held]
                settings.clear()

    def _statements_of(
        self, events: Iterable[Event], session: Session, main: bytes, roles: list[bytes]
    ) -> Iterator[Statement]:
        """Keeps the application's statements. `roles` is given the session's role."""
        last, last_tag, database = list[Statement](), "", b""
        for event in events:
            roles[0], database = roles[0] or event.role, event.database or database
            moment = event.ended, event.place
            if event.tag == "finished":
                last = [x._replace(ended=moment) if "sent" in last_tag else x for x in last]
            elif event.tag.startswith("error"):
                is_repeated = last and last_tag == event.tag.replace("error", "sent")
                self.left_out[FAILED] += bool(is_repeated)
                last = [*([] if is_repeated else last), Statement(None, moment, moment)]
            yield from last
            last, last_tag = [], event.tag
            session.has_end = event.tag == "end"
            if not event.sql:
                continue
            if text_of(event.session) in self.landmarks.others:
                self.left_out[_OF_TOOLS] += 1
            elif event.ended < (self._all_since or 0):
                self.left_out[_ONLY_SLOW] += 1
            elif database not in (b"", main):
                self.left_out[f"are for other databases than {text_of(main)}"] += 1
            else:
                sql = kinds.located(text_of(event.sql), event.line)
                began = event.began, event.place
                last = [Statement(sql, began, moment, event.transaction, event.changed)]
        yield from last


def _on_one_clock(log: Iterable[Logged]) -> Iterator[tuple[float, Logged]]:
    """Gives each with a time that never falls. A clock that was set back goes on from there."""
    now, origin = 0.0, None
    for each in log:
        if each.time and (origin is None or each.time - origin < now - 60):
            origin = each.time - now
        now = max(now, round(each.time - origin, 6)) if each.time and origin else now
        yield now, each


def _takes_no_snapshot(statement: str) -> bool:
    """Says whether it takes no snapshot, so that its transaction sees what commits after it."""
    return bool(kinds.OPENS.match(statement)) or statement[:4].upper() in ("SET ", PING)


def _may_write(statements: list[str]) -> bool:
    if _ROLLS_BACK.match(statements[-1]):
        return False
    for sql in (bound.sql_of(each) for each in statements if each != PING):
        start = _CANNOT_WRITE.match(sql)
        if not start or ";" in sql.rstrip("; ") or (start["query"] and _MAY_WRITE.search(sql)):
            return True
    return False


def _numbered(events: Iterable[Event]) -> Iterator[tuple[tuple[bytes, int, bool], Event]]:
    """Tells apart the sessions that had one name. One that starts also ends the one before it."""
    key, has_ended = (b"", 0, False), True
    for event in events:
        if event.tag == "start" and event.session == key[0] and not has_ended:
            yield key, event._replace(tag="end", role=b"")
        if has_ended or event.session != key[0] or event.tag == "start":
            key = event.session, event.place, event.tag == "start"
        has_ended = event.tag == "end"
        yield key, event
