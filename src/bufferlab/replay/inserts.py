"""Finds the rows of an INSERT, and adds a column's values to them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from bufferlab.inputs.quoting import masked, spliced
from bufferlab.inputs.statements import line_of, located
from bufferlab.replay import bound

_NAME = r'(?:"[^"]+"|`[^`]+`|\w+)'
_START = re.compile(
    rf"(?:\s|/\*.*?\*/)*+INSERT\s+(?:IGNORE\s+)?INTO\s+(?:{_NAME}\.)?({_NAME})\s*", re.I | re.S
)
_COLUMNS = re.compile(r"\(([^()]*)\)\s*(VALUES?)\s*(?=\()", re.I)
_NEXT_ROW, _BRACKET = re.compile(r"\s*,\s*(?=\()"), re.compile(r"[()]")


class Rows(NamedTuple):
    columns: frozenset[str]
    """Their names, in lower case."""
    columns_end: int
    """The place of the bracket after those."""
    word: int
    """The place of VALUES."""
    ends: list[int]
    """The place of each row's last bracket."""


def table_of(statement: str) -> str:
    """Gives the table that it inserts into, without its schema and in lower case; or empty."""
    return bare_name(found[1]) if (found := _START.match(statement)) else ""


@lru_cache(1000)
def rows_of(sql: str, backslash_escapes: bool) -> Rows | None:
    """Gives None unless it lists its columns and its rows."""
    code, start = masked(sql, backslash_escapes), _START.match(sql)
    if not (start and (found := _COLUMNS.match(code, start.end()))):
        return None
    ends, depth = [], 0
    for bracket in _BRACKET.finditer(code, found.end()):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            ends.append(bracket.start())
            if not _NEXT_ROW.match(code, bracket.end()):
                break
    columns = frozenset(map(bare_name, sql[slice(*found.span(1))].split(",")))
    return Rows(columns, found.end(1), found.start(2), ends) if ends and all(columns) else None


def with_column(statement: str, rows: Rows, column: str, keys: Sequence[int], lead: str) -> str:
    """Adds a column, with a key for each row. `lead` goes before the word VALUES."""
    values = bound.values_of(statement)
    places = keys if values is None else [f"${len(values) + n + 1}" for n in range(len(keys))]
    added = [(rows.columns_end, f", {column}"), (rows.word, lead)]
    added += [(end, f", {place}") for end, place in zip(rows.ends, places, strict=True)]
    more = "" if values is None else bound.more_values(map(str, keys))
    widened = spliced(statement, ((at, at, text) for at, text in added))
    return located(widened + more, line_of(statement))


def bare_name(name: str) -> str:
    return name.strip().strip('"`').lower()
