"""`capture` on real servers on the host's loopback, while they are under load."""

import json
import signal
import stat
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest
from helpers import bufferlab, start_bufferlab, wait_for

from bufferlab.bench.logging_server import logging_server
from bufferlab.capture.servers import server_at
from bufferlab.lab.lab import Lab
from bufferlab.measure.prepared import prepared
from bufferlab.model.profile import load_profile

PASSWORD = "hunter%402"
TABLES = {
    "postgres": "CREATE ROLE reader LOGIN PASSWORD 'hunter@2' IN ROLE pg_read_all_data; "
    "CREATE TABLE t (id serial PRIMARY KEY, n int); "
    "INSERT INTO t (n) SELECT 0 FROM generate_series(1, 3000); "
    'CREATE TABLE "a queue" WITH (autovacuum_enabled = off) AS TABLE t; DELETE FROM "a queue"',
    "mariadb": "CREATE USER reader@localhost IDENTIFIED BY 'hunter@2'; "
    "GRANT SELECT, SHOW VIEW, TRIGGER ON shop.* TO reader@localhost; "
    "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT); "
    "INSERT INTO t (n) SELECT 0 FROM seq_1_to_3000",
}


@pytest.fixture(scope="module", params=list(TABLES))
def server(request):
    with logging_server(request.param, "16M", {}) as running:
        server_at(running.url()).query(TABLES[request.param])
        yield running


@contextmanager
def under_load(server):
    """One session inserts a row and then updates it, about 200 times a second."""
    client = ["mariadb", "-h127.0.0.1", f"-P{server.port}", "-uroot", "shop"]
    client = ["psql", "-Xq", server.url()] if server.user == "postgres" else client
    last, stop = (
        int(server_at(server.url()).query("SELECT MAX(id) FROM t")[0][0]),
        threading.Event(),
    )

    def feed():
        for key in range(last + 1, 10**9):
            sql = (
                f"BEGIN; INSERT INTO t (n) VALUES (0); UPDATE t SET n = 1 WHERE id = {key}; COMMIT;"
            )
            print(sql, file=load.stdin, flush=True)
            if stop.wait(0.005):
                return

    with subprocess.Popen(client, stdin=subprocess.PIPE, text=True) as load:
        (feeder := threading.Thread(target=feed)).start()
        try:
            yield
        finally:
            stop.set()
            feeder.join()


def arguments(server, out, seconds=8):
    url = server.url(f"reader:{PASSWORD}")
    return "capture", url, "--log", server.log, "--seconds", seconds, "--out", out


def test_a_server_that_logs_nothing_gets_told_what_to_set_and_how_to_undo_it(server, tmp_path):
    done = bufferlab(*arguments(server, tmp_path / "out"))
    assert done.returncode == 2 and "after the capture" in done.stderr, done.stderr
    assert ("RESET log_min_duration" if server.user == "postgres" else "= 'OFF'") in done.stderr
    assert not list(tmp_path.iterdir())


def test_an_interrupted_capture_leaves_nothing(server, tmp_path):
    server.log_all()
    running = start_bufferlab(*arguments(server, tmp_path / "out", 600))
    wait_for(lambda: list(tmp_path.glob("*/dump.sql")))
    time.sleep(0.5)
    running.send_signal(signal.SIGINT)
    running.communicate()
    assert running.returncode == 130 and not list(tmp_path.iterdir())


def test_a_capture_gives_an_answer_that_matches_the_server_or_else_none(server, tmp_path):
    server.log_all()
    with under_load(server):
        done = bufferlab(*arguments(server, out := tmp_path / "shop"))
    assert done.returncode == 0, done.stderr
    assert stat.S_IMODE(out.stat().st_mode) == 0o700
    assert not any(b"hunter" in file.read_bytes() for file in out.iterdir())
    asked = "advise", out, "--ram=256M", "--set=seconds=6", "--set=warmup_seconds=1", "--json"
    done = bufferlab(*asked, "--out", tmp_path / "answer")
    answer = json.loads(done.stdout)
    assert answer["today"] in ("16M", "16MB") and not answer["failed"], done.stderr
    rows = answer["proof"]["rows_changed"]
    assert answer["line"] and rows["lab"] == pytest.approx(rows["server"], rel=0.2)


def test_a_table_that_is_mostly_empty_space_keeps_its_size(server, tmp_path):
    if server.user != "postgres":
        pytest.skip("only PostgreSQL's planner goes by a table's pages")
    size = """SELECT pg_relation_size('"a queue"'), COUNT(*) FROM "a queue" """
    live = server_at(server.url())
    live.dump_to(dump := tmp_path / "dump.sql")
    lab = Lab(load_profile("modern"))
    settings = lab.settings({"engine": "postgres", "dump": str(dump), "command": "true"})
    with prepared(lab.image(settings), lab.dataset(settings), settings) as database:
        database.start()
        assert database.query(size) == live.query(size) == [["114688", "0"]]
