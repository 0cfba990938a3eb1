"""Logs that passed through other programs, that hold only a part, or that hold more."""

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from written_logs import bound, done, line, pg_dump, read, sent, statements

from bufferlab.base.errors import BadInput
from bufferlab.replay.bound import sql_of

seeded = settings(max_examples=25, derandomize=True, database=None, deadline=None)
PREFIXES = {
    "syslog": lambda n, x: f"Mar  9 09:30:00 db1 postgres[7]: [5-{n}] {x.replace(chr(9), '#011')}",
    "journald": lambda n, x: f"Mar 09 09:30:{n % 60:02} db1 postgres[1]: {x.expandtabs()}",
    "docker": lambda n, x: f"2026-03-10T09:30:00.{n:09}Z {x}",
    "compose": lambda n, x: f"db-1  | {x}",
    "heroku": lambda n, x: f"2026-03-10T09:30:00+00:00 app[postgres.7]: [COBALT] [9-{n}] {x}",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("logs")


def left_out(traffic, word):
    return sum(count for why, count in traffic.left_out if word in why)


@pytest.mark.parametrize("name", PREFIXES)
@seeded
@given(
    parts=st.lists(st.lists(st.sampled_from(["a", "WHERE b", "LOG:  c"]), max_size=3), min_size=1)
)
def test_a_log_behind_a_prefix_is_read_whole(folder, name, parts):
    said = ["\n ".join(["UPDATE t", *each]) for each in parts]
    lines = "".join(sent(7, sql) for sql in said).splitlines(True)
    found = read(folder, [PREFIXES[name](n, each) for n, each in enumerate(lines, 1)])
    assert statements(found) == [(sql,) for sql in said] and not found.unknown_lines[0]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (json.dumps([{"textPayload": sent(1, "SELECT 1")}], indent=1), "inside a field"),
        (json.dumps({"log": sent(1, "SELECT 1")}) + "\n", "inside a field"),
        (f'17,"{sent(1, "SELECT 1").strip()}"\n', "inside a field"),
        (
            f"db pg[7]: [5-1] {sent(7, 'DELETE FROM t')}db pg[7]: [5-2] WHERE a\n",
            "line 2 may be the rest",
        ),
        (f"db pg[7]: {sent(7, 'DELETE FROM t')}db pg[8]: #011WHERE a\n", "another message"),
        (line(1, "Anweisung: SELECT 1"), "lc_messages"),
        (line(1, "Dauer: 0,1 ms  Anweisung: SELECT 1"), "lc_messages"),
        ("".join(done(1, "SELECT 1", n, 40 + n) for n in range(9)), "only the slow ones"),
        ((done(1, "COMMIT", 0, 0.1) * 2 + done(1, "BEGIN", 0, 0.1)) * 30, "only a sample"),
        ("db1 mysqld[4]: # User@Host: a[a] @ h []\n", "has a prefix"),
    ],
)
def test_what_cannot_be_read_whole_is_refused_by_name(folder, text, said):
    with pytest.raises(BadInput) as refusal:
        read(folder, text + "\n")
    assert said in refusal.value.explain() and refusal.value.hint


def test_a_stray_line_is_counted(folder):
    found = read(folder, [sent(1, "SELECT 1"), "cp: cannot stat 'wal'\n", sent(1, "SELECT 2")])
    assert (found.count, found.unknown_lines) == (2, (1, 2))
    found = read(folder, [sent(1, "SELECT 1"), sent(1, "DELETE FROM t WHERE a")[:-9]])
    assert (found.count, found.unknown_lines) == (1, (1, 2))


def csv_row(message, transaction="3/0", detail=""):
    time = "2026-03-10 09:30:00.123 UTC"
    start = [time, "app", "shop", 7, "[local]", "65ed0001.7", 1, "idle", time, transaction, 0]
    return [*start, "LOG", 0, message, detail, *[""] * 11]


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("columns", [14, 26])
def test_a_csvlog_that_a_spreadsheet_saved_again(folder, separator, quoting, columns):
    said = ['SELECT "a";\nSELECT 1, 2', "SELECT 3"]
    rows = [csv_row(f"statement: {sql}")[:columns] for sql in said]
    text = "\ufeff" + as_csv(rows, delimiter=separator, quoting=quoting)
    assert statements(read(folder, text)) == [(sql,) for sql in said]


def test_statements_before_one_sync_are_one_transaction(folder):
    rows = [csv_row("execute <unnamed>: DO $$$$", name) for name in ("3/6", "3/6", "3/7")]
    found = [tuple(map(sql_of, each)) for each in statements(read(folder, as_csv(rows)))]
    assert found == [("BEGIN", "DO $$$$", "DO $$$$", "COMMIT"), ("DO $$$$",)]


def test_a_log_is_read_from_where_all_statements_are_logged(folder):
    slow = [done(1, "SELECT slow", 60 * n, 400 + n) for n in range(5)]
    found = read(folder, slow + [done(2, "SELECT quick", 600 + n, 0.1) for n in range(3)])
    assert statements(found) == [("SELECT quick",)] * 3 and left_out(found, "only slow") == 5


def test_the_application_is_told_from_polling(folder):
    polls = [sent(1, "SELECT * FROM pg_stat_activity", database="postgres")] * 50
    polls += [sent(2, "UPDATE heartbeat SET a = 1", role="rdsadmin", database="rdsadmin")] * 50
    found = read(folder, [*polls, sent(3, "SELECT a FROM t")])
    assert statements(found) == [("SELECT a FROM t",)] and left_out(found, "polling") == 50


def test_rotated_files_are_joined_by_their_times(folder):
    found = read(folder, [sent(1, "SELECT 2", 9), sent(1, "COMMIT", 9)], [sent(1, "BEGIN", 1)])
    ((_, second, _),) = statements(found)
    assert found.files.place_of(second.line) == (folder / "server-0.log", 1)


def test_what_the_log_lacks_of_a_statement_is_counted(folder):
    said = [bound(1, "SELECT $1", "k" * 40 + "..."), bound(1, "SELECT $1", "Wait...")]
    said += [line(1, "low", level="WARNING"), line(1, "its own", level="DETAIL")]
    found = read(folder, [*said, line(1, 'fastpath function call: "loread" (OID 954)')])
    assert (found.count, left_out(found, "logged whole"), left_out(found, "fast path")) == (1, 1, 1)


def test_the_body_of_a_trigger_or_a_routine_is_not_replayed(folder):
    ours = ["INSERT INTO t VALUES (1) AS new ON DUPLICATE KEY UPDATE a = new.a", "SELECT 'NEW.a'"]
    theirs = ["UPDATE s SET n = 1 WHERE id = NEW.item", "DO NAME_CONST('item',7)"]
    found = read(folder, [f"\t\t     3 Query\t{sql}\n" for sql in ours + theirs])
    assert statements(found) == [(sql,) for sql in ours] and left_out(found, "trigger") == 2


def test_a_log_is_replayed_from_its_dumps_snapshot(folder):
    before = [sent(1, "SET work_mem = 99"), sent(1, "DELETE FROM a"), sent(2, "BEGIN")]
    after = [sent(2, "DELETE FROM b"), sent(2, "COMMIT"), sent(9, "COPY a TO stdout")]
    found = read(
        folder,
        [
            pg_dump(8).replace("@shop", "@template1"),
            *before,
            pg_dump(9),
            *after,
            sent(1, "DELETE FROM c"),
        ],
    )
    assert statements(found) == [
        ("BEGIN", "DELETE FROM b", "COMMIT"),
        ("SET work_mem = 99", "DELETE FROM c"),
    ]
    assert (found.during_the_dump, found.landmarks.dump.snapshot_line) == (1, 13)


def test_a_pools_ping_goes_with_the_next_transaction(folder):
    found = read(folder, [sent(1, x) for x in (";", "SELECT 1", "-- ping", "SELECT 2", ";")])
    assert statements(found) == [(";", "SELECT 1"), (";", "SELECT 2", ";")]
