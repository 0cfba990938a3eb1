"""Dumps that the real tools made, loaded by the real engines, and looked at in a guest."""

import codecs
import gzip
import json
import os
import socket

import pytest
from helpers import CHECKOUT, bufferlab, dataset_in

from bufferlab.base.errors import BadInput
from bufferlab.datasets.dataset import dataset_stage
from bufferlab.measure.prepared import prepared

DUMPS = CHECKOUT / "tests/data/dumps"
slow = pytest.mark.slow


def loaded(lab, path, folder):
    """Afresh, and not from the cache."""
    engine = "postgres" if path.name.startswith(("pg", "postgres")) else "mariadb"
    settings = lab.settings({"engine": engine, "dump": str(path), "disk_speed": "host"})
    out = lab.cache.build_afresh(dataset_stage(lab.image(settings), settings), folder / "out")
    return dataset_in(out), settings


def assert_is_the_shop(lab, dataset, settings):
    orders = "sales.orders" if settings.engine == "postgres" else "orders"
    notes = {"postgres": "CREATE DATABASE x OWNER y;", "mariadb": "COLLATE utf8mb4_0900_ai_ci"}
    with prepared(lab.image(settings), dataset, settings) as database:
        database.start()
        database.run_script(f"INSERT INTO {orders} (customer, total) VALUES (1, 1);")
        found = database.query(
            f"SELECT name, note, COUNT(*), twice(4) FROM customers c JOIN {orders} o "
            "ON o.customer = c.id GROUP BY name, note"
        )
        if settings.engine == "postgres":  # However little the load logged.
            spare = "pg_ls_waldir() WHERE name > pg_walfile_name(pg_current_wal_lsn())"
            assert int(database.query(f"SELECT COUNT(*) FROM {spare}")[0][0]) >= 6
    assert found == [["Zoë ☕", notes[settings.engine], "21", "8"]]


@pytest.mark.parametrize(
    ("name", "database", "note"),
    [
        ("pg_dump-17-create.sql", "shop", "settings that this server lacks"),
        ("pg_dump-17-custom.dump", "shop", "privileges that this server lacks"),
        pytest.param("pg_dump-12.sql", "bufferlab", "", marks=slow),
        ("postgres-by-hand.sql", "shop", "a database's owner"),
        ("mysqldump-8-create.sql", "shop", "a collation of MySQL 8"),
        pytest.param("mariadb-dump-10.sql", "shop", "a DEFINER", marks=slow),
        ("mariadb-by-hand.sql", "shop", "users that are not here"),
    ],
)
def test_a_real_dump_gives_its_rows_and_says_what_was_skipped(lab, tmp_path, name, database, note):
    dataset, settings = loaded(lab, DUMPS / name, tmp_path)
    assert dataset.database == database and note in "; ".join(dataset.notes)
    assert_is_the_shop(lab, dataset, settings)


@slow
@pytest.mark.parametrize("name", ["pg_dump-17-create.sql", "mysqldump-8-create.sql"])
def test_a_dump_loads_inside_a_guest_too(lab, tmp_path, monkeypatch, name):
    monkeypatch.setenv("BUFFERLAB_LOAD", "guest")
    assert_is_the_shop(lab, *loaded(lab, DUMPS / name, tmp_path))


def test_rows_are_copied_in_frozen_only_where_that_loses_nothing(lab, tmp_path):
    def copy(table):
        return f"COPY {table} (a) FROM stdin;\n1\n\\.\n"

    def check(table, rows, frozen):
        pages = f"SELECT count(*) FROM pg_visibility_map('{table}') WHERE all_frozen"
        return (
            f"DO $$ BEGIN ASSERT (SELECT count(*) FROM {table}) = {rows}, 'rows of {table}'; "
            f"ASSERT ({pages}) = {frozen}, 'frozen pages of {table}'; END $$;\n"
        )

    plain = ["fresh", '"Begun"', "used", "undone", "watched", "granted"]
    script = [
        "CREATE EXTENSION pg_visibility;\n",
        *(f"CREATE TABLE {table} (a int);\n" for table in plain),
        "CREATE TABLE heir () INHERITS (fresh); INSERT INTO heir VALUES (2);\n",
        copy("public.fresh"), check("fresh", 2, 1),
        "BEGIN;\n", copy('"Begun"'), "COMMIT;\n", check('"Begun"', 1, 1),
        "BEGIN;\n", copy("undone"), "ROLLBACK;\n", check("undone", 0, 0),
        "INSERT INTO used VALUES (2);\n", copy("used"), copy("used"), check("used", 3, 0),
        "CREATE TABLE parent (a int PRIMARY KEY); CREATE TABLE child (a int REFERENCES parent);\n",
        copy("parent"), copy("child"), check("parent", 1, 0), check("child", 1, 0),
        "CREATE TABLE whole (a int) PARTITION BY LIST (a);\n",
        "CREATE TABLE part PARTITION OF whole DEFAULT;\n", copy("whole"), check("part", 1, 0),
        "CREATE ROLE clerk; GRANT INSERT ON granted TO clerk; SET ROLE clerk;\n",
        copy("granted"), "RESET ROLE;\n", check("granted", 1, 0),
        "DECLARE held CURSOR WITH HOLD FOR SELECT 1;\n", copy("watched"), check("watched", 1, 0),
    ]  # fmt: skip
    (tmp_path / "pg.sql").write_text("".join(script))
    dataset, _ = loaded(lab, tmp_path / "pg.sql", tmp_path)
    assert dataset.notes == [] and dataset.table_bytes["fresh"] > 0


def test_exec_loads_a_dump_once_and_counts_only_the_commands_reads(tmp_path):
    # As PowerShell saves it, and then packed. The comment makes it new to the cache.
    text = (DUMPS / "pg_dump-12.sql").read_text() + f"-- {tmp_path} {os.getpid()}\n"
    saved = codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le")
    (dump := tmp_path / "my shop.sql.gz").write_bytes(gzip.compress(saved))
    command = ["exec", "--engine", "postgres", "--set", f"dump={dump}", "--json", "--", "sh", "-c"]
    first = bufferlab(*command, "db start; psql -Atc 'SELECT MAX(name) FROM customers'")
    assert "dataset-own: built" in first.stderr and "Zoë ☕" in json.loads(first.stdout)["stdout"]
    assert 1 <= json.loads(first.stdout)["counters"]["db_physical_reads"] <= 5
    second = bufferlab(*command, "pgbench --version")
    assert "dataset" not in second.stderr and "pgbench (PostgreSQL) 15" in second.stdout
    assert "db_physical_reads" not in json.loads(second.stdout)["counters"]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("pg.sql", "CREATE TABLE t (a int);\n\nSELECT nope FROM t;\n", "line 3: error 42703.*nope"),
        ("my.sql", "CREATE TABLE t (a int);\n\nSELECT nope FROM t;\n", "line 3: error 1054.*nope"),
        ("pg.sql", (DUMPS / "pg_dump-12.sql").read_text()[:-400], "ends before the dump does"),
        ("my.sql", "SELECT 1;\n", "it made no table"),
        ("pg.sql", "CREATE TABLE t (a int);\nCOPY t FROM stdin;\nx\n\\.\n", "line 4: error 22P02"),
        ("pg.sql", "SELECT 1;\nCOPY t FROM stdin;\n1\n\\.\n", "line 2: error 42P01"),
    ],
    ids=["postgres", "mariadb", "cut short", "no table", "bad row", "rows of no table"],
)
def test_any_other_error_stops_the_load(lab, tmp_path, name, text, said):
    (tmp_path / name).write_text(text)
    with pytest.raises(BadInput, match=said):
        loaded(lab, tmp_path / name, tmp_path)


def test_a_dump_reaches_neither_the_users_files_nor_the_network(lab, tmp_path):
    (mine := tmp_path / "mine").write_text("mine")
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / "pg.sql").write_text(
            "CREATE TABLE t (a int);\n"
            f"\\! echo lost >{mine}; psql -h 127.0.0.1 -p {server.getsockname()[1]} 2>/dev/null\n"
            f"\\! cat {mine} 2>/dev/null || psql -qc 'CREATE TABLE unseen ()'\n"
        )
        dataset, _ = loaded(lab, tmp_path / "pg.sql", tmp_path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert mine.read_text() == "mine" and set(dataset.table_bytes) == {"t", "unseen"}
