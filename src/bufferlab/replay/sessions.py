"""Cuts the statements of one session of a server's log into its transactions."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from bufferlab.inputs import statements as kinds
from bufferlab.inputs.quoting import code_of, statements_in
from bufferlab.inputs.statements import Transaction

FAILED = "failed on your server, or were in a transaction that did"
_NAMED_LOCKS = re.compile(r"\b(GET_LOCK|pg_(try_)?advisory_lock(_shared)?)\s*\(", re.I)

_UNFINISHED = "were in a transaction whose end was not read"
_NAMED_UNLOCKS = re.compile(r"\b(RELEASE_(ALL_)?LOCKS?|pg_advisory_unlock\w*)\s*\(", re.I)
_LEFT_OUT = {
    "move rows that a log does not hold (COPY, LOAD DATA)": r"(COPY|LOAD\s+(DATA|XML))\b",
    "manage the server, its roles or its replication": r"""
        (SHUTDOWN|KILL|FLUSH|PURGE|CHECKPOINT|GRANT|REVOKE|BINLOG|BACKUP|(UN)?INSTALL|CHANGE|STOP
        |START\s+(SLAVE|REPLICA|ALL)|RESET\s+(MASTER|SLAVE|REPLICA|QUERY)
        |(CREATE|ALTER|DROP)\s+(SYSTEM|DATABASE|ROLE|USER|TABLESPACE|SUBSCRIPTION)
        |SET\s+(@@)?(GLOBAL|PERSIST\w*|PASSWORD|completion_type)
        |SET\s+((SESSION|LOCAL)\s+)?(ROLE|SESSION\s+AUTHORIZATION)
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
_COMMITS_UNASKED = re.compile(r"(CREATE|ALTER|DROP|TRUNCATE|RENAME)\b(?!\s+TEMPORARY\b)", re.I)
_ONLY_READS = re.compile(r"(SELECT|SHOW|SET)\b(?!.*\b(FOR\s+UPDATE|SHARE\s+MODE)\b)", re.I | re.S)
_TO_A_SAVEPOINT = re.compile(r"ROLLBACK(\s+\w+)?\s+TO\b", re.I)
_FIRST_WORD = re.compile(r"\w+")
# A named lock, or a reader with autocommit off, may never let go.
_HELD_AT_MOST = 100
_ENOUGH_TO_TELL = 1000  # Of a session's first statements.


class Said(NamedTuple):
    place: int
    """Among all that the log holds."""
    sql: str | None
    """None where the server reported an error."""


@dataclass
class Session:
    """One connection's statements. A transaction also lasts for as long as its locks do."""

    backslash_escapes: bool
    """True for MariaDB, whose transactions also differ."""
    has_start: bool = False
    """Whether the log shows it connecting."""
    has_end: bool = False
    """Whether the log shows it leaving. That need only be known once all that it said is read."""

    _held: list[str] = field(default_factory=list)
    _autocommit: bool = True
    _is_open: bool = False
    _only_reads: bool = False
    _has_tables: bool = False
    _has_failed: bool = False
    _named_locks: int = 0

    def transactions(
        self, said: Iterator[Said], left_out: Counter[str]
    ) -> Iterator[tuple[int, Transaction]]:
        """Gives each with its place, and counts the statements that it leaves out by reason."""
        start = 0
        for place, sql in self._with_what_came_before(said):
            if sql is None:
                self._has_failed = self._is_open
                continue
            start = start if self._held else place
            codes = _codes_of(sql, self.backslash_escapes)
            if why := next((x for code in codes for y, x in _LEAVES_OUT if y.match(code)), ""):
                left_out[why] += 1
            elif codes and (self._held or not all(map(kinds.CLOSES.match, codes))):
                for transaction in self._take(sql, codes, left_out):
                    yield start, transaction
        if self._held and self.has_end and not self._has_failed:
            yield start, (*self._held, "ROLLBACK", *(["UNLOCK TABLES"] if self._has_tables else []))
        elif self._held:
            left_out[FAILED if self._has_failed else _UNFINISHED] += len(self._held)

    def _with_what_came_before(self, said: Iterator[Said]) -> Iterator[Said]:
        """Turns autocommit off, where a session that is older than the log plainly had it so."""
        if self.has_start or not self.backslash_escapes:
            return said
        first = list(islice(said, _ENOUGH_TO_TELL))
        texts = [sql.lstrip()[:200].upper() for _, sql in first if sql]
        says_so = any(kinds.OPENS.match(text) or "AUTOCOMMIT" in text for text in texts)
        if not says_so and sum(text.startswith("COMMIT") for text in texts) >= 2:
            first.insert(0, Said(first[0].place, "SET autocommit = 0"))
        return chain(first, said)

    def _take(self, sql: str, codes: list[str], left_out: Counter[str]) -> Iterator[Transaction]:
        chains = kinds.CHAINS.match(codes[0]) if len(codes) == 1 else None
        if chains:
            sql = chains[1]
        elif len(codes) == 1 and (phase := _IN_ONE_PHASE.match(codes[0])):
            sql = next(word for word, found in phase.groupdict().items() if found)
        self._held.append(sql)
        for code in codes if len(codes) > 1 else _codes_of(sql, self.backslash_escapes):
            self._follow(code)
        if self._is_whole and not kinds.SHAPES_THE_NEXT.match(codes[-1]):
            held, self._held, self._named_locks = self._held, [], 0
            if self._has_failed:
                left_out[FAILED] += len(held)
            else:
                yield tuple(held)
            self._is_open = self._has_failed = False
        if chains:
            yield from self._take("BEGIN", ["BEGIN"], left_out)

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
        elif _COMMITS_UNASKED.match(code):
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
