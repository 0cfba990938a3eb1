"""Checks of the engine and the workload, on the tiny dataset."""

from bufferlab.base.errors import GuestLost, LabError
from bufferlab.conformance.expect import NotApplicable, expect, expect_between
from bufferlab.engines.database import Database
from bufferlab.engines.registry import engine_of
from bufferlab.engines.scripts import Script, workload_script
from bufferlab.engines.steps import Clients
from bufferlab.inputs.settings import read_settings
from bufferlab.lab.checking import check_settings
from bufferlab.measure.repetition import measure
from bufferlab.model.image import Dataset, Image
from bufferlab.model.record import number
from bufferlab.model.schema import TABLES
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import Settings
from bufferlab.model.transactions import TRANSACTIONS, Deck


def _state(database: Database) -> dict[str, int]:
    """Gives each table's row count, and the sum of each of its integer columns."""
    names, queries = [], []
    for table in TABLES.values():
        numbers = [column.name for column in table.columns if column.sql_type == "INTEGER"]
        names += [table.name, *(f"{table.name}.{number}" for number in numbers)]
        queries.append(f"SELECT COUNT(*), SUM({'), SUM('.join(numbers)}) FROM {table.name}")
    values = [int(value) for row in database.query(";\n".join(queries)) for value in row]
    return dict(zip(names, values, strict=True))


def each_transaction_changes_the_rows_that_it_should(database: Database) -> str:
    cases = {
        "0\t77\t5\t300": {
            "pending": 1, "pending.account_no": 77, "pending.item_no": 5,
            "pending.total_spent": 300, "history.total_spent": 300,
        },
        "1\t88\t41": {"payment": 1, "payment.account_no": 88, "payment.amount": 41},
        "2\t9": {},
        "3\t99\t6\t12\tsomewhere\tsomeone": {
            "delivery": 1, "delivery.account_no": 99, "delivery.item_no": 6,
            "delivery.shipping_no": 12,
        },
        "4\t7": {},
    }  # fmt: skip
    spent = "SELECT total_spent FROM history WHERE account_no = 77"
    spent_before, before = int(database.query(spent)[0][0]), _state(database)
    for transaction, (line, wanted) in zip(TRANSACTIONS, cases.items(), strict=True):
        Clients(database).run_script(workload_script([line]))
        after = _state(database)
        changed = {
            name: after[name] - before[name] for name in after if after[name] != before[name]
        }
        expect(f"what {transaction.name} changed", changed, wanted)
        before = after
    expect("customer 77's history", int(database.query(spent)[0][0]), spent_before + 300)
    return "three changed exactly their rows, and two changed none"


def foreign_keys_hold(database: Database) -> str:
    references = [(table, c) for table in TABLES.values() for c in table.columns if c.parent]
    orphans = database.query(
        ";\n".join(
            f"SELECT COUNT(*) FROM {table.name} a LEFT JOIN {column.parent} b "
            f"ON a.{column.name} = b.{column.name} WHERE b.{column.name} IS NULL"
            for table, column in references
        )
    )
    expect("rows with no parent", orphans, [["0"]] * len(references))
    _expect_failure(database, workload_script(["1\t99999999\t5"]), "INSERT INTO payment")
    return f"{len(references)} references are sound, and a payment from nobody is refused"


def a_failed_statement_fails_the_run(database: Database) -> str:
    _expect_failure(database, Script([["SELECT 1 FROM nowhere"]], ["0"] * 4), "nowhere", clients=2)
    _expect_failure(database, workload_script(["2\t99999999"]), "matched no row")
    return "so does a statement that finds no row"


def _expect_failure(database: Database, script: Script, words: str, clients: int = 1) -> None:
    try:
        Clients(database, clients).run_script(script)
    except GuestLost:
        raise
    except LabError as error:
        expect(f"whether {error.explain()!r} says {words!r}", words in error.explain(), True)
    else:
        raise LabError(f"a run that should fail with {words!r} passed")


def clients_share_the_stream(database: Database) -> str:
    script, payments = workload_script(Deck("check", "tiny").take(46)), _state(database)["payment"]
    for reconnect in (False, True):
        tally = Clients(database, 5, reconnect=reconnect).run_script(script).tally
        expect("the transactions and queries run", (tally.transactions, tally.queries), (46, 126))
    expect("payments made", _state(database)["payment"] - payments, 40)
    return "five clients ran each of 46 transactions once, on kept and on new connections"


def a_scan_reads_the_whole_table(database: Database) -> str:
    reads = {}
    for access in ("indexed", "scan"):
        script = workload_script(["0\t5000\t5\t1"], access)
        Clients(database).run_script(script)  # Oracle reads its dictionary to compile a statement.
        reads[access] = Clients(database).run_script(script).counts["db_logical_reads"]
    expect_between("an indexed new-order's logical reads", reads["indexed"], 5, 150)
    expect_between("a scanning new-order's logical reads", reads["scan"], 300, 1_000_000)
    return f"{reads['indexed']} logical reads by index, {reads['scan']} by scan"


def _settings(image: Image, **values: object) -> Settings:
    settings = read_settings(
        {**image.profile.defaults, "dataset": "tiny", "disk_speed": "host", **values}
    )
    try:
        check_settings(settings, image.profile)
    except SettingError as error:
        raise NotApplicable(str(error)) from None
    return settings


def _shares(image: Image, dataset: Dataset, **values: object) -> dict[str, float]:
    settings = _settings(image, transactions=230, **values)
    results = measure(image, dataset, settings, seed=1, repetition=1)["results"]
    expect("queries in ten decks of the mix", results["queries"], 630)
    return {name: value for name, value in results.items() if isinstance(value, int | float)}


def the_database_serves_all_when_the_data_fit(image: Image, dataset: Dataset) -> str:
    found = _shares(image, dataset, cache="128M")
    expect_between("the database's share", found["share_database"], 0.995, 1)
    expect("swap's share", found["share_swap"], 0)
    return f"{found['share_database']:.4f} of {found['db_logical_reads']} reads"


def objects_account_for_the_cache_and_its_reads(image: Image, dataset: Dataset) -> str:
    """Checks the counts by object against the totals.

    The cache starts cold and has room to spare, so it keeps what it reads.
    """
    settings = _settings(image, cache="64M", by_object=True, transactions=230, warmup_seconds=0)
    record = measure(image, dataset, settings, seed=1, repetition=1)
    objects, missed = record["objects"], number(record["results"], "db_physical_reads")
    expect("the kind of customer", objects["customer"]["kind"], "table")
    seen = []
    if objects["customer"]["cached_pages"] is not None:
        pages = settings.cache // engine_of(image.profile).page_size(settings)
        cached = sum(found["cached_pages"] or 0 for found in objects.values())
        expect_between("pages cached by all objects", cached, missed / 4, pages)
        seen.append(f"{cached} of {pages} cached pages")
    if objects["customer"]["physical_reads"] is not None:
        reads = sum(found["physical_reads"] or 0 for found in objects.values())
        expect_between("reads by all objects", reads, 0.7 * missed, 1.1 * missed)
        seen.append(f"{reads} of {missed} reads")
    return " and ".join(seen)


def the_page_cache_serves_what_a_small_pool_misses(image: Image, dataset: Dataset) -> str:
    found = _shares(image, dataset, cache="8M")
    missed = 1 - found["db_hit_ratio"]
    expect_between("the share that the pool missed", missed, 0.005, 0.5)
    expect_between("the page cache's share", found["share_page_cache"], 0.9 * missed, missed + 1e-9)
    return f"{found['share_page_cache']:.4f} of reads, of the {missed:.4f} that missed"


def the_disk_serves_every_miss_of_direct_io(image: Image, dataset: Dataset) -> str:
    found = _shares(image, dataset, cache="8M", io="direct")
    expect("page cache counts", (found["page_hits"], found["page_misses"]), (0, 0))
    expect_between("the disk's share", found["share_disk"], 0.005, 0.5)
    expect("the shares' sum", round(found["share_disk"] + found["share_database"], 9), 1)
    missed = found["db_physical_reads"] * engine_of(image.profile).page_size(_settings(image))
    expect_between("bytes that QEMU read", found["data_read_bytes"], 0.9 * missed, 1.1 * missed)
    return f"{found['share_disk']:.4f} of reads; QEMU read {found['data_read_bytes']} of {missed} B"


ON_A_DATABASE = (
    each_transaction_changes_the_rows_that_it_should,
    foreign_keys_hold,
    a_failed_statement_fails_the_run,
    clients_share_the_stream,
    a_scan_reads_the_whole_table,
)
IN_OWN_GUESTS = (
    the_database_serves_all_when_the_data_fit,
    the_page_cache_serves_what_a_small_pool_misses,
    the_disk_serves_every_miss_of_direct_io,
    objects_account_for_the_cache_and_its_reads,
)
