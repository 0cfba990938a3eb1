"""A transaction's time by wait and by statement, and SQL beside the load."""

import csv
import json

import pytest
import tomli_w
from guests import figures
from helpers import bufferlab, read_rows

from bufferlab.base.errors import LabError
from bufferlab.lab.lab import Lab
from bufferlab.model.profile import load_profile
from bufferlab.model.waits import WAITS, column_of

DUMP = """
CREATE TABLE notes (id serial PRIMARY KEY, owner int, line text);
INSERT INTO notes (owner, line) SELECT n, md5(n::text) FROM generate_series(1, 20000) AS n;
"""
INSERT = "\\set n random(1, 20000)\nINSERT INTO notes (owner, line) VALUES (:n, 'private');\n"
READS = {"workload": "sysbench", "script": "oltp_point_select", "transactions": 400}
HOLDING = "BEGIN;\nUPDATE notes SET owner = 0 WHERE id = 1;\nSELECT pg_sleep({});\nCOMMIT;\n".format


@pytest.fixture(scope="module")
def modern():
    return Lab(load_profile("modern"))


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    (path := tmp_path_factory.mktemp("dump") / "notes.sql").write_text(DUMP)
    return str(path)


@pytest.fixture
def on_notes(dump, tmp_path):
    def settings(script, **more):
        (path := tmp_path / "load.sql").write_text(script)
        values = {"engine": "postgres", "workload": "pgbench", "dump": dump, "script": str(path)}
        return values | {"cache": "16M", "ram": "512M", "warmup_seconds": 0, "clients": 2} | more

    return settings


def waits_of(results):
    """In milliseconds a transaction. They must add up to what the clients timed."""
    found = {wait: results[column_of(wait)] / results["transactions"] / 1000 for wait in WAITS}
    assert sum(found.values()) == pytest.approx(results["latency_mean_ms"], rel=0.03)
    return found


@pytest.mark.parametrize(
    ("values", "longest"),
    [
        ({"cache": "64M", "clients": 1}, "running"),
        ({"cache": "8M", "clients": 4, "disk_speed": "gp3", "io": "direct"}, "data"),
        ({"cache": "64M", "clients": 8, "script": "oltp_insert", "disk_speed": "gp3"}, "log"),
    ],
    ids=["cached", "disk-bound", "log-bound"],
)
def test_waits_add_up_and_the_longest_is_what_the_cell_is_short_of(modern, values, longest):
    record = figures(modern, **READS | {"ram": "512M", "warmup_seconds": 1} | values)
    waits = waits_of(record["results"])
    assert waits[longest] > 0.6 * sum(waits.values())
    assert record["statements"][0]["calls"] == record["results"]["transactions"]


def test_a_lone_client_waits_for_swap_no_longer_than_that_disk_is_busy(lab):
    values = {"dataset": "small", "ram": "128M", "cache": "160M", "disk_speed": "period"}
    record = figures(lab, **values, transactions=92, warmup_seconds=1)
    results, waits = record["results"], waits_of(record["results"])
    assert waits["swap"] > 0.3 * sum(waits.values())
    assert results["wait_swap_us"] <= results["swap_busy_us"] * 1.2
    assert {"COMMIT"} < {row["statement"] for row in record["statements"]}


@pytest.mark.parametrize(("seconds", "count"), [(0.005, 90), (0.7, 9)])
def test_three_clients_that_hold_one_row_each_wait_for_the_other_two(
    modern, on_notes, seconds, count
):
    """The longer wait outlasts `deadlock_timeout`, whose timer wakes the session."""
    values = on_notes(HOLDING(seconds), clients=3, transactions=count)
    waits = waits_of(figures(modern, **values)["results"])
    assert waits["other"] == pytest.approx(1000 * seconds, rel=0.25)
    assert waits["lock"] == pytest.approx(2 * waits["other"], rel=0.2)


def test_arrivals_that_come_too_fast_wait_for_their_turn(modern, on_notes):
    values = on_notes("SELECT pg_sleep(0.005);", clients=1, rate=150, transactions=200)
    waits = waits_of(figures(modern, **values)["results"])
    assert waits["turn"] > waits["other"] > 5


def test_an_index_build_blocks_the_writes_unless_it_is_concurrent(modern, on_notes):
    slow = "CREATE INDEX {} ON notes (md5(repeat(line, 400)))".format
    plain, concurrent = (
        figures(modern, **on_notes(INSERT, during=slow(how), transactions=40, rate=200))
        for how in ("", "CONCURRENTLY")
    )
    for record, least, most in ((plain, 0.8, 1), (concurrent, 0, 0.1)):
        results = record["results"]
        assert results["seconds"] > results["during_seconds"] > 0.1
        assert least < results["during_longest_ms"] / 1000 / results["during_seconds"] < most
        assert any(second["during"] for second in record["timeline"])
    assert plain["results"]["wait_lock_us"] > 20 * concurrent["results"]["wait_lock_us"]


def test_sql_beside_the_load_that_fails_is_named_by_its_code_alone(modern, on_notes):
    with pytest.raises(LabError, match=r"`during` failed, with error 22P02") as raised:
        figures(modern, **on_notes(INSERT, during="SELECT 'private'::int", transactions=20))
    assert "private" not in raised.value.explain()


def test_compare_names_the_statement_that_an_index_speeds_and_the_one_that_it_slows(
    on_notes, tmp_path
):
    fixed = on_notes(INSERT + "SELECT count(*) FROM notes WHERE owner IN (:n, 7);", clients=1)
    fixed |= {"transactions": 100, "disk_speed": "nvme"}
    (tmp_path / "index.sql").write_text("CREATE INDEX by_owner ON notes (owner, md5(line));")
    for name, more in (("a", {}), ("b", {"after_load": "index.sql"})):
        experiment = {"repetitions": 3, "fixed": fixed | more}
        (tmp_path / f"{name}.toml").write_text(tomli_w.dumps(experiment))
        result = bufferlab("run", f"{name}.toml", "--profile=modern", "--out", name, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
    stored = min((tmp_path / "a/repetitions").glob("*.statements.csv")).read_text()
    rows = list(csv.DictReader(stored.splitlines()))
    assert [(row["calls"], row["rows"], row["failed"]) for row in rows] == [("100", "100", "0")] * 2
    whole = float(read_rows(tmp_path / "a")[0]["seconds"])
    assert sum(float(row["seconds"]) for row in rows) == pytest.approx(whole, rel=0.03)

    said = bufferlab("compare", "a", "b", "--format=json", cwd=tmp_path).stdout
    slower, faster = json.loads(said)["statements"]
    assert slower["statement"].startswith("INSERT") and slower["after_ms"] > slower["before_ms"]
    assert "Seq Scan" in faster["plan_before"] and "by_owner" in faster["plan_after"]
    assert "private" not in stored + said + (tmp_path / "b/report.html").read_text()
