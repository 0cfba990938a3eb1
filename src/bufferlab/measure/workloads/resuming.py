"""Brings a freshly loaded server to where a log takes up: its roles, and its generated keys."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bufferlab.engines.database import Database
from bufferlab.engines.object_names import from_hex
from bufferlab.replay import bound, inserts
from bufferlab.replay.keys import NEAR, Generator, Keys, rows_inserted
from bufferlab.replay.traffic import InSession, Traffic

SAMPLE = 3000
"""So many transactions show which roles the sessions take on, and which keys they use."""
_BECOMES = re.compile(
    r"""\ASET\s+(?:(?:SESSION|LOCAL)\s+)?(?:ROLE|SESSION\s+AUTHORIZATION)\s*(?:TO\b|=)?\s*
    (?:["']([^"']+)|(?!NONE\b|DEFAULT\b)(\w+))|set_config\('role',\s*(?:'([^']+)|\$(\d+))""",
    re.I | re.X,
)


class _Counter(NamedTuple):
    table: str
    """As SQL spells it."""
    column: str
    """The same."""
    name: str
    """As a dump's statements spell it."""
    last: int
    """The key that it gave out last."""
    most: int
    """That it can give."""


def logins_for(database: Database, traffic: Traffic, sample: list[InSession]) -> dict[str, str]:
    """Gives each role that the server has, as driver.h spells it.

    One that the dump only names cannot log in, so its sessions become it. One that sessions become
    and that the dump does not name is made, with all privileges.
    """
    if not (query := database.own_work.roles_query):
        return {}
    known = {from_hex(name): "l" if can == "1" else "s" for name, can in database.query(query)}
    if missing := sorted(set(_roles_taken_on(sample)) - known.keys() - {"none"}):
        names = ('"{}"'.format(name.replace('"', '""')) for name in missing)
        database.run_script("".join(f"CREATE ROLE {name} SUPERUSER;\n" for name in names))
    return {role: known[role] + role for role in traffic.roles if role in known}


def _roles_taken_on(sample: Iterable[InSession]) -> Iterator[str]:
    for statement in (x for each in sample for x in each.statements):
        values = dict(enumerate(bound.values_of(statement) or (), 1))
        for quoted, bare, text, number in _BECOMES.findall(bound.sql_of(statement)):
            name = quoted or bare.lower() or text or values.get(int(number), "")
            yield from (
                [name] if name.isprintable() and 0 < len(name) < 64 and name[:3] != "pg_" else ()
            )


def keys_for(database: Database, traffic: Traffic, sample: list[InSession]) -> Keys:
    """Sets each counter that the log uses to where it stood at the dump's snapshot.

    A dump reads a counter later than it sees the rows, so it has the keys of those between too.
    """
    work, read = database.own_work, traffic.landmarks.dump.counters_read
    counters = _counters_of(database, {inserts.table_of(x) for y in sample for x in y.statements})
    lines = {x: read.get(y.name) or read.get("", 0) for x, y in counters.items()}
    early = traffic.transactions(0, traffic.during_the_dump)
    later, generators = rows_inserted(early, lines, work.backslash_escapes), {}
    for table, each in counters.items():
        query = f"SELECT {each.column} FROM {each.table} WHERE {each.column} > 0 ORDER BY 1 DESC"
        taken = frozenset(int(row[0]) for row in database.query(f"{query} LIMIT {NEAR}"))
        last = max(each.last - later[table], *taken, 0) if later[table] else each.last
        generators[table] = Generator(each.column, min(last, each.last), taken)
    keys, script = Keys(generators, work.backslash_escapes).needed(sample), ""
    for table, each in counters.items():
        # Rows that a trigger adds must not take the keys that are given outright.
        key = (each.last + each.most) // 2 if table in keys.generators else generators[table].last
        if key != each.last and key < each.most:
            script += work.going_on_after(each.table, each.name, key)
    if script:
        database.run_script(script)
    return keys


def _counters_of(database: Database, tables: set[str]) -> dict[str, _Counter]:
    """Leaves out tables that share a name, since a statement may not say which it means."""
    rows = database.query(database.own_work.generators_query) if tables - {""} else []
    found = [(from_hex(row[0]).lower(), row) for row in rows]
    uses = Counter(name for name, _ in found)
    return {
        name: _Counter(
            from_hex(row[1]), from_hex(row[2]), from_hex(row[3]), int(row[4]), int(row[5])
        )
        for name, row in found
        if name in tables and uses[name] == 1
    }
