"""The 2002 study's nine tables, and how many rows each dataset gives them."""

from dataclasses import dataclass
from typing import Literal

# The study's own row counts. `tiny` is not the study's: it is for tests and first steps.
CUSTOMERS = {"tiny": 100_000, "small": 2_500_000, "medium": 5_000_000, "large": 10_000_000}
OWN = "own"
"""The dataset that comes from a dump, or that pgbench or sysbench makes."""


@dataclass(frozen=True)
class Column:
    name: str
    """In SQL."""
    kind: Literal["key", "reference", "number", "text", "date"]
    """Decides its type, and how its values are generated."""
    size: int = 0
    """A number's digits, or a text's letters."""
    parent: str = ""
    """The table whose key this column must match."""
    declared: bool = True
    """Whether the study makes that a foreign key."""

    @property
    def sql_type(self) -> str:
        return {"text": f"VARCHAR({self.size})", "date": "DATE"}.get(self.kind, "INTEGER")


@dataclass(frozen=True)
class Table:
    name: str
    """In SQL."""
    customers_a_row: int
    """The dataset has so many customers for each of its rows."""
    columns: tuple[Column, ...]
    """The key, if it has one, comes first."""

    @property
    def key(self) -> Column | None:
        """The study gives deliveries, payments and pending orders none."""
        return self.columns[0] if self.columns[0].kind == "key" else None

    def rows(self, dataset: str) -> int:
        return CUSTOMERS[dataset] // self.customers_a_row


def _dates(*names: str) -> tuple[Column, ...]:
    return tuple(Column(name, "date") for name in names)


_ACCOUNT_KEY = Column("account_no", "key", parent="customer")
_ACCOUNT = Column("account_no", "reference", parent="customer")
_ITEM = Column("item_no", "reference", parent="stock")
_LISTED_ITEM = Column("item_no", "reference", parent="stock", declared=False)
_NAME = Column("name", "text", 12)
_ADDRESS = Column("address", "text", 22)
_QUANTITY = Column("quantity", "number", 3)
_COST = Column("cost", "number", 4)
_TOTAL_SPENT = Column("total_spent", "number", 6)

# Parents come first. Text widths are chosen so that the study's rows take its sizes on InnoDB.
TABLES = {
    table.name: table
    for table in (
        Table("customer", 1, (Column("account_no", "key"), _NAME, _ADDRESS,
                              Column("phone", "text", 10), Column("credit", "number", 5))),
        Table("account", 1, (_ACCOUNT_KEY, Column("balance", "number", 6))),
        Table("history", 1, (_ACCOUNT_KEY, _TOTAL_SPENT, *_dates("first_order", "last_order"))),
        Table("stock", 50, (Column("item_no", "key"), _QUANTITY, _COST)),
        Table("item", 50, (Column("item_no", "key", parent="stock"), _NAME,
                           Column("description", "text", 24), _COST)),
        Table("orders", 100, (Column("order_no", "key"), _ACCOUNT,
                              *_dates("order_date", "ship_date"), _LISTED_ITEM, _QUANTITY)),
        Table("delivery", 100, (_ACCOUNT, _ITEM, Column("shipping_no", "number", 8),
                                *_dates("due_in", "came_in", "due_out", "went_out"),
                                _ADDRESS, _NAME)),
        Table("payment", 100, (_ACCOUNT, Column("amount", "number", 4), *_dates("paid_on"))),
        Table("pending", 100, (_ACCOUNT, _TOTAL_SPENT, _LISTED_ITEM, *_dates("order_date"))),
    )
}  # fmt: skip
