"""The study's five transactions, and seeded streams of them. The SQL suits every engine."""

import hashlib
import itertools
import math
import random
import string
from collections.abc import Iterator
from dataclasses import dataclass

from bufferlab.model.schema import TABLES

_TODAY = "DATE '2002-01-09'"
_SKEW = math.log(0.2) / math.log(0.8)  # 80% of draws fall on the first 20% of the keys.


@dataclass(frozen=True)
class Transaction:
    name: str
    """As the docs call it."""
    values: tuple[str, ...]
    """What $1, $2... are: a key of the table named, an `amount` or some `letters`."""
    statements: tuple[str, ...]
    """`{unindexed}` marks the look-ups that the study's database had no index for."""
    looks_up: dict[str, int]
    """The tables that it finds a row in, for a foreign key too, and which value is the key."""
    updates: str = ""
    """One of those."""

    def sql(self, access: str) -> tuple[str, ...]:
        # Arithmetic on a column keeps every engine from using its index.
        unindexed = " + 0" if access == "scan" else ""
        return tuple(statement.format(unindexed=unindexed) for statement in self.statements)


TRANSACTIONS = (
    Transaction(
        "new_order",
        ("customer", "stock", "amount"),
        (
            "SELECT name, address, phone, credit FROM customer WHERE account_no = $1",
            "SELECT balance FROM account WHERE account_no{unindexed} = $1",
            f"INSERT INTO pending VALUES ($1, $3, $2, {_TODAY})",
            f"UPDATE history SET total_spent = total_spent + $3, last_order = {_TODAY} "
            "WHERE account_no{unindexed} = $1",
            "SELECT name, description, cost FROM item WHERE item_no = $2",
        ),
        {"customer": 1, "account": 1, "history": 1, "item": 2},
        updates="history",
    ),
    Transaction(
        "payment",
        ("customer", "amount"),
        (f"INSERT INTO payment VALUES ($1, $2, {_TODAY})",),
        {"customer": 1},
    ),
    Transaction(
        "check_order", ("orders",), ("SELECT * FROM orders WHERE order_no = $1",), {"orders": 1}
    ),
    Transaction(
        "delivery",
        ("customer", "stock", "amount", "letters", "letters"),
        (f"INSERT INTO delivery VALUES ($1, $2, $3, {', '.join([_TODAY] * 4)}, '$4', '$5')",),
        {"customer": 1, "stock": 2},
    ),
    Transaction(
        "stock", ("stock",), ("SELECT quantity, cost FROM stock WHERE item_no = $1",), {"stock": 1}
    ),
)
STUDY_MIX = (10, 10, 1, 1, 1)


@dataclass(frozen=True)
class Deck:
    """An endless sequence, fixed by these four things and by nothing else about a cell."""

    seed: str
    """Of its draws."""
    dataset: str
    """Says how many keys there are."""
    mix: tuple[int, ...] = STUDY_MIX
    """Each transaction's weight."""
    keys: str = "uniform"
    """`uniform` or `skewed`."""

    def take(self, count: int) -> list[str]:
        """Gives the first transactions.

        Each is the transaction's number in TRANSACTIONS, then its values, with tabs between.
        """
        return list(itertools.islice(self, count))

    def sha256(self, count: int) -> str:
        return hashlib.sha256(
            "".join(f"{line}\n" for line in self.take(count)).encode()
        ).hexdigest()

    def __iter__(self) -> Iterator[str]:
        # Python promises the same sequence in every version for random() alone.
        draw = random.Random(self.seed).random
        exponent = _SKEW if self.keys == "skewed" else 1
        rows = {name: table.rows(self.dataset) for name, table in TABLES.items()}

        def value(kind: str) -> str:
            if kind == "letters":
                return "".join(string.ascii_lowercase[int(draw() * 26)] for _ in range(12))
            if kind == "amount":
                return str(1 + int(draw() * 9999))
            return str(1 + int(draw() ** exponent * rows[kind]))

        # Dealt from shuffled decks, so that even a short run has the mix that was asked for.
        deck = [kind for kind, weight in enumerate(self.mix) for _ in range(weight)]
        while True:
            for kind in sorted(deck, key=lambda _: draw()):
                yield "\t".join([str(kind), *map(value, TRANSACTIONS[kind].values)])
