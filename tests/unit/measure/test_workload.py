from collections import Counter

import pytest

from bufferlab.datasets.rows import write_table
from bufferlab.engines.mariadb.engine import MariaDB
from bufferlab.engines.mariadb.myisam import MyISAM
from bufferlab.engines.scripts import batched_script, workload_script
from bufferlab.inputs.settings import read_settings
from bufferlab.measure.shares import shares_served
from bufferlab.measure.workloads.dealt import deck_of
from bufferlab.model.schema import TABLES
from bufferlab.model.transactions import Deck


def test_the_large_dataset_has_the_studys_row_counts():
    counts = Counter(table.rows("large") for table in TABLES.values())
    assert counts == {10_000_000: 3, 200_000: 2, 100_000: 4}


def test_rows_are_the_same_every_time_and_refer_to_real_rows(tmp_path):
    first, second = (write_table(TABLES["delivery"], "tiny", tmp_path / n) for n in "ab")
    assert first == second
    rows = [line.split("|") for line in (tmp_path / "a").read_text().splitlines()]
    assert len(rows) == first.rows == 1000
    assert all(1 <= int(row[0]) <= 100_000 and 1 <= int(row[1]) <= 2000 for row in rows)
    assert len({row[0] for row in rows}) > 980


def test_the_mix_is_exact_over_whole_decks():
    script = workload_script(list(Deck("1", "large").take(230)))
    assert Counter(line[0] for line in script.transactions) == dict(
        zip("01234", (100, 100, 10, 10, 10), strict=True)
    )
    assert sum(line.queries for line in script.lines(1)) == 630


def test_a_stream_follows_from_seed_and_repetition_alone():
    def hashes(seed, repetition, **values):
        seeds = (f"{seed} {repetition} {use}" for use in ("warm-up", "measured"))
        return [deck_of(read_settings(values), each).sha256(100) for each in seeds]

    assert hashes(1, 1, cache="64M") == hashes(1, 1, cache="1G", clients=9, engine="postgres")
    assert len({*hashes(1, 1), *hashes(1, 2), *hashes(2, 1)}) == 6


@pytest.mark.parametrize(("keys", "share"), [("uniform", 0.2), ("skewed", 0.8)])
def test_the_share_of_draws_on_the_first_fifth_of_keys(keys, share):
    lines = Deck("1", "tiny", (0, 1, 0, 0, 0), keys).take(20_000)
    accounts = [int(line.split("\t")[1]) for line in lines]
    assert min(accounts) >= 1 and max(accounts) <= 100_000
    assert sum(a <= 20_000 for a in accounts) / len(accounts) == pytest.approx(share, abs=0.01)


def shares(engine=None, io="buffered", **more):
    counts = {"db_logical_reads": 1000, "db_physical_reads": 100, "swap_in_pages": 200}
    counts |= {"page_hits": 300, "page_misses": 100, **more}
    found = shares_served(counts, engine or MariaDB("bookworm"), read_settings({"io": io}))
    return list(found.values())


def test_shares_of_a_worked_example():
    assert shares() == pytest.approx([0.85, 0.075, 0.05, 0, 0.025])
    assert shares(db_logical_reads=0) == [None] * 5


def test_swaps_share_is_divided_as_the_pages_from_zswap_and_from_the_disk_are():
    found = shares(swap_in_pages=50, zswap_loads=150)
    assert found == pytest.approx([0.85, 0.075, 0.0125, 0.0375, 0.025])


def test_swaps_share_leaves_out_read_ahead_that_nobody_used():
    found = shares(swap_read_ahead_pages=150, swap_read_ahead_hits=30)
    assert found == pytest.approx([0.88, 0.075, 0.02, 0, 0.025])


def test_the_page_caches_counts_of_other_reads_make_no_share():
    assert shares(io="direct") == pytest.approx([0.85, 0, 0.05, 0, 0.1])
    assert shares(MyISAM("bookworm")) == [None] * 5


def test_batches_touch_the_rows_that_the_transactions_would():
    script = batched_script(["0\t7\t3\t99", "1\t8\t99", "4\t5"], "large")
    statements = [script.kinds[int(x[0])][0].replace("$1", x[2:]) for x in script.transactions]
    assert [statement.partition(" FROM ")[2] or statement for statement in statements] == [
        "customer WHERE account_no IN (7,8)",
        "account WHERE account_no IN (7)",
        "UPDATE history SET total_spent = total_spent + 1 WHERE account_no IN (7)",
        "item WHERE item_no IN (3)",
        "stock WHERE item_no IN (5)",
    ]


def test_purge_stays_on_where_the_log_needs_its_timer():
    def options(**given):
        return MariaDB("bookworm").steady_options(read_settings({"options": given}))

    assert options()["innodb_force_recovery"] == "2"
    assert "innodb_force_recovery" not in options(innodb_flush_log_at_trx_commit=2)
