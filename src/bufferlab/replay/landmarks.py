"""Tells apart the sessions of a log that are not the application's, and finds what they mark."""

import re
from dataclasses import dataclass, field

from bufferlab.replay.server_log import Logged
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
class LoggedDump:
    database: str = ""
    """Empty if the log does not say."""
    snapshot: Moment | None = None
    """When it saw the data."""
    snapshot_line: int = 0
    """Of that statement."""
    ended: Moment | None = None
    """The end of its last statement."""
    counters_read: dict[str, int] = field(default_factory=dict)
    """The line on which it read each sequence or table, by name. The empty name is for all."""
    has_begun: bool = False
    """Whether its next query takes the snapshot."""


@dataclass
class Landmarks:
    dump: LoggedDump = field(default_factory=LoggedDump)
    """The first of the application's database, once that is known. It may be empty."""
    marks: dict[str, Moment] = field(default_factory=dict)
    """When `capture` read the server's counters, by the look's name."""
    others: set[str] = field(default_factory=set)
    """The sessions of dumps and of `capture`."""
    _dumps: dict[str, LoggedDump] = field(default_factory=dict)

    def see(self, said: Logged, began: Moment, ended: Moment) -> None:
        session, sql = said.session, said.text
        if MARK in sql and (mark := _MARK.search(sql)):
            self.others.add(session)
            self.marks[mark[1]] = ended
        elif sql.startswith(_LISTS_ROLES):
            self.others.add(session)
        elif DUMP_SIGN.match(sql):
            self.others.add(session)
            self._dumps.setdefault(session, LoggedDump(has_begun=not sql.startswith("SET")))
        if not (dump := self._dumps.get(session)):
            return
        dump.ended, dump.database = ended, said.database
        dump.has_begun |= sql.startswith("SET TRANSACTION ISOLATION")
        if not dump.snapshot and dump.has_begun and not _SETS_UP.match(sql):
            dump.snapshot, dump.snapshot_line = began, said.line
        if read := _READS_A_COUNTER.match(sql):
            dump.counters_read[read[1] or ""] = said.line

    def choose_the_dump_of(self, database: str) -> None:
        fitting = (x for x in self._dumps.values() if x.database in ("", database) and x.snapshot)
        self.dump = next(fitting, self.dump)
