"""What the lab reads from real logs, and makes of them. `make bench BENCH=cycles` has the rest."""

import math

import pytest

from bufferlab.lab.lab import Lab
from bufferlab.measure.filling import load_pieces
from bufferlab.measure.prepared import prepared
from bufferlab.measure.repetition import measure
from bufferlab.model.profile import load_profile

ROWS = {
    "mariadb": "(SELECT seq AS n FROM seq_1_to_20000) x",
    "postgres": "generate_series(1, 20000) n",
}
TABLE = """CREATE TABLE t (id INT PRIMARY KEY, edits INT, body VARCHAR(1600)){with_};
INSERT INTO t SELECT n, 0, REPEAT(MD5(CONCAT(n)), 50) FROM {rows};
"""
SCRIPT = """function thread_init() db = sysbench.sql.driver():connect() end
function event() db:query("{sql} WHERE id = " .. {key}) end
"""
UPDATE = {"sql": "UPDATE t SET edits = edits + 1", "key": "sysbench.rand.uniform(1, 20000)"}


def run(lab, folder, engine, event, **values):
    room = " WITH (fillfactor = 70)" if engine == "postgres" else ""
    (folder / "t.sql").write_text(TABLE.format(rows=ROWS[engine], with_=room))
    (folder / "t.lua").write_text(SCRIPT.format(**event))
    files = {"dump": str(folder / "t.sql"), "script": str(folder / "t.lua")}
    fixed = {"engine": engine, "workload": "sysbench", "clients": 4, "cache": "96M", **files}
    settings = lab.settings(fixed | values)
    dataset = lab.dataset(settings)
    record = measure(lab.image(settings), dataset, settings, seed=1, repetition=1)
    displaced = {"displaced": record["long_run"]["displaced"]["data_reads"]}
    return record["results"] | displaced, dataset.table_bytes["t"]


def test_postgres_writes_and_logs_each_page_once_a_cycle_whatever_the_window(lab, tmp_path):
    short, size = run(lab, tmp_path, "postgres", UPDATE, transactions=200)
    cycle, pages = short["cycle_transactions"], size / 8192
    assert cycle == pytest.approx(300 * short["sustained_tps"], rel=0.001)
    assert short["sustained_page_writes"] == pytest.approx(pages / cycle, rel=0.2)
    assert short["sustained_log_bytes"] < short["log_write_bytes"] / short["transactions"] / 3
    long, _ = run(lab, tmp_path, "postgres", UPDATE, transactions=3200)
    assert long["sustained_tps"] == pytest.approx(short["sustained_tps"], rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("mglru", ["y", "n"])
def test_under_mglru_a_long_run_is_charged_for_the_data_that_its_log_displaces(tmp_path, mglru):
    values = {"ram": "192M", "cache": "8M", "sysfs": {"kernel.mm.lru_gen.enabled": mglru}}
    modern = Lab(load_profile("modern"))
    found, _ = run(modern, tmp_path, "postgres", UPDATE, transactions=500, **values)
    assert found["db_physical_reads"] > 300
    if mglru == "y":
        assert found["data_reads"] < 25
        # The table is about as large as the room beside it, so a page of log displaces about one.
        assert 0.3 < found["displaced"] / (found["sustained_log_bytes"] / 8192) < 3
    else:
        assert found["displaced"] == 0


def test_innodbs_cycle_is_once_round_its_log(lab, tmp_path):
    options = {"innodb_adaptive_flushing": "off"}
    found, size = run(
        lab, tmp_path, "mariadb", UPDATE, io="direct", log_file="32M", options=options
    )
    cycle, pages = found["cycle_transactions"], size / 16384
    assert cycle * found["sustained_log_bytes"] == pytest.approx(32 << 20, rel=0.01)
    assert 100 < found["sustained_log_bytes"] < 500
    # Each page is written when its first change is 0.7 cycles old. Undo pages come on top.
    assert 0.8 < found["sustained_page_writes"] / (pages / (0.7 * cycle)) < 1.6


@pytest.mark.parametrize("engine", ROWS)
def test_hot_rows_that_lie_scattered_are_cached_when_the_window_starts(lab, tmp_path, engine):
    """They are on 400 pages, all over a table of three or four times the cache."""
    event = {"sql": "SELECT edits FROM t", "key": "sysbench.rand.uniform(1, 400) * 50"}
    found, _ = run(lab, tmp_path, engine, event, cache="12M")
    assert found["db_physical_reads"] < 0.03 * found["transactions"]
    assert math.isclose(found["sustained_tps"], found["tps"], rel_tol=0.25)


def test_an_index_that_a_dump_builds_last_has_room_for_new_rows(lab, tmp_path):
    """Full to the brim, each of its 230 pages would be split by its first new row."""
    (tmp_path / "t.sql").write_text(
        "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, k INT);\n"
        "INSERT INTO t SELECT seq, seq FROM seq_1_to_270000;\nCREATE INDEX by_k ON t (k);\n"
    )
    splits = "SHOW GLOBAL STATUS LIKE 'Innodb_pages_created'"
    add = "INSERT INTO t (k) SELECT seq * 270 FROM seq_1_to_1000"
    settings = lab.settings({"dump": str(tmp_path / "t.sql"), "cache": "32M"})
    with prepared(lab.image(settings), lab.dataset(settings), settings) as database:
        database.start()
        before, after = database.query(splits), database.query(f"{add}; {splits}")
    assert 0 < int(after[0][1]) - int(before[0][1]) < 20


@pytest.mark.parametrize("hottest_first", [True, False])
def test_innodbs_hottest_pieces_are_the_young_part_of_its_list(lab, tmp_path, hottest_first):
    """Left to itself, it would put 40% of each batch in the old part, which has 800 pages."""
    (tmp_path / "t.sql").write_text(TABLE.format(rows=ROWS["mariadb"], with_=""))
    options = {"innodb_old_blocks_pct": 40}
    settings = lab.settings({"dump": str(tmp_path / "t.sql"), "cache": "64M", "options": options})
    places = (
        "SELECT SUM(space = 0 AND page_number DIV 64 BETWEEN 10 AND 19 AND lru_position < 800), "
        "@@innodb_old_blocks_pct FROM information_schema.INNODB_BUFFER_PAGE_LRU"
    )
    with prepared(lab.image(settings), lab.dataset(settings), settings) as database:
        database.start()
        for first, last in ((10, 19), (20, 39))[:: 1 if hottest_first else -1]:
            load_pieces(database, [(0, n) for n in range(first, last + 1)], hottest_first)
        ((in_the_old_part, percent),) = database.query(places)
    assert int(in_the_old_part) < 0.1 * 640 and percent == "40"


def test_postgres_tables_that_are_updated_have_room_for_it(lab, tmp_path):
    """Straight after a load, each page's first update would move its row and write every index."""
    (tmp_path / "t.sql").write_text("""
        CREATE TABLE "Named" (id INT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n INT, pad TEXT);
        CREATE TABLE parted (id INT PRIMARY KEY, n INT, pad TEXT) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF parted DEFAULT;
        CREATE TABLE called (LIKE "Named" INCLUDING ALL);
        CREATE TABLE growing (LIKE "Named" INCLUDING ALL);
        INSERT INTO "Named" (n, pad) SELECT 0, repeat('x', 200) FROM generate_series(1, 34000);
        INSERT INTO parted TABLE "Named";
        INSERT INTO called OVERRIDING SYSTEM VALUE TABLE "Named";
        INSERT INTO growing OVERRIDING SYSTEM VALUE TABLE "Named";
        CREATE FUNCTION add(INT) RETURNS VOID LANGUAGE sql
            AS 'UPDATE public.called SET n = n + 1 WHERE id = $1';
        CREATE FUNCTION grow() RETURNS VOID LANGUAGE sql
            AS 'UPDATE growing SET n = 1; INSERT INTO growing (n) VALUES (0)';
        CREATE FUNCTION count_it() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN NEW.n = NEW.n + 1; RETURN NEW; END';
        CREATE TRIGGER counting BEFORE UPDATE ON "Named" FOR EACH ROW EXECUTE FUNCTION count_it();
    """)
    script = 'UPDATE "Named" SET n = 1 WHERE id = 0; update PARTED set n = 1 WHERE id = 0;'
    (tmp_path / "s.sql").write_text(script)
    files = {"dump": str(tmp_path / "t.sql"), "script": str(tmp_path / "s.sql")}
    settings = lab.settings({"engine": "postgres", "workload": "pgbench", **files})
    # Says how many rows an update moves to another page, of one row on each of the 1,000 pages.
    moved = (
        "WITH was AS (SELECT id, ctid AS place FROM {0} WHERE (ctid::text::point)[1] = 7), "
        "now AS (UPDATE {0} t SET n = 1 FROM was WHERE t.id = was.id RETURNING place, t.ctid) "
        "SELECT COUNT(*) FROM now WHERE (place::text::point)[0] <> (ctid::text::point)[0]"
    ).format
    with prepared(lab.image(settings), lab.dataset(settings), settings) as database:
        database.start()
        assert database.query('SELECT COUNT(*), SUM(n) FROM "Named"') == [["34000", "0"]]
        *with_room, full = (
            int(database.query(moved(table))[0][0])
            for table in ('"Named"', "part", "called", "growing")
        )
    assert max(with_room) == 0 and full == 1000


@pytest.mark.slow
def test_the_splits_after_a_load_are_not_charged_to_a_long_run(lab):
    settings = lab.settings({"dataset": "small", "cache": "32M", "transactions": 920})
    record = measure(lab.image(settings), lab.dataset(settings), settings, seed=1, repetition=1)
    by_the_window = record["long_run"]["window"]["cycle_transactions"]
    assert record["results"]["cycle_transactions"] == pytest.approx(by_the_window, rel=0.25)
