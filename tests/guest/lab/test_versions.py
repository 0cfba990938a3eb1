"""Each version of each engine on the modern machine. CI has one older and one newer."""

import json

import pytest
from helpers import bufferlab

from bufferlab.base.errors import BadInput
from bufferlab.engines.mariadb import config as mariadb
from bufferlab.engines.mariadb.engine import MariaDB
from bufferlab.engines.postgres import config as postgres
from bufferlab.lab.lab import Lab
from bufferlab.measure.prepared import prepared
from bufferlab.measure.repetition import measure
from bufferlab.model.profile import load_profile

VERSIONS = ["10.11", "18", *(pytest.param(x, marks=pytest.mark.slow) for x in ("15", "17", "11.8"))]
DUMPS = {
    "postgres": "-- Dumped from database version {}.1\n{}"
    "CREATE TABLE t AS SELECT generate_series(1, 5000) AS id, 0 AS n;\n"
    "ALTER TABLE t ADD PRIMARY KEY (id);\n",
    "mariadb": "-- Server version\t{}.1-MariaDB\n{}"
    "CREATE TABLE t (id INT PRIMARY KEY, n INT) SELECT seq AS id, 0 AS n FROM seq_1_to_5000;\n",
}
LINES = {
    "postgres": "2026-03-10 09:30:00.000 UTC [{}] LOG:  statement: {}\n",
    "mariadb": "\t\t{:6} Query\t{}\n",
}


def server(folder, version, said, more=""):
    engine = "mariadb" if "." in version else "postgres"
    (dump := folder / "dump.sql").write_text(DUMPS[engine].format(version, more))
    (log := folder / "server.log").write_text("".join(LINES[engine].format(*x) for x in said))
    return {"engine": engine, "dump": str(dump), "workload": "replay", "script": str(log)}


def measured(values):
    lab = Lab(load_profile("modern"))
    settings = lab.settings({"cache": "16M", "ram": "512M", "transactions": 50} | values)
    return measure(lab.image(settings), lab.dataset(settings), settings, seed=1, repetition=1)


UPDATES = [(n % 3, f"UPDATE t SET n = n + 1 WHERE id = {n}") for n in range(1, 101)]


@pytest.mark.parametrize("version", VERSIONS)
def test_it_passes_verify(version, tmp_path):
    done = bufferlab(
        "verify", "--profile=modern", "--engine-version", version, "--out", tmp_path / "v"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f" {version}." in (tmp_path / "v").read_text()


@pytest.mark.parametrize("version", VERSIONS)
def test_its_dump_replays_on_it_and_it_has_every_variable_of_a_config(version, tmp_path):
    values = server(tmp_path, version, UPDATES)
    results = measured(values)["results"]
    assert (results["transactions"], results["db_changed_rows"]) == (50, 50)
    assert results["db_logical_reads"] >= 100 and results["db_log_bytes"] > 0
    lab = Lab(load_profile("modern"))
    settings = lab.settings(values | {"transactions": 50, "clock": "host"})
    with prepared(lab.image(settings), lab.dataset(settings), settings) as database:
        database.start()
        assert version in database.query("SELECT version()")[0][0]
        known = {row[0].lower() for row in database.query(database.engine.read_back_query)}
    applied = {"postgres": postgres, "mariadb": mariadb}[values["engine"]].APPLIED
    assert known >= {*applied, *database.engine.traits.variables}


def test_an_upgrade_names_what_newly_fails_and_the_default_behind_it(tmp_path):
    steps = "BEGIN", "SELECT n FROM t WHERE id = 1", "DO SLEEP(0.002)"
    steps += "UPDATE t SET n = n + 1 WHERE id = 1", "COMMIT"
    values = server(tmp_path, "10.11", [(n, x) for _ in range(20) for x in steps for n in (1, 2)])
    asked = [values["dump"], "--engine=mariadb", "--script", values["script"], "--ram=256M"]
    asked += ["--transactions=20", "--what-if=engine_version=11.8", "--out", tmp_path / "out"]
    done = bufferlab("advise", *asked)
    said = " ".join(done.stdout.split())
    assert "What failed: - engine_version=11.8: it failed" in said, done.stdout + done.stderr
    assert "error 1020" in said and "innodb_snapshot_isolation (FALSE to TRUE)" in said
    assert json.loads(bufferlab("advise", *asked, "--json").stdout)["failed"] == [
        "engine_version=11.8"
    ]


@pytest.mark.parametrize(
    ("version", "extension", "sql"),
    [
        ("18", "vector", "SELECT '[1,2]'::vector <-> '[3,4]'"),
        *(
            pytest.param(
                x,
                "postgis",
                "SELECT ST_Transform(ST_Point(1, 2, 4326), 3857)",
                marks=pytest.mark.slow,
            )
            for x in ("15", "17", "18")
        ),
    ],
)
def test_a_dump_gets_its_extension(version, extension, sql, tmp_path):
    values = server(tmp_path, version, [(1, sql)] * 100, f"CREATE EXTENSION {extension};\n")
    assert measured(values)["results"]["transactions"] == 50


def test_an_extension_that_debian_lacks_is_named(tmp_path):
    with pytest.raises(BadInput) as refusal:
        measured(server(tmp_path, "18", UPDATES, "CREATE EXTENSION aws_s3;\n"))
    assert "no package of the extension aws_s3" in refusal.value.hint


def test_a_tree_that_the_counters_do_not_fit_is_still_timed(tmp_path, monkeypatch):
    """Debian's build stands in for the tree, and a wrong query for one that it has outgrown."""
    made = MariaDB.__init__
    monkeypatch.setattr(MariaDB, "__init__", lambda self, *x: made(self, *x[:3], True))
    monkeypatch.setattr(MariaDB, "counter_queries", ("SELECT name, n FROM gone",))
    record = measured(server(tmp_path, "10.11", UPDATES))
    assert {"db_logical_reads", "db_hit_ratio", "share_disk"} <= set(record["unfit"])
    results = record["results"]
    assert results["db_hit_ratio"] is None and results["tps"] > 0
    assert results["db_changed_rows"] == 50


def test_an_archive_of_the_newest_version_loads_on_it(tmp_path):
    lab, values = Lab(load_profile("modern")), server(tmp_path, "18", UPDATES)
    settings = lab.settings({"engine": "postgres", "dump": values["dump"], "clock": "host"})
    with prepared(lab.image(settings), lab.dataset(settings), settings) as database:
        database.start()
        dumping = "in-engine /usr/lib/postgresql/18/bin/pg_dump -h /tmp -U postgres -Fc"
        database.run_script(
            "CREATE DATABASE inn;\n\\connect inn\nCREATE TABLE u AS SELECT 1 AS n;\n"
        )
        packed = database.guest.run(f"{dumping} --statistics inn | od -An -v -tx1")
    (archive := tmp_path / "inn.dump").write_bytes(bytes.fromhex(packed))
    settings = lab.settings({"engine": "postgres", "dump": str(archive)})
    assert (settings.engine_version, list(lab.dataset(settings).table_bytes)) == ("18", ["u"])
