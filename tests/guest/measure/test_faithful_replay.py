"""A log does the same work in the guest as it did on its server."""

import pytest
from written_logs import bound, pg_dump, sent

from bufferlab.lab.lab import Lab
from bufferlab.measure.prepared import prepared
from bufferlab.measure.repetition import measure
from bufferlab.model.profile import load_profile

DUMP = """
CREATE ROLE east LOGIN; ALTER ROLE east SET search_path = east;
CREATE SCHEMA east AUTHORIZATION east;
CREATE TABLE east.own AS SELECT 1 AS n; ALTER TABLE east.own OWNER TO east;
CREATE TABLE carts (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, note text);
INSERT INTO carts (note) SELECT 'old' FROM generate_series(1, 500);
CREATE TABLE picks (cart bigint REFERENCES carts);
CREATE TABLE tasks (id serial PRIMARY KEY, state int);
SELECT setval('tasks_id_seq', 2);
CREATE TABLE secrets AS SELECT generate_series(1, 9) AS n;
ALTER TABLE secrets ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON secrets TO guest USING (n < 3);
"""
# Fails unless the condition holds.
CHECK = "SELECT 1 / ({})::int".format


@pytest.fixture(scope="module")
def modern():
    return Lab(load_profile("modern"))


@pytest.fixture
def replayed(modern, tmp_path):
    def run(lines, count, **more):
        (dump := tmp_path / "dump.sql").write_text(DUMP)
        (log := tmp_path / "server.log").write_text("".join(lines))
        values = {"engine": "postgres", "dump": str(dump), "workload": "replay", "script": str(log)}
        values |= {"cache": "16M", "ram": "512M", "clients": 3, "transactions": count}
        settings = modern.settings(values | {"warmup_seconds": 0, "allow_failures": "100%"} | more)
        materials = modern.image(settings), modern.dataset(settings), settings
        return measure(*materials, seed=1, repetition=1)

    return run


def test_a_session_finds_what_another_had_committed_with_the_sequence_of_the_snapshot(replayed):
    lines = [pg_dump(99)]
    for key in range(1, 31):
        lines += [sent(1, "INSERT INTO tasks (state) SELECT 0 FROM pg_sleep(0.002)")]
        lines += [sent(2 + key % 7, f"UPDATE tasks SET state = 1 WHERE id = {key}")]
        if key == 2:
            lines += [sent(99, "SELECT last_value, is_called FROM public.tasks_id_seq")]
    kept, free = (replayed(lines, 60, order=x)["results"] for x in ("commits", "sessions"))
    assert (kept["row_writes"], kept["empty_writes"], kept["db_changed_rows"]) == (30, 0, 60)
    assert free["empty_writes"] > 10 and kept["limited_by"] == "order"


def test_overlapping_sessions_still_overlap_and_get_their_own_keys(replayed):
    lines = []
    for key in range(501, 541, 2):
        lines += [sent(1, "BEGIN"), sent(2, "BEGIN")]
        lines += [
            bound(n, "INSERT INTO carts (note) VALUES ($1) RETURNING id", "x") for n in (1, 2)
        ]
        lines += [sent(n, "SELECT pg_sleep(0.05)") for n in (1, 2)]
        lines += [bound(n, "INSERT INTO picks VALUES ($1)", key + 2 - n) for n in (1, 2)]
        lines += [sent(1, "COMMIT"), sent(2, "COMMIT")]
    results = replayed(lines, 40)["results"]
    assert results["failed_transactions"] == 0 and 1 < results["seconds"] < 1.5


def test_sessions_have_their_roles_and_values_their_types(replayed):
    seen = "SELECT count(*) = 2 FROM secrets"
    prepared_once = CHECK("SELECT count(*) = 1 FROM pg_prepared_statements")
    lines = [sent(1, "SELECT n FROM own", role="east"), sent(2, CHECK(seen), role="guest")]
    lines += [sent(3, "SET ROLE guest"), sent(3, CHECK(seen)), sent(3, "SET ROLE unheard_of")]
    lines += [bound(4, CHECK("$1 + $2 = 5"), 2, 3, name="s1")] * 2 + [sent(4, prepared_once)]
    lines += [sent(4, "DISCARD ALL"), bound(4, CHECK("$1 + $2 = 5"), 1, 4, name="s1")]
    record = replayed(lines, 10)
    assert record["errors"] == [] and record["results"]["transactions"] == 10
    assert "does not name the roles app" in " ".join(record["traffic"])


def test_the_logs_own_pace_keeps_a_burst_and_a_pause(replayed):
    lines = [sent(n % 2, "SELECT 1", at=n / 1000 + (3 if n >= 40 else 0)) for n in range(50)]
    record = replayed(lines, 50, rate="logged")
    assert [row["transactions"] for row in record["timeline"]] == [40, 0, 10]


def test_more_sessions_than_a_server_usually_takes(replayed):
    lines = [sent(n, "SELECT 1") for _ in range(2) for n in range(1, 131)]
    assert replayed(lines, 260)["results"]["transactions"] == 260


def test_a_list_of_settings_reaches_the_server(modern, tmp_path):
    (dump := tmp_path / "dump.sql").write_text(DUMP)
    (listed := tmp_path / "list").write_text("TimeZone|US/Eastern\ndata_checksums|on\n")
    values = {"engine": "postgres", "dump": str(dump), "config": str(listed), "clock": "host"}
    settings = modern.settings(values)
    with prepared(modern.image(settings), modern.dataset(settings), settings) as database:
        database.start()
        shown = [
            database.query(f"SHOW {x}") for x in ("timezone", "data_checksums", "random_page_cost")
        ]
    assert shown == [[["US/Eastern"]], [["on"]], [["4"]]]


def test_a_my_cnf_of_mysqls_reaches_mariadb_and_its_keys_are_kept(modern, tmp_path):
    (dump := tmp_path / "dump.sql").write_text(
        "-- Server version\t8.0.36\n"
        "CREATE TABLE `carts` (id INT AUTO_INCREMENT PRIMARY KEY, a INT) AUTO_INCREMENT = 501;\n"
        "CREATE TABLE picks (cart INT, FOREIGN KEY (cart) REFERENCES carts (id));\n"
    )
    (config := tmp_path / "my.cnf").write_text(
        "[mysqld]\nsql_mode=''\ndefault_time_zone='+09:00'\noptimizer_switch=index_merge=off\n"
    )
    holds = "@@log_bin AND @@time_zone = '+09:00' AND @@sql_mode = ''"
    said = [(3, f"DO IF({holds}, 1, (SELECT 1 UNION SELECT 2))")]
    for key in range(501, 521, 2):
        said += [(n, x) for x in ("BEGIN", "INSERT INTO carts (a) VALUES (0)") for n in (1, 2)]
        said += [(n, f"UPDATE carts SET a = 1 WHERE id = {key + 2 - n}") for n in (1, 2)]
        said += [(1, "COMMIT"), (2, "COMMIT")]
    (log := tmp_path / "log").write_text("".join(f"\t\t{n:6} Query\t{sql}\n" for n, sql in said))
    values = {"dump": str(dump), "config": str(config), "workload": "replay", "script": str(log)}
    settings = modern.settings(values | {"transactions": 21, "warmup_seconds": 0})
    record = measure(
        modern.image(settings), modern.dataset(settings), settings, seed=1, repetition=1
    )
    assert (record["errors"], record["results"]["empty_writes"]) == ([], 0)
    assert settings.io == "buffered" and record["results"]["row_writes"] == 20


@pytest.mark.parametrize(
    ("engine", "listing", "ours"),
    [
        ("postgres", "psql -c 'SHOW ALL'", {"work_mem": "7MB"}),
        ("mariadb", "mariadb --table -e 'SHOW GLOBAL VARIABLES'", {"sync_binlog": "7"}),
    ],
)
def test_a_servers_whole_list_starts_another_like_it(modern, tmp_path, engine, listing, ours):
    def started(values):
        settings = modern.settings({"engine": engine, "dataset": "tiny", "clock": "host"} | values)
        return prepared(modern.image(settings), modern.dataset(settings), settings)

    with started({"cache": "24M", "options": ours}) as database:
        database.start()
        (listed := tmp_path / "list").write_text(database.guest.run(listing))
    with started({"config": str(listed)}) as database:
        database.start()
        assert database.settings.cache == 24 << 20
        assert ours.items() <= set(database.settings.configured)


def test_workers_that_take_each_others_jobs_do_not_stall_the_replay(replayed):
    take = "SELECT id FROM carts ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED"
    lines = []
    for key in range(1, 11, 2):
        lines += [sent(n, x) for x in ("BEGIN", take, "SELECT pg_sleep(0.01)") for n in (1, 2)]
        other = key if key % 4 == 1 else key + 1
        lines += [sent(1, f"DELETE FROM carts WHERE id = {other}")]
        lines += [sent(2, f"DELETE FROM carts WHERE id = {2 * key + 1 - other}")]
        lines += [sent(1, "COMMIT"), sent(2, "COMMIT")]
    results = replayed(lines, 10)["results"]
    assert results["retries"] and not results["failed_transactions"] and results["seconds"] < 1
