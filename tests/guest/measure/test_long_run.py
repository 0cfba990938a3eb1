"""Whole cycles, and the state in which a window finds a user's data."""

import pytest

from bufferlab.measure.filling import load_pieces
from bufferlab.measure.prepared import prepared
from bufferlab.measure.repetition import measure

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
    return record["results"] | {"timeline": record["timeline"]}, dataset.table_bytes["t"]


def test_postgres_cycles_run_from_checkpoint_to_checkpoint_and_it_vacuums(lab, tmp_path):
    options = {"checkpoint_timeout": "30s", "autovacuum_naptime": 5}
    options |= {"autovacuum_vacuum_scale_factor": 0, "autovacuum_vacuum_threshold": 50}
    event = {**UPDATE, "sql": "UPDATE t SET id = -id"}
    found, _ = run(lab, tmp_path, "postgres", event, checkpoint_cycles=2, rate=20, options=options)
    timeline = found["timeline"]
    assert found["whole_cycles"] == 2 and found["seconds"] == pytest.approx(60, abs=2)
    assert found["cycle_transactions"] == pytest.approx(30 * found["sustained_tps"], rel=0.05)
    assert len(timeline) == pytest.approx(60, abs=2) and timeline[1]["checkpoint"]
    assert 0 < sum(row["vacuum"] for row in timeline) == found["vacuum_seconds"] < 60
    for column in ("transactions", "data_writes", "log_write_bytes"):
        assert sum(row[column] for row in timeline) == found[column]
    assert found["capacity_tps"] > 20 and found["limited_by"]


def test_a_short_window_has_no_sustained_figure_and_shows_what_it_put_off(lab, tmp_path):
    found, _ = run(lab, tmp_path, "postgres", UPDATE, transactions=200)
    assert (found["whole_cycles"], found["sustained_tps"]) == (0, None)
    assert found["flush_bytes"] > 200 * 8192 and found["flush_seconds"] > 0


def test_innodbs_cycle_is_once_round_its_log(lab, tmp_path):
    event = {**UPDATE, "sql": "UPDATE t SET body = REPEAT(MD5(body), 50)"}
    values = {"io": "direct", "log_file": "4M", "disk_speed": "gp3", "checkpoint_cycles": 1}
    found, _ = run(lab, tmp_path, "mariadb", event, **values)
    cycle_bytes = found["cycle_transactions"] * found["sustained_log_bytes"]
    assert found["whole_cycles"] == 1 and cycle_bytes == pytest.approx(4 << 20, rel=0.01)
    assert found["sustained_page_writes"] > 0.3 and found["checkpoint_seconds"] > 0


@pytest.mark.parametrize("engine", ROWS)
def test_hot_rows_that_lie_scattered_are_cached_when_the_window_starts(lab, tmp_path, engine):
    """They are on 400 pages, all over a table of three or four times the cache."""
    event = {"sql": "SELECT edits FROM t", "key": "sysbench.rand.uniform(1, 400) * 50"}
    # By default InnoDB would try to keep more pages free than so small a cache has.
    options = {"innodb_lru_scan_depth": 100} if engine == "mariadb" else {}
    found, _ = run(lab, tmp_path, engine, event, cache="12M", options=options)
    assert found["db_physical_reads"] < 0.03 * found["transactions"]
    assert found["sustained_tps"] == found["tps"]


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
