"""Names, hidden indexes and sysbench's counts, in one guest with a real MariaDB."""

from collections import Counter

import pytest

from bufferlab.engines.steps import Step
from bufferlab.measure.prepared import prepared
from bufferlab.measure.workloads import workload_of

NAMES = ["x.y/z", " two\twords\n!", "tick`é", "Case", "case", "p#P#q", "hidden.k"]
QUOTED = ["`" + name.replace("`", "``") + "`" for name in NAMES]
DUMP = "".join(f"CREATE TABLE {name} (n int PRIMARY KEY);\n" for name in QUOTED) + (
    "CREATE TABLE halves (n int PRIMARY KEY) PARTITION BY HASH (n) PARTITIONS 2;\n"
    "CREATE TABLE hidden (\n  n int PRIMARY KEY,\n  v int,\n  KEY k (v) /*!80000 INVISIBLE */\n);\n"
    "INSERT INTO hidden SELECT seq, seq FROM seq_1_to_100;\n"
)
STATEMENTS = """
function thread_init()
   link = sysbench.sql.driver():connect()
   link:query("DO 'before any event'")
   idle, commit = link:prepare("DELETE FROM hidden WHERE n < 0"), link:prepare("COMMIT")
end
function event()
   link:query(" /* one */ begin")
   link:query_row("SELECT 1")
   link:query("UPDATE hidden SET v = v WHERE n = 1")
   link:query("SAVEPOINT here")
   link:query("ROLLBACK TO here")
   idle:execute()
   commit:execute()
   db_query("DO 'in the old way'")
end
"""
DRAWS = """
function event()
   local keys = {}
   for draw = 1, 2000 do
      keys[draw] = (draw % 2 == 0 and sb_rand or sysbench.rand.default)(1, 10000)
   end
   print("keys " .. table.concat(keys, " "))
end
"""


@pytest.fixture(scope="module")
def database(lab, tmp_path_factory):
    (dump := tmp_path_factory.mktemp("names") / "names.sql").write_text(DUMP)
    values = {"disk_speed": "host", "controller": "virtio-scsi", "cache": "8M", "ram": "256M"}
    settings = lab.settings({"engine": "mariadb", "dump": str(dump), **values})
    with prepared(lab.image(settings), lab.dataset(settings), settings) as database:
        database.start()
        yield database


def sysbench(lab, database, file, events, **values):
    """Gives its number of queries, and what it printed."""
    workload = workload_of(lab.settings({"workload": "sysbench", "script": str(file), **values}))
    database.guest.run("in-engine rm -f /tmp/bufferlab/replay.sock")  # A guest keeps only one set.
    window = (stream := workload.stream(database, "seed")).run(Step(events))
    assert window.transactions == events
    return window.tally.queries, stream.end()


def test_each_table_has_its_pages_under_its_own_name(database):
    database.run_script("".join(f"SELECT * FROM {name};\n" for name in [*QUOTED, "halves"]))
    database.run_script("SELECT * FROM hidden;\n")
    pages = {name: found.cached_pages for name, found in database.objects().items()}
    assert pages.pop('index "hidden"."k"') in (0, 1)
    tables = [*NAMES[:-1], 'table "hidden.k"', "hidden"]
    assert pages == dict.fromkeys(tables, 1) | {"halves": 2}


def test_the_planner_does_not_use_an_invisible_index(database):
    (plan,) = database.query("EXPLAIN SELECT n FROM hidden WHERE v = 7")
    assert plan[3:6] == ["ALL", "", ""]


def test_sysbench_counts_each_statement_but_begin_and_commit(lab, database, tmp_path):
    (script := tmp_path / "six.lua").write_text(STATEMENTS)
    assert sysbench(lab, database, script, 5, clients=2)[0] == 5 * 6


def test_sysbenchs_skew_is_80_to_20_with_no_one_hot_row(lab, database, tmp_path):
    (script := tmp_path / "draws.lua").write_text(DRAWS)
    output = sysbench(lab, database, script, 1, keys="skewed")[1]
    keys = [int(key) for key in output.partition("keys ")[2].splitlines()[0].split()]
    for last, share in ((2000, 0.8), (400, 0.64), (100, 0.53)):
        assert sum(key <= last for key in keys) / 2000 == pytest.approx(share, abs=0.04)
    assert max(Counter(keys).values()) < 0.02 * 2000
