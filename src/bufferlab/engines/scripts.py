"""What the guest's replayer is given to run: the workload, a load, or a pass that fills caches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from bufferlab.model.schema import CUSTOMERS, TABLES
from bufferlab.model.transactions import TRANSACTIONS
from bufferlab.replay.turns import Line

_PAGES_A_STATEMENT = 128
_ROWS_A_COMMIT = 1000
_BATCHED_AT_ONCE = 200
_LEAST_ROWS_A_KEY = 5000  # With more keys in a statement, a planner would scan the whole table.

LOAD_TABLE_SQL = "CREATE TABLE loaded ({}, PRIMARY KEY (account_no))".format(
    ", ".join(f"{column.name} {column.sql_type}" for column in TABLES["customer"].columns)
)


@dataclass(frozen=True)
class Script:
    kinds: Sequence[Sequence[str]]
    """Each kind of transaction's statements."""
    transactions: Iterable[str]
    """Each is its kind's number, and its values. They may have no end."""

    def lines(self, clients: int) -> Iterator[Line]:
        """Gives each client every Nth."""
        timed = [("BEGIN", *statements, "COMMIT") for statements in self.kinds]
        for number, body in enumerate(self.transactions):
            kind = int(body[0])
            yield Line(number % clients, number, len(self.kinds[kind]), body, None, timed[kind])

    def text(self) -> str:
        """Writes it as one file, which `db run` replays."""
        return "".join(f"{line}\n" for line in (*statement_lines(self.kinds), *self.transactions))


def statement_lines(kinds: Sequence[Sequence[str]]) -> list[str]:
    """Writes them as workload/replayer/script.h describes."""
    return [f"statement {kind}\t{sql}" for kind, each in enumerate(kinds) for sql in each]


def workload_script(lines: Iterable[str], access: str = "indexed") -> Script:
    return Script([transaction.sql(access) for transaction in TRANSACTIONS], lines)


def loading_script(rows: int) -> Script:
    """Copies customers into a new table, by logged inserts that every engine has."""
    copy = "INSERT INTO loaded SELECT * FROM customer WHERE account_no BETWEEN $1 AND $2"
    starts = range(0, rows, _ROWS_A_COMMIT)
    return Script([[copy]], [f"0\t{at + 1}\t{min(at + _ROWS_A_COMMIT, rows)}" for at in starts])


def batched_script(lines: Sequence[str], dataset: str) -> Script:
    """Reads and dirties the pages that these transactions would, in far fewer statements."""
    touches = [(table, table == each.updates) for each in TRANSACTIONS for table in each.looks_up]
    kinds = {}
    for name, is_updated in touches:
        columns = TABLES[name].columns
        action = f"SELECT MAX({columns[-1].name}) FROM {name}"
        if is_updated:
            action = f"UPDATE {name} SET {columns[1].name} = {columns[1].name} + 1"
        kinds[name] = [f"{action} WHERE {columns[0].name} IN ($1)"]
    steps, at_once = [], min(_BATCHED_AT_ONCE, CUSTOMERS[dataset] // _LEAST_ROWS_A_KEY)
    for at in range(0, len(lines), at_once):
        keys: dict[str, list[str]] = {name: [] for name in kinds}
        for values in (line.split("\t") for line in lines[at : at + at_once]):
            for name, place in TRANSACTIONS[int(values[0])].looks_up.items():
                keys[name].append(values[place])
        steps += [f"{kind}\t{','.join(each)}" for kind, each in enumerate(keys.values()) if each]
    return Script(list(kinds.values()), steps)


def filling_script(
    dataset: str, table_bytes: Mapping[str, int], page_size: int, budget: int, start: float = 0
) -> Script:
    """Reads one row of each page, for about `budget` bytes of the data.

    The workload draws the same share of every large table, so the same share of each is read.
    That takes a page's work for each page, where a scan would take a row's for each row.
    `start`, from 0 to 1, says where in the tables that share lies.
    """
    keyed = [table for table in TABLES.values() if table.key]
    share = min(1, budget / sum(table_bytes[table.name] for table in keyed))
    kinds, steps = [], []
    for kind, table in enumerate(keyed):
        rows, is_large = table.rows(dataset), table.customers_a_row == 1
        # A little under the average, so that no page is stepped over.
        stride = max(1, int(0.9 * rows * page_size / table_bytes[table.name]))
        keys = ",".join(f"$1+{step * stride}" for step in range(_PAGES_A_STATEMENT))
        key, last = table.columns[0].name, table.columns[-1].name
        # MAX needs the row itself; a COUNT could be answered from the index alone.
        kinds.append([f"SELECT MAX({last}) FROM {table.name} WHERE {key} IN ({keys})"])
        end = int(rows * share) if is_large else rows
        skipped = int((rows - end) * start)
        for first in range(1, end + 1, stride * _PAGES_A_STATEMENT):
            # Large tables advance side by side. The small ones are the hottest, so come last.
            steps.append((first / end if is_large else 1 + kind, f"{kind}\t{skipped + first}"))
    return Script(kinds, [line for _, line in sorted(steps)])
