"""Dumps, scripts and captures, as far as they are read before any boot."""

import gzip
import pickle
import re
import shutil
import tracemalloc
from collections import deque
from contextlib import nullcontext

import pytest
from helpers import CHECKOUT
from xopen import xopen

from bufferlab.advice.question import cache_sizes, script_seen_from, seen_from
from bufferlab.advice.scripts import workload_values
from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import GIB, MIB
from bufferlab.engines.mariadb.dump import MariaDBDump
from bufferlab.engines.mariadb.work import InnoDBWork
from bufferlab.engines.postgres.dump import PostgresDump
from bufferlab.engines.postgres.work import PostgresWork
from bufferlab.inputs.dump import examine, opened
from bufferlab.inputs.own_files import path_of
from bufferlab.lab.checking import load_experiment
from bufferlab.measure.filling import hottest_first
from bufferlab.model.experiment import Experiment
from bufferlab.model.profile import load_profile
from bufferlab.replay.plain_sql import read_capture

DUMPS = CHECKOUT / "tests/data/dumps"
EXAMPLES = CHECKOUT / "experiments/examples"
PGBENCH = 'engine = "postgres"\nworkload = "pgbench"\n'


def plan(folder, fixed):
    folder.mkdir(exist_ok=True)
    shutil.copy(DUMPS / "pg_dump-12.sql", folder / "pg.sql")
    (folder / "few.sql").write_text("SELECT 1;\n" * 19)
    (folder / "server.log").write_text("09:30 [7] LOG:  statement: SELECT 1\n")
    (folder / "odd.toml").write_text("read_overhead_ms\xa0= 1")
    (folder / "mine.toml").write_text(f"[fixed]\n{fixed}")
    return load_experiment(folder / "mine.toml", load_profile())


@pytest.mark.parametrize("path", sorted([*DUMPS.glob("*-*"), *EXAMPLES.glob("shop-*")]), ids=str)
def test_a_dump_tells_its_engine(path):
    is_postgres = "pg_" in path.name or "postgres" in path.name
    assert examine(path).engine == ("postgres" if is_postgres else "mariadb")


@pytest.mark.parametrize(
    "comment", ["-- from AUTO_INCREMENT", "SELECT 1; # no generate_series()", "/*\nUSE x;\n*/"]
)
def test_a_comment_does_not_tell_the_engine(tmp_path, comment):
    (tmp_path / "a.sql").write_text(f"{comment}\nCREATE TABLE t (a int);\n")
    assert examine(tmp_path / "a.sql").engine == ""


def filtered(reader, text):
    return b"".join(reader().filtered(text.encode().splitlines(keepends=True))).decode()


@pytest.mark.parametrize(
    ("reader", "text"),
    [
        (PostgresDump, "COPY t (a)\n FROM stdin;\nit's\nCreate database owner x\n\\c y\n\\.\n"),
        (PostgresDump, "INSERT INTO t VALUES ('a\\', 'b\ncreate database x owner y\n\\c z\n');\n"),
        (PostgresDump, "SELECT E'\\'\nCOPY t FROM stdin;\n', $a$'\n\\c z\n$a$; -- it's\n"),
        (PostgresDump, "\\echo it's\n/* it's\n\\c z\n*/ SELECT 'COPY t FROM stdin;';\n"),
        (MariaDBDump, "INSERT INTO t VALUES ('it\\'s\nuse shop;\n'); # it's\n"),
        (MariaDBDump, "  update t set a = 'COLLATE utf8mb4_0900_ai_ci';\n"),
    ],
)
def test_the_filter_leaves_rows_alone_and_still_sees_what_follows(reader, text):
    enter = "\\c shop\n" if reader is PostgresDump else "USE shop;\n"
    assert filtered(reader, text + enter) == text + filtered(reader, enter) != text + enter


def test_the_filter_follows_an_escape_that_a_long_line_is_cut_in():
    parts = [b"INSERT INTO t VALUES ('a\\", b"'b');\n", b"USE shop;\n"]
    assert b"CREATE DATABASE" in list(MariaDBDump().filtered(parts))[-1]


def test_only_the_database_loses_its_owner():
    text = "CREATE DATABASE shop OWNER x; CREATE TABLE t (owner text);\n"
    assert filtered(PostgresDump, text) == text.replace("OWNER x", "")


@pytest.mark.parametrize(
    "enter", ['\\c "Shop"', " \\connect Shop postgres", " USE Shop", "use Shop ;"]
)
def test_a_database_that_is_entered_is_made_on_the_same_line(enter):
    changed = filtered(PostgresDump if "\\" in enter else MariaDBDump, f"{enter}\r\n")
    assert re.fullmatch(r".*CREATE DATABASE .*Shop.*Shop.*\r\n", changed)


@pytest.mark.parametrize(
    ("actions", "is_harmless"),
    [("DROP CONSTRAINT k", True), ("ADD PRIMARY KEY (a), ALTER b DROP NOT NULL", False)],
)
def test_only_a_drop_may_fail_on_a_missing_table(actions, is_harmless):
    said = 'psql:a:1: ERROR:  relation "t" does not exist\npsql:a:1: STATEMENT:  ALTER TABLE t '
    assert bool(next(PostgresDump().complaints(f"{said}{actions};\n")).skipped) == is_harmless


@pytest.mark.parametrize("name", ["pgbench", "sysbench", "replay"])
def test_each_workload_has_an_example(name):
    cells = load_experiment(EXAMPLES / f"{name}.toml", load_profile()).cells
    assert {cell.settings.workload for cell in cells} == {name}


@pytest.mark.parametrize(
    ("fixed", "said"),
    [
        ('dump = "pg.sql"\nworkload = "sysbench"', "is a dump for postgres, not mariadb; set eng"),
        ('dump = "pg.sql"\nengine = "postgres"', "the lab's workload needs the lab's tables"),
        (PGBENCH + 'dump = "gone.sql"', "gone.sql: no such file"),
        (PGBENCH + 'dump = "~shop.sql"', "/~shop.sql: no such file"),
        (PGBENCH + 'dump = "."', "is a folder"),
        (PGBENCH + 'dump = "pg.sql"\ndataset = "tiny"', "dump takes its place"),
        (PGBENCH + 'dump = "pg.sql"\nscale = 2', "a built-in script counts the dump's rows"),
        ('engine = "postgres"\nworkload = "sysbench"\ndump = "pg.sql"\nscale = 2', "only for pgb"),
        ('date = "10/03/2026"', "is not like 2026-03-10"),
        ("date = 2040-01-01", "not in the years 1980 to 2037"),
        (PGBENCH + 'script = "tpcb"', "built-in ones are tpcb-like"),
        (PGBENCH + 'keys = "skewed"', 'is for workload = "lab" or "sysbench"'),
        (PGBENCH + "contents.a = 1", "the lab fills this in"),
        ('workload = "pgbench"', "pgbench cannot drive mariadb"),
        ('workload = "sysbench"\ntables = "myisam"', "needs InnoDB"),
        (PGBENCH + 'script = "server.log"', 'is a stderr log; set workload = "replay"'),
        ('workload = "replay"\nscript = "server.log"', "of postgres, not mariadb"),
        ('after_load = "few.sql"', "run the SQL in `prepare`"),
        ('rate = "1,000"', "not a number of transactions a second"),
        ('hotspots = true\nclock = "host"', "counts instructions"),
        ('engine_variant = "mine"', "unknown variant of mariadb"),
        ('disk_speed = "odd.toml"', "no-break space"),
        ("sysfs = " + "[" * 150 + "]" * 150, "deeper than the limit of 100"),
        ("sysfs = " + "[" * 5000 + "]" * 5000, "deeper than the limit of 100"),
        ('workload = "replay"', "replay takes one file"),
        ('workload = "replay"\nscript = "few.sql"\ntransactions = 10', "it has 19 .* need 20"),
        ('files = ["few.sql", "./few.sql"]', "two would land in one folder as few.sql"),
    ],
    ids=lambda text: text[:60],
)
def test_what_cannot_run_is_refused_by_name(tmp_path, fixed, said):
    with pytest.raises(BadInput, match=said):
        plan(tmp_path, fixed)


@pytest.mark.parametrize(
    ("script", "more", "is_refused"),
    [
        ("\\set id random(1, 100 * :scale)\nSELECT :id;", "", True),
        ("\\set scale 2 * :scale\nSELECT 1;", "", True),
        ("SELECT :scale;", "scale = 50", False),
        ("SELECT :scale;", "environment.scale = 50", False),
        ("\\set scale 50\nSELECT :scale;", "", False),
        ("SELECT 1::scale, :scaled; -- not :scale", "", False),
    ],
)
def test_beside_a_dump_no_script_gets_a_scale_of_1_unasked(tmp_path, script, more, is_refused):
    (tmp_path / "look.sql").write_text(script)
    with pytest.raises(BadInput, match="uses :scale") if is_refused else nullcontext():
        plan(tmp_path, f'{PGBENCH}dump = "pg.sql"\nscript = "look.sql"\n{more}')


def test_a_dump_too_large_for_the_disk_is_refused_unread(tmp_path):
    with (tmp_path / "vast.sql").open("wb") as file:
        file.truncate(500 * GIB)
    with pytest.raises(BadInput, match="larger than 20G"):
        plan(tmp_path, PGBENCH + 'dump = "vast.sql"')


def test_a_run_is_known_by_its_files_contents_and_opens_without_them(tmp_path):
    fixed = PGBENCH + 'dump = "pg.sql"\nscript = ["few.sql@2", "../other.sql"]'
    (tmp_path / "other.sql").write_text("SELECT 1;")
    first, moved = plan(tmp_path / "a", fixed), plan(tmp_path / "b", fixed)
    assert path_of(pickle.loads(pickle.dumps(first.cells[0].settings)), "pg.sql").is_file()
    (tmp_path / "other.sql").write_text("SELECT 22;")
    assert first.identity == moved.identity != plan(tmp_path / "c", fixed).identity
    with pytest.raises(BadInput, match="has changed since the run began"):
        path_of(first.cells[0].settings, "../other.sql")
    shutil.rmtree(tmp_path)
    assert Experiment.from_stored(first.stored()).identity == first.identity


@pytest.mark.parametrize("reader", [PostgresDump, MariaDBDump])
def test_memory_does_not_grow_with_a_dump_or_its_longest_line(tmp_path, reader):
    with gzip.open(tmp_path / "dump.gz", "wb", 1) as file:
        file.writelines([b"INSERT INTO t VALUES ", *[b"(1)," * (MIB // 4)] * 64, b"(1);\n"])
    tracemalloc.start()
    with opened(tmp_path / "dump.gz") as (lines, _):
        deque(reader().filtered(lines), 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert MIB < peak < 16 * MIB


@pytest.mark.parametrize(
    ("escapes", "text", "transactions"),
    [
        (False, r"SELECT 'a\'; SELECT E'\';', $x$;$x$",
         [(r"SELECT 'a\'",), (r"SELECT E'\';', $x$;$x$",)]),
        (True, r"SELECT 'a\';', `;` # ;" + "\n;;", [(r"SELECT 'a\';', `;` # ;",)]),
        (False, "\ufeff-- it's\r\n/* a */ begin; x; ROLLBACK TO a; end; COMMIT; -- ;",
         [("begin", "x", "ROLLBACK TO a", "end")]),
    ],
)  # fmt: skip
def test_a_capture_is_cut_only_at_the_ends_of_statements(tmp_path, escapes, text, transactions):
    (tmp_path / "log.sql").write_bytes(text.encode())
    assert read_capture(tmp_path / "log.sql", escapes) == transactions


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("x;\nBEGIN; y;", "line 2: a BEGIN with no COMMIT"),
        ("BEGIN;\nBEGIN;", "line 2: a BEGIN inside"),
        ("x;\n\ny 'z;", "line 3: a ' that never ends"),
        ("\\set a 1", "line 1: a backslash command"),
        ("x;\nSET @@session.autocommit=0; y; COMMIT;", "line 2: a transaction that starts with no"),
        ("BEGIN; x;\ncommit and chain; y; COMMIT;", "line 2: a transaction that starts with no"),
    ],
)
def test_a_capture_that_is_not_whole_is_named_with_its_line(tmp_path, text, said):
    (tmp_path / "log.sql").write_text(text)
    with pytest.raises(BadInput, match=said):
        read_capture(tmp_path / "log.sql", False)


def test_advise_tells_the_workload_from_the_script():
    def told(name, engine="postgres", work=PostgresWork):
        return workload_values([name], engine, work())

    assert told(f"{EXAMPLES}/buy.sql@3") == told("select-only") == {"workload": "pgbench"}
    assert told(f"{EXAMPLES}/buy.lua") == told("oltp_read_only") == {"workload": "sysbench"}
    assert told(f"{EXAMPLES}/captured.sql") == {"workload": "replay"}
    with pytest.raises(BadInput, match="needs PostgreSQL"):
        told(f"{EXAMPLES}/buy.sql", "mariadb", InnoDBWork)


def test_advise_looks_at_every_script_and_only_a_script_has_a_weight(tmp_path):
    (empty := tmp_path / "a@2024").write_text("-- to do")
    with pytest.raises(BadInput, match="has no statement"):
        workload_values([f"{empty}@1"], "postgres", PostgresWork())
    with pytest.raises(BadInput, match=r"buy\.lua for sysbench"):
        workload_values(["select-only", f"{EXAMPLES}/buy.lua"], "postgres", PostgresWork())
    assert seen_from(tmp_path / "out", str(empty)) == "../a@2024"
    assert script_seen_from(tmp_path / "out", f"{empty}@3") == "../a@2024@3"


@pytest.mark.parametrize(
    ("ram", "data", "sizes"),
    [(1024, 600, [128, 256, 512, 768]), (1024, 1, [8, 16, 32, 64]),
     (8192, 9000, [256, 512, 1024, 2048])],
)  # fmt: skip
def test_the_sizes_stop_at_the_ram_the_data_or_the_machine(ram, data, sizes):
    assert cache_sizes(ram * MIB, data * MIB, 2 * GIB) == [size * MIB for size in sizes]


def test_a_sample_fills_the_hot_table_first_and_never_an_unread_one():
    touched = {(1, n): 20 for n in range(10)} | {(2, n): 1 for n in range(0, 500, 10)}
    stretches = [[(file, n) for n in range(size)] for file, size in enumerate((10, 500, 500), 1)]
    pieces = hottest_first(touched, stretches, "1 1")
    assert len(pieces) == 510 and {(1, n) for n in range(10)} <= set(pieces[:60])
    assert {number // 100 for file, number in pieces[:100] if file == 2} == set(range(5))


def test_a_cache_that_asks_for_two_uses_gets_more_of_the_hot_table():
    touched = {(1, n): 18 for n in range(20)} | {(2, n): 3 for n in range(150)}
    stretches = [[(1, n) for n in range(20)], [(2, n) for n in range(150)]]
    once, twice = (
        sum(file == 1 for file, _ in hottest_first(touched, stretches, "1 1", uses)[:40])
        for uses in (1, 2)
    )
    assert once < 18 <= twice


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zst"])
def test_a_compressed_dump_is_known_by_its_content_and_a_cut_one_is_named(tmp_path, kind):
    text = b"-- MySQL dump\n" + b"".join(b"INSERT INTO t VALUES (%d);\n" % n for n in range(9999))
    with xopen(packed := tmp_path / f"dump.{kind}", "wb", threads=0) as file:
        file.write(text)
    path = packed.rename(tmp_path / "misnamed.xz")
    with opened(path) as (lines, _):
        assert b"".join(lines) == text and examine(path).engine == "mariadb"
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(BadInput, match="is damaged"), opened(path) as (lines, _):
        list(lines)


def test_a_hot_index_does_not_heat_the_table_that_lies_around_it():
    index, table = ([(0, n) for n in range(100) if (n % 10 == 0) == hot] for hot in (True, False))
    assert sorted(hottest_first(dict.fromkeys(index, 30), [index, table], "1 1")) == index
