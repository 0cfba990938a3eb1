"""Cuts the statements of one session of a server's log into its transactions."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from typing import NamedTuple

from bufferlab.inputs import statements as kinds
from bufferlab.inputs.quoting import code_of, statements_in
from bufferlab.replay.bound import sql_of

FAILED = "failed on your server"
PING = ";"
_NAMED_LOCKS = re.compile(r"\b(GET_LOCK|pg_(try_)?advisory_lock(_shared)?)\s*\(", re.I)

_UNFINISHED = "were in a transaction whose end was not read"
_NAMED_UNLOCKS = re.compile(r"\b(RELEASE_(ALL_)?LOCKS?|pg_advisory_unlock\w*)\s*\(", re.I)
_LEFT_OUT = {
    "move rows that a log does not hold (COPY, LOAD DATA)": r"(COPY|LOAD\s+(DATA|XML))\b",
    "manage the server, its accounts or its replication": r"""
        (SHUTDOWN|KILL|FLUSH|PURGE|CHECKPOINT|GRANT|REVOKE|BINLOG|BACKUP|(UN)?INSTALL|CHANGE|STOP
        |START\s+(SLAVE|REPLICA|ALL)|RESET\s+(MASTER|SLAVE|REPLICA|QUERY)
        |(CREATE|ALTER|DROP)\s+(SYSTEM|DATABASE|ROLE|USER|TABLESPACE|SUBSCRIPTION)
        |SET\s+(@@)?(GLOBAL|PERSIST\w*|PASSWORD|completion_type)
        |SELECT\s+(\*\s+FROM\s+)?(pg_catalog\.)?
         pg_(terminate_backend|cancel_backend|stat_reset\w*|reload_conf|switch_wal|backup_\w+))\b""",
    "are steps of a two-phase commit, which runs as a plain one": (
        r"(XA\s+(END|PREPARE|RECOVER)|(COMMIT|ROLLBACK)\s+PREPARED)\b"
    ),
}
_LEAVES_OUT = [(re.compile(signs, re.I | re.X), why) for why, signs in _LEFT_OUT.items()]
_IN_ONE_PHASE = re.compile(
    r"(?P<BEGIN>XA\s+(START|BEGIN))|(?P<ROLLBACK>XA\s+ROLLBACK)"
    r"|(?P<COMMIT>XA\s+COMMIT|PREPARE\s+TRANSACTION\s*')",
    re.I,
)
_IMPLICIT_COMMIT = re.compile(r"(CREATE|ALTER|DROP|TRUNCATE|RENAME)\b(?!\s+TEMPORARY\b)", re.I)
_ONLY_READS = re.compile(r"(SELECT|SHOW|SET)\b(?!.*\b(FOR\s+UPDATE|SHARE\s+MODE)\b)", re.I | re.S)
_TO_A_SAVEPOINT = re.compile(r"ROLLBACK(\s+\w+)?\s+TO\b", re.I)
_SETS = re.compile(r"SET\b(?!\s+STATEMENT\b)", re.I)
_SETS_A_ROLE = re.compile(r"SET\s+(DEFAULT\s+)?ROLE\b", re.I)
_BY_NAME = re.compile(r"(PREPARE|DEALLOCATE)\s+(?:PREPARE\s+)?(?!ALL\b)([^\s(;]+)", re.I)
_FIRST_WORD = re.compile(r"\w+")
# A named lock, or a reader with autocommit off, may never let go.
_HELD_AT_MOST = 100
_ENOUGH_TO_TELL = 1000  # Of a session's first statements.


Moment = tuple[float, int]
"""A time, and a place in the log for those with equal times."""


class Statement(NamedTuple):
    sql: str | None
    """With its bound values. None where the server reported an error."""
    began: Moment
    """At the latest."""
    ended: Moment
    """At the earliest."""
    transaction: str = ""
    """The server's name for the one that it was in, if the log says."""
    rows: int | None = None
    """How many it changed, if the log says."""

    def implied(self, sql: str) -> "Statement":
        """Gives a statement that the log lacks, at the same moment."""
        return Statement(sql, self.began, self.ended)


@dataclass
class Session:
    """One connection's statements. A transaction also lasts for as long as its locks do."""

    backslash_escapes: bool
    """True for MariaDB, whose transactions also differ."""
    has_start: bool = False
    """Whether the log shows it connecting."""
    has_end: bool = False
    """Whether the log shows it leaving. It need only be set once all its statements are read."""

    stray_ends: int = 0
    """The COMMITs and ROLLBACKs that ended nothing."""

    _held: list[Statement] = field(default_factory=list)
    _prepared: set[str] = field(default_factory=set)
    _autocommit: bool = True
    _is_open: bool = False
    _is_in_a_pipeline: bool = False
    _only_reads: bool = False
    _has_tables: bool = False
    _has_failed: bool = False
    _named_locks: int = 0

    def transactions(
        self, logged: Iterator[Statement], left_out: Counter[str]
    ) -> Iterator[list[Statement]]:
        """Gives each, and counts the statements that it leaves out by reason."""
        last: list[Statement] = []
        for each, following in pairwise(chain(self._with_inferred_autocommit(logged), [None])):
            assert each
            for transaction in self._add(each, following, left_out):
                yield from [last] if last else ()
                last = transaction
        held = self._held
        if held and self._is_idle:
            last += [each._replace(ended=last[-1].ended) for each in held] if last else held
        elif held and (self.has_end or self._has_failed):
            yield from [last] if last else ()
            endings = ["ROLLBACK", *(["UNLOCK TABLES"] if self._has_tables else [])]
            last = [*held, *map(held[-1].implied, endings)]
        elif held:
            left_out[_UNFINISHED] += len(held)
        yield from [last] if last else ()

    def _add(
        self, statement: Statement, following: Statement | None, left_out: Counter[str]
    ) -> Iterator[list[Statement]]:
        if statement.sql is None:
            self._has_failed = self._is_open
            if self._is_in_a_pipeline:
                yield from self._end_pipeline(statement)
            return
        codes = _codes_of(sql_of(statement.sql), self.backslash_escapes)
        continues = (
            statement.transaction and following and following.transaction == statement.transaction
        )
        if why := next(filter(None, map(self._why_left_out, codes)), ""):
            left_out[why] += 1
        elif codes and self._is_idle and all(map(kinds.CLOSES.match, codes)):
            self.stray_ends += 1
        elif not (codes or self.backslash_escapes):  # A pool's check of its connection.
            self._held.append(statement._replace(sql=PING))
        elif codes:
            if continues and not (self._is_open or kinds.OPENS.match(codes[0])):
                self._is_in_a_pipeline = True
                yield from self._take(statement.implied("BEGIN"), ["BEGIN"])
            yield from self._take(statement, codes)
        if self._is_in_a_pipeline and not continues:
            yield from self._end_pipeline(statement)

    def _end_pipeline(self, last: Statement) -> Iterator[list[Statement]]:
        self._is_in_a_pipeline = False
        if self._is_open:
            yield from self._take(last.implied("COMMIT"), ["COMMIT"])

    def _why_left_out(self, code: str) -> str:
        if self.backslash_escapes and _SETS_A_ROLE.match(code):
            return "choose a role, where the lab's clients have all privileges"
        if not self.backslash_escapes and (named := _BY_NAME.match(code)):
            if named[1].upper() == "PREPARE":
                self._prepared.add(named[2].lower())
            elif named[2].lower() not in self._prepared:
                return "drop a statement that the driver had prepared"
        return next((why for sign, why in _LEAVES_OUT if sign.match(code)), "")

    def _with_inferred_autocommit(self, logged: Iterator[Statement]) -> Iterator[Statement]:
        """Turns autocommit off, where a session that is older than the log plainly had it so."""
        if self.has_start or not self.backslash_escapes:
            return logged
        first = list(islice(logged, _ENOUGH_TO_TELL))
        texts = [each.sql.lstrip()[:200].upper() for each in first if each.sql]
        says_so = any(kinds.OPENS.match(text) or "AUTOCOMMIT" in text for text in texts)
        if not says_so and sum(text.startswith("COMMIT") for text in texts) >= 2:
            first.insert(0, first[0].implied("SET autocommit = 0"))
        return chain(first, logged)

    def _take(self, statement: Statement, codes: list[str]) -> Iterator[list[Statement]]:
        chains = kinds.CHAINS.match(codes[0]) if len(codes) == 1 else None
        word = chains[1] if chains else ""
        if len(codes) == 1 and (phase := _IN_ONE_PHASE.match(codes[0])):
            word = next(word for word, found in phase.groupdict().items() if found)
        if self._has_failed and len(codes) == 1 and kinds.CLOSES.match(word or codes[0]):
            word = "ROLLBACK"  # Its work was done and undone, and its keys were used up.
        self._held.append(statement.implied(word) if word else statement)
        for code in [word] if word else codes:
            self._follow(code)
        if self._is_whole and not kinds.SHAPES_THE_NEXT.match(codes[-1]) and not self._is_idle:
            held, self._held, self._named_locks = self._held, [], 0
            yield held
            self._is_open = self._has_failed = False
        if chains:
            yield from self._take(statement.implied("BEGIN"), ["BEGIN"])

    @property
    def _is_idle(self) -> bool:
        """Whether it holds only pings, or MariaDB's SETs. Those go with the next transaction."""
        if self.backslash_escapes:
            is_short = len(self._held) < _HELD_AT_MOST
            return is_short and all(_SETS.match(each.sql or "") for each in self._held)
        return all(each.sql == PING for each in self._held)

    @property
    def _is_whole(self) -> bool:
        if self._has_tables or (self._is_open and not self._only_reads):
            return False
        return not (self._is_open or self._named_locks) or len(self._held) >= _HELD_AT_MOST

    def _follow(self, code: str) -> None:
        if "lock" in code.lower():
            taken = len(_NAMED_LOCKS.findall(code)) - len(_NAMED_UNLOCKS.findall(code))
            self._named_locks = max(0, self._named_locks + taken)
        if kinds.OPENS.match(code):
            self._is_open, self._only_reads, self._has_tables = True, False, False
        elif kinds.CLOSES.match(code):
            self._is_open = False
        elif _TO_A_SAVEPOINT.match(code):
            self._has_failed = False
        elif self.backslash_escapes:
            self._follow_in_mariadb(code)

    def _follow_in_mariadb(self, code: str) -> None:
        if value := kinds.assignments(code, True).get("autocommit"):
            was, self._autocommit = (
                self._autocommit,
                not kinds.opens_transactions("autocommit", value),
            )
            self._is_open &= was or not self._autocommit
        elif kinds.LOCKS_TABLES.match(code):
            self._is_open, self._has_tables = False, True
        elif kinds.UNLOCKS_TABLES.match(code):
            self._is_open, self._has_tables = self._is_open and not self._has_tables, False
        elif _IMPLICIT_COMMIT.match(code):
            self._is_open = False
        elif not self._autocommit and not kinds.lasts(code, True):
            only_reads = bool(_ONLY_READS.match(code))
            self._only_reads = only_reads and (self._only_reads or not self._is_open)
            self._is_open = True


def _codes_of(sql: str, backslash_escapes: bool) -> list[str]:
    """Gives the code of each statement that was sent in one go. MariaDB logs each by itself."""
    if backslash_escapes or ";" not in sql.rstrip("; \n"):
        is_plain = _FIRST_WORD.match(sql) and "/*" not in sql
        return list(filter(None, [sql if is_plain else code_of(sql, backslash_escapes).strip(";")]))
    parts = (x for x in statements_in(sql, backslash_escapes) if x.kind == "statement")
    return [code_of(sql[part.start : part.end], backslash_escapes) for part in parts]
