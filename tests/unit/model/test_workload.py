from collections import Counter

import pytest

from bufferlab.build.rows import write_table
from bufferlab.engines.scripts import workload_script
from bufferlab.measure.shares import shares_served
from bufferlab.measure.warmup import is_steady
from bufferlab.measure.workloads.transactions import FiveTransactions
from bufferlab.model.schema import TABLES
from bufferlab.model.settings import read_settings
from bufferlab.model.transactions import Stream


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
    script = workload_script(Stream("1", "large").take(230))
    assert Counter(line[0] for line in script.lines) == dict(
        zip("01234", (100, 100, 10, 10, 10), strict=True)
    )
    assert sum(map(script.queries_in, range(230))) == 630


def test_a_stream_follows_from_seed_and_repetition_alone():
    def hashes(seed, repetition, **values):
        stream = FiveTransactions(read_settings(values)).stream
        return [stream(f"{seed} {repetition} {use}").sha256(100) for use in ("warm-up", "measured")]

    assert hashes(1, 1, cache="64M") == hashes(1, 1, cache="1G", clients=9, engine="postgres")
    assert len({*hashes(1, 1), *hashes(1, 2), *hashes(2, 1)}) == 6


@pytest.mark.parametrize(("keys", "share"), [("uniform", 0.2), ("skewed", 0.8)])
def test_the_share_of_draws_on_the_first_fifth_of_keys(keys, share):
    lines = Stream("1", "tiny", (0, 1, 0, 0, 0), keys).take(20_000)
    accounts = [int(line.split("\t")[1]) for line in lines]
    assert min(accounts) >= 1 and max(accounts) <= 100_000
    assert sum(a <= 20_000 for a in accounts) / len(accounts) == pytest.approx(share, abs=0.01)


def test_shares_of_a_worked_example():
    counts = {
        "db_logical_reads": 1000,
        "db_physical_reads": 100,
        "page_hits": 300,
        "page_misses": 100,
        "swap_in_pages": 200,
    }
    assert list(shares_served(counts, 16384).values()) == pytest.approx([0.85, 0.075, 0.05, 0.025])
    assert set(shares_served(counts | {"db_logical_reads": 0}, 16384).values()) == {None}


def test_a_cache_that_is_still_filling_is_not_steady():
    def probe(misses):
        counts = {"transactions": 200, "data_reads": 0, "swap_reads": 0}
        return {"seconds": 3, "db_physical_reads": misses, **counts}

    assert not is_steady([probe(400)])
    assert not is_steady([probe(800), probe(400)])
    assert is_steady([probe(800), probe(400), probe(370)])
