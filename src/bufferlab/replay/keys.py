"""Gives a replay's new rows the generated keys that they got on the real server.

Two sessions that insert at once may draw their keys in the other order here, and each then writes
rows that refer to the other's. A log does not say which key an INSERT got. But a session that needs
its key uses it in the statements that follow, as a number close to the table's last key. Where the
sessions do so, each INSERT is given its key outright.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, islice

from bufferlab.inputs.statements import is_a_query, line_of
from bufferlab.replay import inserts
from bufferlab.replay.bound import sql_of
from bufferlab.replay.traffic import InSession

NEAR = 100
"""How far a key may be from the one before it, since no more sessions insert at once."""
_AT_ONCE, _AHEAD = 500, 200
_FOLLOWING = 3  # The session's next transactions to search, if no query follows the INSERT.
_USED_SHARE, _CLOSE = 0.1, 2  # Chance seldom puts a number so close to so many of the guesses.
_NUMBER = re.compile(r"(?<![\w.$:-])\d{1,18}(?![\w.:-])")


@dataclass(frozen=True)
class Generator:
    """A table's sequence, or its AUTO_INCREMENT."""

    column: str
    """As SQL must spell it."""
    last: int
    """The key before the replay's first."""
    taken: frozenset[int] = frozenset()
    """The table's highest keys."""


@dataclass
class _Row:
    guess: int
    """The key after the one that came before it."""
    key: int | None
    """If a statement shows it."""


@dataclass
class _Table:
    guess: int
    """The next key."""
    taken: set[int]
    """Those near it that are given out."""

    def claim(self, numbers: Iterable[int]) -> _Row:
        near = (x for x in numbers if abs(x - self.guess) <= NEAR and x not in self.taken)
        row = _Row(self.guess, min(near, key=lambda x: (abs(x - self.guess), x), default=None))
        self.guess = (self.guess if row.key is None else row.key) + 1
        self.taken.update([] if row.key is None else [row.key])
        return row

    def key_of(self, row: _Row) -> int:
        if row.key is None:
            row.key = next(x for x in count(row.guess) if x not in self.taken)
            self.taken.add(row.key)
        return row.key


@dataclass
class _Seen:
    transaction: InSession
    """As the log has it."""
    rows: dict[int, tuple[str, list[_Row]]] = field(default_factory=dict)
    """For the place of each INSERT, its table and its rows."""


@dataclass
class Keys:
    generators: Mapping[str, Generator]
    """By their tables' names."""
    backslash_escapes: bool
    """True for MariaDB."""

    def needed(self, sample: Sequence[InSession]) -> "Keys":
        """Keeps the tables whose keys the sessions use, and whose every INSERT can take one."""
        seen, rows, used = [_Seen(x) for x in sample], Counter[str](), Counter[str]()
        self._claim(seen, 0, len(seen), self._tables())
        for table, each in (x for found in seen for x in found.rows.values()):
            rows[table] += len(each)
            used[table] += sum(abs((row.key or 0) - row.guess) <= _CLOSE for row in each if row.key)
        for statement in (x for each in sample for x in each.statements):
            if not inserts.rows_of(sql_of(statement), self.backslash_escapes):
                used.pop(inserts.table_of(statement), None)
        wanted = (table for table in used if used[table] >= _USED_SHARE * rows[table])
        return Keys({table: self.generators[table] for table in wanted}, self.backslash_escapes)

    def given_to(self, transactions: Iterator[InSession]) -> Iterator[InSession]:
        """Writes the keys into the INSERTs.

        Keys that statements show are claimed some way ahead, so that no guess takes one.
        """
        if not self.generators:
            yield from transactions
        tables, claimed, held = self._tables(), 0, list[_Seen]()
        while held := held + list(
            map(_Seen, islice(transactions, _AT_ONCE + 2 * _AHEAD - len(held)))
        ):
            self._claim(held, claimed, _AT_ONCE + _AHEAD, tables)
            yield from (self._rewritten(each, tables) for each in held[:_AT_ONCE])
            held, claimed = held[_AT_ONCE:], _AHEAD
            for name, table in tables.items():
                open_rows = (
                    y for x in held for of, rows in x.rows.values() if of == name for y in rows
                )
                lowest = min((row.guess for row in open_rows), default=table.guess)
                table.taken = {key for key in table.taken if key > lowest - 10 * NEAR}

    def _tables(self) -> dict[str, _Table]:
        return {name: _Table(x.last + 1, set(x.taken)) for name, x in self.generators.items()}

    def _claim(self, seen: list[_Seen], first: int, last: int, tables: dict[str, _Table]) -> None:
        later: dict[int, list[InSession]] = defaultdict(list)
        for each in reversed(seen[first:]):
            later[each.transaction.session].append(each.transaction)
        for each in seen[first:last]:
            statements = (following := later[each.transaction.session]).pop().statements
            for place, statement in enumerate(statements):
                if not (rows := self._generated_rows(statement)):
                    continue
                rest = list(statements[place + 1 :])
                if not any(is_a_query(x, self.backslash_escapes) for x in rest):
                    rest = [x for one in following[-_FOLLOWING:] for x in one.statements]
                if place and statements[place - 1].startswith("SET insert_id="):
                    rest = [statements[place - 1]]
                table = inserts.table_of(statement)
                numbers = {*map(int, _NUMBER.findall(" ".join(rest)))}
                each.rows[place] = table, [tables[table].claim(numbers) for _ in rows.ends]

    def _generated_rows(self, statement: str) -> inserts.Rows | None:
        if not (generator := self.generators.get(inserts.table_of(statement))):
            return None
        rows = inserts.rows_of(sql_of(statement), self.backslash_escapes)
        return rows if rows and inserts.bare_name(generator.column) not in rows.columns else None

    def _rewritten(self, seen: _Seen, tables: dict[str, _Table]) -> InSession:
        statements = list(seen.transaction.statements)
        lead = "" if self.backslash_escapes else " OVERRIDING SYSTEM VALUE "
        for place, (table, rows) in seen.rows.items():
            keys, column = list(map(tables[table].key_of, rows)), self.generators[table].column
            found = self._generated_rows(statements[place])
            assert found
            statements[place] = inserts.with_column(statements[place], found, column, keys, lead)
        return seen.transaction._replace(statements=tuple(statements))


def rows_inserted(
    transactions: Iterable[InSession], before: Mapping[str, int], backslash_escapes: bool
) -> Counter[str]:
    """Counts the rows that went into each of those tables, before that table's line of the log."""
    counts = Counter[str]()
    for statement in (x for each in transactions for x in each.statements):
        if line_of(statement) < before.get(table := inserts.table_of(statement), 0):
            rows = inserts.rows_of(sql_of(statement), backslash_escapes)
            counts[table] += len(rows.ends) if rows else 1
    return counts
