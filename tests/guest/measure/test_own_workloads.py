"""pgbench, sysbench and replay, against the programs' own output."""

import re
from pathlib import Path

import pytest
from helpers import CHECKOUT, bufferlab, read_rows

from bufferlab.base.errors import LabError
from bufferlab.measure.constants import SAMPLE_TRANSACTIONS
from bufferlab.measure.repetition import measure

SHOP = {"postgres": "postgres-by-hand.sql", "mariadb": "mariadb-by-hand.sql"}
ENGINES = list(SHOP)


def measured(lab, **values):
    settings = lab.settings({"disk_speed": "ssd", "controller": "virtio-scsi", **values})
    return measure(lab.image(settings), lab.dataset(settings), settings, seed=1, repetition=1)


def on_the_shop(lab, engine, script, text, **values):
    script.write_text(text)
    dump = str(CHECKOUT / "tests/data/dumps" / SHOP[engine])
    return measured(lab, engine=engine, dump=dump, script=str(script), **values)


def reported(record, pattern):
    return float(re.search(pattern, record["output"])[1])


@pytest.fixture(scope="module")
def lab_columns(lab):
    results = measured(lab, dataset="tiny", transactions=23, warmup_seconds=0)["results"]
    return set(results) - {"db_deferred_pages"}  # Only MariaDB has that.


@pytest.mark.parametrize("more", [{}, {"protocol": "prepared", "threads": 2}], ids=str)
def test_pgbench_agrees_with_its_own_output(lab, more):
    """With no warm-up, its report is of the window and of each client's last, empty, turn."""
    record = measured(
        lab, engine="postgres", workload="pgbench", script="tpcb-like", scale=1, clients=4,
        transactions=401, warmup_seconds=0, cache="32M", **more,
    )  # fmt: skip
    results = record["results"]
    assert (results["transactions"], results["queries"]) == (404, 5 * 404)
    assert 404 <= reported(record, r"processed: (\d+)") <= 404 + 4
    assert f"query mode: {more.get('protocol', 'simple')}" in record["output"]
    assert f"number of threads: {more.get('threads', 1)}" in record["output"]
    assert results["tps"] * results["latency_mean_ms"] / 1000 == pytest.approx(4, rel=0.05)


def test_one_run_of_pgbench_serves_the_warm_up_and_the_window(lab, lab_columns):
    record = measured(
        lab, engine="postgres", workload="pgbench", script=["select-only@9", "tpcb-like"], scale=1,
        clients=4, transactions=101, warmup_seconds=1, by_object=True, cache="32M",
    )  # fmt: skip
    results = record["results"]
    before = SAMPLE_TRANSACTIONS + sum(probe["transactions"] for probe in record["probes"])
    assert results["transactions"] == 104 <= reported(record, r"processed: (\d+)") - before <= 108
    assert results["pages_of_pgbench_accounts"] > 1550 and results["db_hit_ratio"] > 0.99
    assert lab_columns <= set(results)
    assert results["flush_seconds"] >= 0.0002  # The SSD's time for a page of each table.


@pytest.mark.parametrize("engine", [pytest.param("postgres", marks=pytest.mark.slow), "mariadb"])
def test_sysbench_agrees_with_its_own_output_on_filled_caches(lab, lab_columns, engine):
    record = measured(
        lab, engine=engine, workload="sysbench", script="oltp_update_non_index", clients=3,
        transactions=100, warmup_seconds=1, by_object=True, cache="64M",
    )  # fmt: skip
    results = record["results"]
    before = SAMPLE_TRANSACTIONS + sum(probe["transactions"] for probe in record["probes"])
    assert results["transactions"] == reported(record, r"number of events: +(\d+)") - before == 100
    assert results["tps"] * results["latency_mean_ms"] / 1000 == pytest.approx(3, rel=0.1)
    assert results["queries"] == 100 and results["pages_of_sbtest1"] > 1300
    assert results["db_hit_ratio"] > 0.99 and lab_columns <= set(results)
    assert results["flush_seconds"] > 0


def test_a_sysbench_tests_defaults_outlive_luas_collector(lab, tmp_path):
    script = """sysbench.cmdline.options = {}
for n = 1, 40 do sysbench.cmdline.options["o" .. n] = {"An option", 7000 + n} end
collectgarbage("setpause", 0)
collectgarbage("setstepmul", 100000)
collectgarbage()
function event()
   for n = 1, 40 do assert(sysbench.opt["o" .. n] == 7000 + n, "a default was lost") end
end
"""
    values = {"workload": "sysbench", "transactions": 5, "warmup_seconds": 0}
    record = on_the_shop(lab, "mariadb", tmp_path / "test.lua", script, **values)
    assert record["results"]["transactions"] == 5


def test_pgbench_counts_a_deadlocked_transaction_once(lab, tmp_path):
    script = (
        "\\set a 1 + :client_id\r\nBEGIN;\r\nUPDATE customers SET note = '' WHERE id = :a;\r\n"
        "\\sleep 20 ms\r\nUPDATE customers SET note = '' WHERE id = 3 - :a;\r\nEND;\r\n"
    )
    values = {"workload": "pgbench", "clients": 2, "transactions": 4, "warmup_seconds": 0}
    record = on_the_shop(lab, "postgres", tmp_path / "lock.sql", script, **values)
    results = record["results"]
    assert results["retries"] == reported(record, r"total number of retries: (\d+)")
    assert results["deadlocks"] == results["retries"] > 0 and results["transactions"] == 4


@pytest.mark.parametrize("engine", ENGINES)
def test_a_replay_warms_on_its_start_and_counts_no_failure_as_done(
    lab, lab_columns, tmp_path, engine
):
    insert = "INSERT INTO customers (id, name) VALUES ({}, 'a;''b');\n".format
    warm_up = "".join(map(insert, range(100, 112)))
    window = "".join(map(insert, range(110, 121))) + (
        "BEGIN; -- it's one\nSELECT *\nFROM customers WHERE id = -1;\nSELECT twice(1); COMMIT"
    )
    values = {"workload": "replay", "transactions": 12, "cache": "16M", "allow_failures": "20%"}
    record = on_the_shop(lab, engine, tmp_path / "log.sql", warm_up + window, **values)
    counts = [
        record["results"][name] for name in ("transactions", "failed_transactions", "queries")
    ]
    assert counts == [10, 2, 11] and record["errors"][0]["meaning"] == "a duplicate key"
    assert lab_columns <= set(record["results"])


def test_the_misses_on_long_values_are_their_tables(lab, tmp_path):
    (dump := tmp_path / "pg.sql").write_text(
        "CREATE TABLE pictures (bytes text); ALTER TABLE pictures ALTER bytes SET STORAGE EXTERNAL;"
        "INSERT INTO pictures VALUES (repeat('x', 800000));"
    )
    (script := tmp_path / "look.sql").write_text("SELECT md5(bytes) FROM pictures;")
    record = measured(
        lab, engine="postgres", dump=str(dump), workload="pgbench", script=str(script),
        transactions=2, warmup_seconds=0, by_object=True,
    )  # fmt: skip
    assert list(record["objects"]) == ["pictures"]
    assert 100 < record["objects"]["pictures"]["physical_reads"] < 110


def test_a_script_that_fails_fails_its_cell_with_the_cause(lab, tmp_path):
    script = "function event() sysbench.sql.driver():connect():query('SELECT nope') end"
    with pytest.raises(LabError, match="sysbench failed") as failure:
        on_the_shop(lab, "mariadb", tmp_path / "t.lua", script, workload="sysbench")
    assert "Unknown column 'nope'" in Path(failure.value.hint.split()[-1]).read_text()


def test_files_prepare_and_collect_serve_the_labs_workload_and_a_command(tmp_path):
    (tmp_path / "my query.sql").write_text("SELECT COUNT(*) FROM stock;")
    (tmp_path / "mine.toml").write_text(
        'repetitions = 1\n[fixed]\ndataset = "tiny"\ndisk_speed = "host"\nfiles = "my query.sql"\n'
        "prepare = \"db start; db sql -N <'my query.sql' >count\"\n"
        'collect = ["count", "missing"]\n'
        '[[cell]]\nname = "lab"\ntransactions = 23\nwarmup_seconds = 0\n'
        '[[cell]]\nname = "command"\ncommand = "db sql -e \'SELECT MAX(cost) FROM item\'"\n'
    )
    result = bufferlab("run", tmp_path / "mine.toml", "--out", out := tmp_path / "out")
    assert result.returncode == 0 and "no /scratch/missing to collect" in result.stderr
    assert [file.read_text() for file in out.glob("repetitions/*.files/count")] == ["2000\n"] * 2
    assert 5 < int(read_rows(out)[1]["db_physical_reads"]) < 40
    (tmp_path / "my query.sql").write_text("SELECT 2;")
    assert "different experiment" in bufferlab("run", tmp_path / "mine.toml", "--out", out).stderr


@pytest.mark.slow
def test_advise_writes_its_experiment_runs_it_and_chooses(tmp_path):
    (tmp_path / "look.sql").write_text("SELECT name FROM customers WHERE id = 7;")
    dump, out = CHECKOUT / "tests/data/dumps/pg_dump-17-custom.dump", tmp_path / "out"
    asked = ["advise", dump, "--script=look.sql", "--ram=256M", "--transactions=80", "--out", out]
    asked.append("--profile=default")
    first = bufferlab(*asked, cwd=tmp_path)
    assert first.returncode == 0 and "shared_buffers = " in first.stdout, first.stderr
    # It only reads, so it is not charged the 0.06 s of guest time that any checkpoint takes.
    assert max(float(row["flush_seconds"]) for row in read_rows(out)) < 0.04
    assert "Twice the RAM" in first.stdout and (out / "report.html").exists()
    again = bufferlab("run", out / "experiment.toml", "--out", out)
    assert again.returncode == 0 and "resuming" in again.stderr and "dataset" not in again.stderr
    (out / "experiment.toml").write_text("# mine")
    assert "was edited" in bufferlab(*asked, cwd=tmp_path).stderr
    assert (out / "experiment.toml").read_text() == "# mine"
