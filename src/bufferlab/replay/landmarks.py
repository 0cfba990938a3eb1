"""Tells apart the sessions of a log that are not the application's, and finds what they mark."""

import re
from dataclasses import dataclass, field

from bufferlab.replay.sessions import Moment

MARK = "bufferlab capture, look"
"""In a comment of each query that `capture` makes, with its number."""
DUMP_SIGN = re.compile(
    r"SET synchronize_seqscans TO off|START TRANSACTION /\*!40100 WITH CONSISTENT SNAPSHOT"
    r"|LOCK TABLES [^\n]{1,200} READ /\*!32311 LOCAL"
)
"""Only the engines' own dump programs send these."""
_LISTS_ROLES = "SELECT pg_catalog.set_config('search_path', '', false)"
_MARK = re.compile(rf"/\* {MARK} (\w+) \*/")
_SETS_UP = re.compile(r"(SET|BEGIN|SELECT (pg_catalog\.)?set_config\(name, )", re.I)
_READS_A_COUNTER = re.compile(
    r"(?:SELECT last_value, is_called FROM|show create table) (.*)|.*pg_get_sequence_data", re.S
)
PROVIDERS = re.compile(r"(rds|cloudsql|alloydb)(admin|agent)|azure(su|_superuser|_maintenance)")
"""The roles and databases of a managed service's own polling."""
_USERS_TABLE = re.compile(
    r"""\b(FROM|INTO|UPDATE)\s+(?![`"]?(pg_|information_schema|performance_schema|mysql|sys\b))""",
    re.I,
)


def uses_a_table(sql: str) -> bool:
    """Says whether it names one that is not the server's own, which polling seldom does."""
    return bool(_USERS_TABLE.search(sql))


@dataclass
class Landmarks:
    snapshot: Moment | None = None
    """When the first dump in the log saw the data."""
    snapshot_line: int = 0
    """Of that statement."""
    dump_ended: Moment | None = None
    """The end of its last statement."""
    counters_read: dict[str, int] = field(default_factory=dict)
    """The line on which it read each sequence or table, by name. The empty name is for all."""
    marks: dict[str, Moment] = field(default_factory=dict)
    """When `capture` read the server's counters, by the look's name."""
    others: set[str] = field(default_factory=set)
    """The sessions of dumps and of `capture`."""
    _dumping: str = ""
    _has_begun: bool = False

    def see(self, session: str, sql: str, line: int, began: Moment, ended: Moment) -> None:
        if MARK in sql and (mark := _MARK.search(sql)):
            self.others.add(session)
            self.marks[mark[1]] = ended
        elif sql.startswith(_LISTS_ROLES):
            self.others.add(session)
        elif DUMP_SIGN.match(sql):
            self.others.add(session)
            if not self._dumping:
                self._dumping, self._has_begun = session, not sql.startswith("SET")
        if session != self._dumping:
            return
        self.dump_ended = ended
        self._has_begun |= sql.startswith("SET TRANSACTION ISOLATION")
        if not self.snapshot and self._has_begun and not _SETS_UP.match(sql):
            self.snapshot, self.snapshot_line = began, line
        if read := _READS_A_COUNTER.match(sql):
            self.counters_read[read[1] or ""] = line
