"""`advise` from end to end, on a dump and a capture that are as small as it takes."""

import json

import pytest
from helpers import bufferlab, read_rows
from markupsafe import escape


def test_advise_sweeps_and_names_the_cache_that_holds_the_tables(tmp_path):
    (tmp_path / "notes.sql").write_text(
        "CREATE TABLE notes (n int PRIMARY KEY, line char(20)) ENGINE=MyISAM;\n"
        "INSERT INTO notes SELECT seq, 'x' FROM seq_1_to_5000;\n"
    )
    look = "SELECT line FROM notes WHERE n = {};\n".format
    (tmp_path / "log.sql").write_text("".join(look(n * 50) for n in range(100)))
    (tmp_path / "my.cnf").write_text("[mysqld]\nkey_buffer_size = 16M\nport = 3307")
    options = ["--script=log.sql", "--config=my.cnf", "--ram=128M", "--clients=1", "--out=out"]
    result = bufferlab("advise", "notes.sql", *options, "--profile=default", "--json", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout)
    assert (found["setting"], found["today"], found["value"]) == ("key_buffer_size", "16M", "16M")
    assert {each["name"] for each in found["what_ifs"]} == {
        "twice the RAM",
        "a faster disk (an SSD)",
    }
    assert all("nothing to gain" in each["why"] for each in found["what_ifs"])
    assert any("port" in note for note in found["not_copied"])
    report = (tmp_path / "out/report.html").read_text()
    assert (
        "innodb_buffer_pool_size" not in result.stdout + report
        and escape(found["answer"]) in report
    )
    rows = read_rows(tmp_path / "out")
    assert len(rows) == 6 * 3 and {row["io"] for row in rows} == {"buffered"}
    # Each look-up asks the key cache, which the warm-up has filled.
    assert all(int(row["db_logical_reads"]) >= 50 for row in rows)
    assert {row["db_physical_reads"] for row in rows} == {"0"}


@pytest.mark.slow
def test_advise_plans_from_a_pilot_checks_its_answer_and_resumes(tmp_path):
    (tmp_path / "t.sql").write_text("CREATE TABLE t (n int PRIMARY KEY) ENGINE=InnoDB;\n")
    (tmp_path / "log.sql").write_text(
        "".join(f"INSERT INTO t VALUES ({n});\n" for n in range(4000))
    )
    options = ["--script=log.sql", "--set=cache=16M", "--ram=192M", "--rate=20", "--out=out"]
    asked = ["advise", "t.sql", *options, "--profile=default", "--disk-speed=ssd", "--json"]
    result = bufferlab(*asked, cwd=tmp_path)
    assert result.returncode == 0 and "Provisional answer: " in result.stderr, result.stderr
    found, rows = json.loads(result.stdout), read_rows(tmp_path / "out")
    lengths = {row["cell"].endswith("for longer"): int(row["transactions"]) for row in rows}
    assert lengths == {False: 60 * 20, True: 3200}  # The rest of the log warms up.
    assert found["measured_seconds"] == pytest.approx(160, rel=0.1) and found["value"] == "16M"
    assert found["sustained_tps"] is None and "min of the server's time" in found["answer"]
    again = bufferlab(*asked, cwd=tmp_path)
    assert again.stdout == result.stdout and "repetition 1:" not in again.stderr


@pytest.mark.parametrize(
    ("engine", "ending", "setting"),
    [("postgres", "", "shared_buffers"), ("mariadb", " ENGINE=InnoDB", "innodb_buffer_pool_size")],
    ids=["postgres", "mariadb"],
)
def test_advise_on_modern_names_the_statements_that_an_index_changes_and_times_its_build(
    tmp_path, engine, ending, setting
):
    rows = ", ".join(f"({n}, {n})" for n in range(5000))
    (tmp_path / "notes.sql").write_text(
        f"CREATE TABLE notes (n int PRIMARY KEY, owner int){ending};\n"
        f"INSERT INTO notes VALUES {rows};\n"
    )
    each = "SELECT n FROM notes WHERE owner = {0};\nINSERT INTO notes VALUES ({0}, 1);\n".format
    (tmp_path / "log.sql").write_text("".join(map(each, range(7000, 7150))))
    (tmp_path / "index.sql").write_text("CREATE INDEX by_owner ON notes (owner);")
    options = ["--script=log.sql", "--set=cache=16M", "--ram=256M", "--clients=1", "--out=out"]
    options += [f"--engine={engine}", "--what-if=index.sql", "--during=index.sql", "--json"]
    result = bufferlab("advise", "notes.sql", *options, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout)
    what_ifs = {each["name"]: each for each in found["what_ifs"]}
    assert found["setting"] == setting and what_ifs["index.sql"]["shown"]
    (faster,) = (x for x in what_ifs["index.sql"]["statements"] if x["after_ms"] < x["before_ms"])
    assert faster["statement"].startswith("SELECT") and "by_owner" in faster["plan_after"]
    assert what_ifs["during index.sql"]["during_seconds"] > 0
    assert "The costliest statements" in (tmp_path / "out/report.html").read_text()
