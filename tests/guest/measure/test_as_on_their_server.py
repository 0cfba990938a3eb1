"""A dump's rows give the answers that its own server would."""

from helpers import CHECKOUT, bufferlab

from bufferlab.measure.prepared import prepared

POSTGRES = """
CREATE TABLE visits (guest text, seen timestamptz);
INSERT INTO visits VALUES ('Åsa', '2024-05-06 07:08:00+02'), ('Zoe', '2024-04-01 12:00:00+02');
INSERT INTO visits VALUES ('bo', '2024-04-02 12:00:00+02');
ALTER TABLE visits ENABLE ROW LEVEL SECURITY;
"""
IN_ORDER = "SELECT string_agg(guest, ' ' ORDER BY guest) FROM visits"
LAST_HOUR = "SELECT guest FROM visits WHERE seen BETWEEN now() - interval '1 hour' AND now()"


def answers(lab, dump, *queries, **values):
    settings = lab.settings({"engine": "postgres", "dump": str(dump), "disk_speed": "ssd"} | values)
    with prepared(lab.image(settings), lab.dataset(settings), settings) as database:
        database.start()
        return [row[0] for query in queries for row in database.query(query)]


def test_a_plain_dump_gets_its_date_and_a_usual_locale(lab, tmp_path):
    (dump := tmp_path / "pg.sql").write_text(POSTGRES)
    folded = "SELECT upper(guest) FROM visits WHERE guest ILIKE 'å%'"
    assert answers(lab, dump, LAST_HOUR, folded, IN_ORDER) == ["Åsa", "ÅSA", "Åsa bo Zoe"]
    assert answers(lab, dump, LAST_HOUR, date="2024-04-02 10:30", disk_speed="host") == ["bo"]


def test_a_dump_gets_parallel_queries_and_english_text_search(lab, tmp_path):
    (dump := tmp_path / "pg.sql").write_text(POSTGRES)
    plan = "SET force_parallel_mode = on; EXPLAIN ANALYZE SELECT count(*) FROM visits"
    *lines, words = answers(lab, dump, plan, "SELECT to_tsvector('the guests')")
    assert "Workers Launched: 1" in lines and words == "'guest':2"


def test_a_database_sorts_by_its_own_locale(lab, tmp_path):
    swedish = "CREATE DATABASE inn WITH ENCODING = 'UTF8' LOCALE = 'sv_SE.UTF-8';\n\\connect inn"
    (dump := tmp_path / "pg.sql").write_text(swedish + POSTGRES)
    assert answers(lab, dump, IN_ORDER) == ["bo Zoe Åsa"]


def test_a_tools_dump_gets_the_date_that_it_states(lab):
    dump = CHECKOUT / "tests/data/dumps/mysqldump-8-create.sql"
    assert answers(lab, dump, "SELECT CURRENT_DATE", engine="mariadb") == ["2026-12-26"]
    settings = lab.settings(
        {"engine": "postgres", "dump": str(dump.with_name("pg_dump-17-custom.dump"))}
    )
    dataset = lab.dataset(settings)
    assert dataset.date.startswith("2026-12-26") and "the dump states" in dataset.notes[-1]


def test_a_run_takes_the_scale_and_says_what_it_did_not_measure(tmp_path):
    (tmp_path / "pg.sql").write_text(POSTGRES)
    (tmp_path / "look.sql").write_text("\\set ok 1 / (:scale / 70)\nSELECT * FROM visits;\n")
    (tmp_path / "mine.toml").write_text(
        'repetitions = 1\n[fixed]\nengine = "postgres"\ndump = "pg.sql"\nworkload = "pgbench"\n'
        'script = "look.sql"\nscale = 70\ncache = "16M"\ntransactions = 10\nwarmup_seconds = 0\n'
    )
    done = bufferlab("run", tmp_path / "mine.toml", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    for text in (done.stderr, (tmp_path / "out/report.html").read_text()):
        assert "Not measured: the row security policies of visits." in text
        assert "date, 2024-05-06 05:08:00 UTC" in text


def test_an_archive_keeps_its_databases_locale_and_settings(lab, tmp_path):
    made = "CREATE DATABASE inn TEMPLATE template0 LOCALE 'C';"
    made += "ALTER DATABASE inn SET work_mem = '9MB';"
    stats = "SELECT * FROM pg_catalog.pg_restore_relation_stats('version', '180000'::integer);"
    (dump := tmp_path / "pg.sql").write_text(f"{made}\n\\connect inn{POSTGRES}{stats}\n")
    settings = lab.settings({"engine": "postgres", "dump": str(dump), "clock": "host"})
    with prepared(lab.image(settings), lab.dataset(settings), settings) as database:
        database.start()
        packed = database.guest.run(
            "in-engine /usr/lib/postgresql/15/bin/pg_dump -h /tmp -U postgres -Fc inn "
            "| od -An -v -tx1"
        )
    (archive := tmp_path / "inn.dump").write_bytes(bytes.fromhex(packed))
    assert answers(lab, archive, "SHOW work_mem", IN_ORDER) == ["9MB", "Zoe bo Åsa"]
