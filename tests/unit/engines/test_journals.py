"""The logs here are made up. tests/guest/measure/test_long_run.py reads real ones."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bufferlab.engines.journal import Changes
from bufferlab.engines.mariadb import journal as innodb_journal
from bufferlab.engines.postgres import journal as postgres_journal
from bufferlab.measure.watching import clearings_to_come, count_changes

INIT, EXTENDED, WRITE = 0x10, 0x20, 0x30
seeded = settings(derandomize=True, max_examples=150, deadline=None)


def number(value):
    for more in range(5):
        if value < 1 << (7 + 7 * more):
            return (value | (0xFF00 >> more & 0xFF) << 8 * more).to_bytes(more + 1)
        value -= 1 << (7 + 7 * more)


def record(kind, page, payload=b""):
    body = (number(page[0]) + number(page[1]) if page else b"") + payload
    first = kind | (0 if page else 0x80)
    if len(body) < 16:
        return bytes([first | len(body)]) + body
    size = next(n for n in range(1, 4) if len(number(len(body) + n - 15)) == n)
    return bytes([first]) + number(len(body) + size - 15) + body


def mini(*records):
    return b"".join(records) + b"\1sum!"


pages = st.tuples(st.integers(0, 2**32 - 1), st.integers(0, 2**32 - 1))
payloads = st.binary(min_size=1, max_size=300)


@seeded
@given(st.lists(st.lists(st.tuples(pages, payloads), min_size=1, max_size=3), max_size=5))
def test_innodbs_pages_are_found_whatever_their_numbers_and_contents(minis):
    log = b"".join(
        mini(*(record(WRITE, page, text) + record(WRITE, None, text) for page, text in each))
        for each in minis
    )
    wanted = [page for each in minis for page in dict.fromkeys(page for page, _ in each)]
    assert innodb_journal.changes_in(log).pages == wanted
    assert innodb_journal.changes_in(log + record(WRITE, (1, 1), b"cut")[:-2]).pages == wanted


@seeded
@given(st.binary(max_size=200))
def test_any_bytes_are_read_to_an_end(log):
    assert len(innodb_journal.changes_in(log).pages) <= len(log)


def test_innodbs_new_pages_purge_and_records_about_files():
    delete, insert = record(EXTENDED, (0, 7), b"\x09row"), record(EXTENDED, None, b"\x06row")
    log = mini(record(INIT, (0, 5))) + mini(delete) + mini(b"\xb3abc") + mini(delete, insert)
    log += mini(record(INIT, (0, 6)), record(EXTENDED, None, b"\x02"))  # An undo page.
    assert innodb_journal.changes_in(log) == Changes([(0, 5), (0, 7), (0, 6)], frozenset({(0, 5)}))


def test_postgres_pages_images_and_new_pages():
    start = "rmgr: Heap        len (rec/tot):     {}/  {}, tx: 7, lsn: 0/1, prev 0/0, desc: {}\n"
    rel = "rel 1663/5/16400"
    listing = (
        start.format(65, 8000, f"HOT_UPDATE off 1, blkref #0: {rel} blk 3 FPW")
        + start.format(70, 70, f"UPDATE+INIT off 2, blkref #0: {rel} blk 9, blkref #1: {rel} blk 3")
        + start.format(59, 59, f"VISIBLE, blkref #0: {rel} fork vm blk 0")
        + start.format(34, 34, "COMMIT 2037-01-01")
    )
    found = postgres_journal.changes_in(listing)
    assert found == Changes([(16400, 3), (16400, 9), (16400, 3)], frozenset({(16400, 9)}), 1, 7958)


@pytest.mark.parametrize("prune", ["PRUNE", "PRUNE_ON_ACCESS"])
def test_a_readers_pruning_is_told_from_a_writers(prune):
    line = "rmgr: Heap len (rec/tot): 58/ 58, tx: 7, desc: {}, blkref #0: rel 1663/5/9 blk {}\n"
    records = [(prune, 1), (prune, 2), ("HOT_UPDATE", 3), ("HOT_UPDATE", 2)]
    found = postgres_journal.changes_in("".join(line.format(*each) for each in records))
    assert (found.pages, found.tidied) == ([(9, 3), (9, 2)], ((9, 1),))


def test_a_transactions_second_change_of_a_page_is_not_a_repeat():
    a, b, added = (1, 1), (1, 2), (1, 3)
    stretches = [(100, Changes([a, a, *[added] * 96, b, a], frozenset({added})))]
    assert count_changes(stretches, apart=10) == ({a: 2, b: 1}, 1)


def test_in_a_long_run_first_changes_find_as_much_to_clear_as_later_ones():
    table, index = [(1, n) for n in range(100)], [(2, n) for n in range(100)]
    first = Changes(table + index)
    for clearings, missing in ((5, 50), (10, 100), (20, 90)):
        later = Changes(table[:10] + index[:10], clearings=[(1, 56)] * clearings)
        assert clearings_to_come([first, later]) == missing * 56
