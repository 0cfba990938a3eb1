"""A server's own log and configuration, a load at a rate, and dumps as the tools write them."""

import os
import shutil
from pathlib import Path

import pytest

from bufferlab.base.errors import BadInput, LabError
from bufferlab.engines.database import CONTROL
from bufferlab.engines.mariadb import config as mariadb
from bufferlab.engines.postgres import config as postgres
from bufferlab.measure.prepared import prepared
from bufferlab.measure.repetition import measure

# Each has what the release refused, beside the table that the logs' sessions use.
DUMPS = {
    "postgres": """-- Dumped from database version 16.4
SELECT pg_catalog.set_config('search_path', '', false);
DROP ROLE postgres;
CREATE ROLE clerk; CREATE ROLE staff;
GRANT staff TO clerk WITH INHERIT TRUE GRANTED BY postgres;
CREATE DATABASE postgres WITH TEMPLATE = template0 ENCODING = 'UTF8' LOCALE = 'en_US.utf8';
ALTER DATABASE postgres SET jit TO 'on';
ALTER DATABASE postgres SET jit_above_cost TO 0;
\\connect postgres
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
CREATE FUNCTION public.inner_one(text) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT lower($1)';
CREATE FUNCTION public.outer_one(text) RETURNS text LANGUAGE plpgsql IMMUTABLE
    AS $$BEGIN RETURN inner_one($1); END$$;
CREATE TABLE public.parts (
    id integer NOT NULL,
    label text COLLATE pg_catalog."sv_SE.utf8"
);
ALTER TABLE ONLY public.parts ALTER COLUMN label SET COMPRESSION lz4;
COPY public.parts (id, label) FROM stdin;
1\täpple
2\tzink
\\.
CREATE INDEX by_label ON public.parts USING btree (public.outer_one(label));
""",
    "mariadb": """-- MySQL dump 10.13  Distrib 8.0.36
-- Host: localhost    Database: depot
DROP TABLE IF EXISTS `parts`;
CREATE TABLE `parts` (
  `id` int NOT NULL,
  `label` varchar(40) NOT NULL,
  `size` int GENERATED ALWAYS AS (char_length(`label`)) STORED NOT NULL,
  PRIMARY KEY (`id`),
  KEY `lowered` ((lower(`label`))),
  FULLTEXT KEY `words` (`label`) /*!50100 WITH PARSER `ngram` */
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `parts` (`id`, `label`) VALUES (1,'äpple'),(2,'zink');
DELIMITER ;;
CREATE
  DEFINER = `gone` FUNCTION `find`(a varchar(9), b varchar(9) CHARSET utf8mb4) RETURNS int
  READS SQL DATA
RETURN (SELECT id FROM depot.parts WHERE label = a AND label = b) ;;
DELIMITER ;
USE `mysql`;
DROP TABLE IF EXISTS `global_priv`;
-- Dump completed on 2026-03-10 10:00:00
""",
}
LOGGING = {
    "postgres": {
        **{"logging_collector": "on", "log_destination": "csvlog,jsonlog,stderr"},
        **{"log_directory": "/tmp", "log_filename": "traffic.log", "log_statement": "all"},
    },
    "mariadb": {
        **{"general_log": "ON", "general_log_file": "/tmp/traffic.general"},
        **{"slow_query_log": "ON", "slow_query_log_file": "/tmp/traffic.slow"},
        "long_query_time": "0",
    },
}
LOGS = {"postgres": ("csv", "json", "log"), "mariadb": ("general", "slow")}
# A session sets itself up, and then fails in every transaction unless it has kept all of that.
SESSIONS = {
    "postgres": (
        "SET app.own = '{0}'; CREATE TEMP TABLE mine AS SELECT {0} AS n;\n"
        "PREPARE mark(int) AS UPDATE parts SET label = label WHERE id = $1;\n",
        "BEGIN; EXECUTE mark(1); SELECT 1 / count(*) FROM mine\n"
        "WHERE n::text = current_setting('app.own'); COMMIT;\n",
    ),
    "mariadb": (
        "SET @own = {0}, autocommit = 0; CREATE TEMPORARY TABLE mine AS SELECT {0} AS n;\n"
        "PREPARE mark FROM 'UPDATE parts SET label = label WHERE id = ?';\n",
        "EXECUTE mark USING 1; SELECT IF(n <=> @own, 1, (SELECT 1 UNION SELECT 2))\n"
        "FROM mine; COMMIT;\n",
    ),
}
# These use the protocol's own prepared statements.
BOUND = {
    "postgres": "echo 'SELECT 1 / count(*) FROM parts WHERE id = :n' >/tmp/bound; "
    "pgbench -n -M prepared -D n=2 -t 4 -f /tmp/bound",
    "mariadb": """cat >/tmp/bound.lua <<'END'
function thread_init()
   look = sysbench.sql.driver():connect():prepare("SELECT label FROM parts WHERE id = ?")
   local id = look:bind_create(sysbench.sql.type.INT)
   look:bind_param(id)
   id:set(2)
end
function event() look:execute() end
END
sysbench /tmp/bound.lua --events=4 run""",
}


@pytest.fixture(scope="module", params=list(DUMPS))
def server(request, tmp_path_factory):
    dump = tmp_path_factory.mktemp(request.param) / "dump.sql"
    dump.write_text(DUMPS[request.param])
    return {"engine": request.param, "dump": str(dump), "cache": "16M", "disk_speed": "gp3"}


def started(lab, values):
    settings = lab.settings(values)
    return prepared(lab.image(settings), lab.dataset(settings), settings)


def measured(lab, values):
    settings = lab.settings(values)
    return measure(lab.image(settings), lab.dataset(settings), settings, seed=1, repetition=1)


@pytest.fixture(scope="module")
def witnessed(lab, server):
    """What a real server of each engine logs and says, by the name of the log or the question."""
    engine, found = server["engine"], {}
    with started(lab, server | {"options": LOGGING[engine], "clock": "host"}) as database:
        database.guest.run(f"{CONTROL} start", timeout=600)
        setup, transaction = SESSIONS[engine]
        for own in range(3):
            database.run_script(setup.format(own) + transaction * 9)
        database.guest.run(BOUND[engine] + "\nsleep 1")
        found |= {kind: database.guest.read(f"/tmp/traffic.{kind}") for kind in LOGS[engine]}
        found["variables"] = {row[0] for row in database.query(database.engine.read_back_query)}
        found["checked"] = database.query(
            "SELECT MAX(label), (SELECT COUNT(proconfig) FROM pg_proc "
            "WHERE proname ~ '_one$') FROM parts"
            if engine == "postgres"
            else "SELECT DATABASE(), find('zink', 'ZINK')"
        )
    return found


def test_the_dump_behaves_as_on_its_server_and_each_change_is_named(lab, server, witnessed):
    notes = " ".join(lab.dataset(lab.settings(server)).notes)
    if server["engine"] == "postgres":
        assert witnessed["checked"] == [["äpple", "0"]]  # In Swedish, ä comes after z.
        assert all(word in notes for word in ("JIT", "membership", "own role"))
    else:
        assert witnessed["checked"] == [["depot", "2"]]
        assert all(x in notes for x in ("`lowered`", "parser", "generated", "DEFINER", "accounts"))


def test_a_directory_that_pg_dump_wrote_loads(lab, tmp_path):
    (dump := tmp_path / "dump.sql").write_text(DUMPS["postgres"])
    with started(lab, {"engine": "postgres", "dump": str(dump), "clock": "host"}) as database:
        database.start()
        packed = database.guest.run(
            "in-engine /usr/lib/postgresql/15/bin/pg_dump -h /tmp -U postgres -Fd -f /tmp/d && "
            "tar -cC /tmp d | od -An -v -tx1"
        )
    (archive := tmp_path / "d.tar").write_bytes(bytes.fromhex(packed))
    shutil.unpack_archive(archive, tmp_path)
    if os.getuid() == 0:  # As after `sudo -u postgres pg_dump`.
        os.chown(tmp_path / "d", 70, 70)
    dataset = lab.dataset(lab.settings({"engine": "postgres", "dump": str(tmp_path / "d")}))
    assert len(dataset.table_bytes) == 1 and all(dataset.table_bytes.values())


def test_the_server_has_every_variable_that_a_config_may_give_it(server, witnessed):
    applied = {"postgres": postgres, "mariadb": mariadb}[server["engine"]].APPLIED
    assert {name.lower() for name in witnessed["variables"]} >= set(applied)


def test_each_log_of_a_real_server_replays_with_its_sessions_kept(lab, server, witnessed, tmp_path):
    for kind in LOGS[server["engine"]]:
        (log := tmp_path / kind).write_text(witnessed[kind])
        values = {"workload": "replay", "script": str(log), "clients": 2, "transactions": 16}
        record = measured(lab, server | values)
        results = record["results"]
        assert (results["transactions"], results["failed_transactions"]) == (16, 0), record[
            "output"
        ]
        assert results["queries"] > 20 and results["db_logical_reads"] >= 10
        replayed, *left_out = record["traffic"]
        assert replayed.startswith("Replayed: all") and all(
            "other databases" in x for x in left_out
        )


def test_in_plain_sql_a_set_reaches_every_client_and_a_lock_does_not_hang(lab, server, tmp_path):
    first, each = {
        "postgres": ("PREPARE look AS SELECT * FROM parts;", "EXECUTE look;"),
        "mariadb": (
            "PREPARE look FROM 'SELECT * FROM parts';",
            "LOCK TABLES parts WRITE; EXECUTE look; UNLOCK TABLES;",
        ),
    }[server["engine"]]
    (script := tmp_path / "plain.sql").write_text(first + each * 30)
    (config := tmp_path / "server.conf").write_text(
        {
            "postgres": "work_mem = 5MB\nport = 5433",
            "mariadb": "[mysqld]\nlog-bin\nsync_binlog=1\nport=1",
        }[server["engine"]]
    )
    values = {"workload": "replay", "script": str(script), "clients": 3, "transactions": 12}
    results = measured(lab, server | values | {"config": str(config), "rate": 4})["results"]
    assert (results["transactions"], results["failed_transactions"]) == (12, 0)
    assert (
        results["sustained_tps"] == results["tps"] < results["capacity_tps"]
        and results["seconds"] > 1
    )


@pytest.mark.parametrize(
    "values",
    [
        {"dataset": "tiny"},
        {"engine": "postgres", "workload": "pgbench", "script": "select-only"},
        {"workload": "sysbench", "script": "oltp_point_select"},
    ],
    ids=["lab", "pgbench", "sysbench"],
)
def test_a_rate_paces_the_window_and_latency_counts_from_when_a_request_was_due(lab, values):
    common = {
        "transactions": 100,
        "warmup_seconds": 0,
        "clients": 2,
        "cache": "16M",
        "disk_speed": "ssd",
    }
    easy, swamped = (measured(lab, values | common | {"rate": x})["results"] for x in (20, 100_000))
    assert easy["tps"] == pytest.approx(20, rel=0.3) and easy["capacity_tps"] > 20
    assert easy["latency_p50_ms"] < 50 and swamped["capacity_tps"] < 10_000
    assert swamped["latency_p99_ms"] == pytest.approx(swamped["seconds"] * 1000, rel=0.1)


def test_sql_after_the_load_is_in_the_data_and_its_error_is_its_own(lab, server, tmp_path):
    (sql := tmp_path / "more.sql").write_text("CREATE TABLE copied AS SELECT id FROM parts")
    assert len(lab.dataset(lab.settings(server | {"after_load": str(sql)})).table_bytes) == 2
    sql.write_text("CREATE INDEX x ON absent (a);")
    with pytest.raises(BadInput, match="after the load failed") as failure:
        lab.dataset(lab.settings(server | {"after_load": str(sql)}))
    assert "CREATE INDEX x ON absent" in failure.value.cause


def test_sysbench_gives_up_on_a_duplicate_key(lab, tmp_path):
    (dump := tmp_path / "dump.sql").write_text(DUMPS["postgres"])
    (script := tmp_path / "twice.lua").write_text(
        "function thread_init() db = sysbench.sql.driver():connect()\n"
        "db:query('CREATE TEMP TABLE t (a int PRIMARY KEY)') end\n"
        "function event() db:query('INSERT INTO t VALUES (1)') end"
    )
    values = {
        "engine": "postgres",
        "dump": str(dump),
        "workload": "sysbench",
        "script": str(script),
    }
    with pytest.raises(LabError, match="sysbench failed") as failure:
        measured(lab, values | {"warmup_seconds": 0, "cache": "16M"})
    assert "100 times in a row" in Path(failure.value.hint.split()[-1]).read_text()


def test_a_dump_that_is_too_new_names_the_profile_that_can_read_it(lab, tmp_path):
    (dump := tmp_path / "new.sql").write_text(
        "-- Dumped from database version 17.2\nCREATE TABLE t (a bool DEFAULT '1' IS JSON);\n"
    )
    with pytest.raises(BadInput, match="line 2") as failure:
        lab.dataset(lab.settings({"engine": "postgres", "dump": str(dump)}))
    assert "use --profile modern" in failure.value.hint
