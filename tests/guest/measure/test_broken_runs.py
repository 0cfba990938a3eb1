"""Transactions that fail, on data with planted values that must reach no file and no message."""

import json

import pytest
from helpers import bufferlab, read_rows

DUMP = """CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(80) UNIQUE);
INSERT INTO users VALUES (1, 'SECRET-one'), (2, 'SECRET-two');
"""
LOOK = "SELECT email FROM users WHERE email <> 'SECRET-in-the-log';\n"
# The server's message quotes the dump's row.
CLASH = (
    "UPDATE users /* SECRET */ SET email = 'SECRET-one' WHERE id = 2 AND 4111222233334444 > 0;\n"
)
SHOWN = "UPDATE users SET email = ? WHERE id = ? AND ? > ?"
CODES = {"postgres": "23505", "mariadb": "1062"}
LUA = """function thread_init() db = sysbench.sql.driver():connect() end
function event()
   print(db:query_row("SELECT email FROM users"))
   os.execute("echo SECRET >/dev/console")
   if os.getenv("breaks") then db:query("SELECT 'SECRET' FROM absent") end
end
"""


def run(folder, engine, cells, **files):
    for name, text in {"dump_sql": DUMP, **files}.items():
        (folder / name.replace("_", ".")).write_text(text)
    (folder / "mine.toml").write_text(
        f'repetitions = 1\n[fixed]\nengine = "{engine}"\ndump = "dump.sql"\ncache = "16M"\n'
        f'disk_speed = "ssd"\ntransactions = 20\nwarmup_seconds = 0\n{cells}'
    )
    result = bufferlab("run", "mine.toml", "--out", "out", cwd=folder)
    stored = (path.read_bytes() for path in (folder / "out").rglob("*") if path.is_file())
    everything = b"".join([result.stdout.encode(), result.stderr.encode(), *stored])
    assert b"SECRET" not in everything and b"4111222233334444" not in everything
    return result


def stored(folder, name):
    return json.loads((folder / "out/repetitions" / name).read_text())


@pytest.mark.parametrize("engine", CODES)
def test_too_many_failures_fail_a_replay_and_each_kind_is_named(tmp_path, engine):
    cells = 'workload = "replay"\nscript = "log.sql"\n[sweep]\nallow_failures = ["1%", "10%"]'
    result = run(tmp_path, engine, cells, log_sql=(LOOK * 9 + CLASH) * 2)
    kind = {"code": CODES[engine], "meaning": "a duplicate key", "statement": SHOWN}
    kind |= {"file": "log.sql", "line": 10, "count": 2}
    assert result.returncode == 1 and "2 of 20 transactions failed" in result.stderr
    assert stored(tmp_path, "cell0001-rep001.failed.json")["errors"] == [kind]
    assert stored(tmp_path, "cell0002-rep001.json")["errors"] == [kind]
    assert [row["transactions"] for row in read_rows(tmp_path / "out")] == ["18"]
    assert "log.sql, line 10" in (tmp_path / "out/report.html").read_text()


def test_nothing_that_sysbench_or_the_console_printed_is_kept(tmp_path):
    cells = 'workload = "sysbench"\nscript = "t.lua"\n[[cell]]\nname = "sound"\n'
    cells += '[[cell]]\nname = "broken"\nenvironment = { breaks = 1 }'
    assert run(tmp_path, "mariadb", cells, t_lua=LUA).returncode == 1
    assert "total number of events" in stored(tmp_path, "cell0001-rep001.json")["output"]
    assert "Linux version" in (tmp_path / "out/repetitions/cell0001-rep001.console.log").read_text()


def test_nor_what_pgbench_or_prepare_did(tmp_path):
    cells = 'workload = "pgbench"\n[[cell]]\nname = "sound"\nscript = "look.sql"\n'
    cells += '[[cell]]\nname = "broken"\nscript = "clash.sql"\n'
    cells += '[[cell]]\nname = "prepare"\nscript = "look.sql"\n'
    cells += "prepare = \"psql -c 'TABLE users'; false\""
    result = run(tmp_path, "postgres", cells, look_sql=LOOK, clash_sql=CLASH)
    assert result.returncode == 1 and len(read_rows(tmp_path / "out")) == 1
    assert "tps = " in stored(tmp_path, "cell0001-rep001.json")["output"]
    private = stored(tmp_path, "cell0003-rep001.failed.json")["hint"].rpartition(" ")[2]
    with open(private) as file:  # noqa: PTH123
        assert "SECRET-one" in file.read()


@pytest.mark.parametrize("engine", CODES)
def test_nor_the_rows_that_stop_a_load(tmp_path, engine):
    cells = 'workload = "replay"\nscript = "log.sql"\n[[cell]]\nname = "a"\ndump = "bad.sql"\n'
    cells += '[[cell]]\nname = "b"\nafter_load = "more.sql"'
    said = run(
        tmp_path, engine, cells, log_sql=LOOK * 20, bad_sql=DUMP + CLASH, more_sql=CLASH
    ).stderr
    error = f"error {CODES[engine]} (a duplicate key) in `{SHOWN}`"
    assert f"bad.sql, line 3: {error}" in said and f"at its line 1: {error}" in said
