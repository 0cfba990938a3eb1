"""The readers of servers' logs, on logs that the tests write in each format."""

import csv
import gzip
import io
import json
import tracemalloc
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import MIB
from bufferlab.engines.registry import log_in
from bufferlab.replay import bound, dealing, traffic

seeded = settings(max_examples=40, derandomize=True, database=None, deadline=None)
TIME = "2026-03-10 09:30:00.123 UTC"


def csvlog(session, message, detail="", level="LOG", statement="", database="shop"):
    fields = [TIME, "app", database, session, "[local]", f"65ed0001.{session:x}", 1, "idle", TIME]
    fields += ["3/1", 0, level, "00000", message, detail, "", "", "", "", statement, "", "", "psql"]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerow(fields)
    return text.getvalue()


def jsonlog(session, message, detail="", level="LOG", statement="", database="shop"):
    fields = {"timestamp": TIME, "dbname": database, "session_id": f"65ed0001.{session:x}"}
    fields |= {"error_severity": level, "message": message, "detail": detail}
    return json.dumps(fields | {"statement": statement}, separators=(",", ":")) + "\n"


def stderr(session, message, detail="", level="LOG", statement="", database="shop"):
    parts = {level: message, "DETAIL": detail, "STATEMENT": statement}
    lines = ((word, text.replace("\n", "\n\t")) for word, text in parts.items() if text)
    return "".join(f"{TIME} [{session}] app@{database} {word}:  {text}\n" for word, text in lines)


def mariadb_slow(session, sql):
    head = (
        f"# User@Host: app[app] @ localhost []\n# Thread_id: {session}  Schema: shop  QC_hit: No\n"
    )
    return f"{head}# Query_time: 0.1  Lock_time: 0.0\nSET timestamp=1773135000;\n{sql};\n"


def mysql_slow(session, sql):
    head = (
        f"# Time: 2026-03-10T09:30:00.1Z\n# User@Host: app[app] @ localhost []  Id:    {session}\n"
    )
    return (
        f"{head}# Query_time: 0.1\nuse shop;\nSET last_insert_id=4,timestamp=1773135000;\n{sql};\n"
    )


def mariadb_general(session, sql, command="Query"):
    return f"\t\t{session:6} {command}\t{sql}\n"


def mysql_general(session, sql, command="Query"):
    return f"2026-03-10T09:30:00.123456Z\t{session:5} {command}\t{sql}\n"


def sent(write):
    return lambda session, sql: write(session, f"statement: {sql}")


POSTGRES = [csvlog, jsonlog, stderr]
WRITERS = {x.__name__: sent(x) for x in POSTGRES} | {
    x.__name__: x for x in (mariadb_slow, mysql_slow, mariadb_general, mysql_general)
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("logs")


def traffic_of(folder, text):
    content = text if isinstance(text, bytes) else text.encode()
    (path := folder / "server.log").write_bytes(content)
    engine, kind = log_in(path)
    return traffic.read_log([path], kind, engine == "mariadb", content=uuid.uuid4().hex)


def every(found):
    """Numbers the sessions from 0, in the order in which they appear."""
    numbers = {}
    return [
        (numbers.setdefault(each.session, len(numbers)), each.statements)
        for each in found.transactions(0, found.count)
    ]


def transactions(folder, *entries):
    return [statements for _, statements in every(traffic_of(folder, "".join(entries)))]


awkward = st.lists(st.sampled_from([*'a;,"$#é\n', "''", "-- ", "LOG:  ", "?"]), max_size=5)
statements = awkward.map(lambda parts: f"SELECT '{''.join(parts)}' FROM t")


@pytest.mark.parametrize("name", WRITERS)
@seeded
@given(
    said=st.lists(st.tuples(st.integers(1, 4), statements), min_size=1, max_size=8),
    crlf=st.booleans(),
)
def test_each_session_gets_back_its_statements_in_order(folder, name, said, crlf):
    text = "".join(WRITERS[name](*each) for each in said)
    numbers = {session: n for n, session in enumerate(dict.fromkeys(x for x, _ in said))}
    found = traffic_of(folder, text.replace("\n", "\r\n") if crlf else text)
    assert every(found) == [(numbers[session], (sql,)) for session, sql in said]
    assert not found.left_out and found.share_read == 1


@pytest.mark.parametrize("name", WRITERS)
@seeded
@given(data=st.data())
def test_a_damaged_log_is_read_or_refused_by_name(folder, name, data):
    whole = bytearray(
        "".join(WRITERS[name](1, x) for x in ("BEGIN", "SELECT 1", "COMMIT") * 2).encode()
    )
    start = data.draw(st.integers(len(whole) // 2, len(whole)))
    whole[start : start + data.draw(st.integers(0, 80))] = data.draw(st.binary(max_size=6))
    try:
        assert traffic_of(folder, bytes(whole)).statements >= 2
    except BadInput as error:
        assert "server.log" in error.cause and error.hint


@pytest.mark.parametrize("write", POSTGRES)
@seeded
@given(
    values=st.lists(
        awkward.map(lambda x: f"{''.join(x)}$2 = ") | st.none(), min_size=1, max_size=11
    )
)
def test_bound_values_come_back_as_they_were_sent(folder, write, values):
    spelt = ("NULL" if x is None else "'{}'".format(x.replace("'", "''")) for x in values)
    detail = "Parameters: " + ", ".join(f"${n} = {value}" for n, value in enumerate(spelt, 1))
    found = transactions(folder, write(1, "execute user:get: SELECT $1", detail))
    assert found == [("SELECT $1" + bound.spelt(True, values),)]


@pytest.mark.parametrize("write", POSTGRES)
def test_what_postgres_did_not_finish_or_log_whole_is_left_out_and_counted(folder, write):
    found = traffic_of(folder, "".join([
        write(1, "duration: 0.1 ms  parse <unnamed>: SELECT $1"),
        write(1, "duration: 0.1 ms  execute S_1/C_2: SELECT $1", "parameters: $1 = '7'"),
        write(1, "execute fetch from S_1/C_2: SELECT $1"),
        write(1, "execute <unnamed>: SELECT $1"),
        write(2, "statement: BEGIN"),
        write(2, "statement: SELECT 1/0"),
        write(2, "division by zero", level="ERROR", statement="SELECT 1/0"),
        write(2, "statement: ROLLBACK"),
        write(2, "statement: COPY t FROM stdin"),
        write(2, "statement: SELECT pg_stat_reset()"),
        write(3, "statement: SELECT 3", database="other"),
        write(2, "statement: BEGIN; SELECT 2; COMMIT;"),
        write(2, "statement: BEGIN"),
    ]))  # fmt: skip
    assert [statements for _, statements in every(found)] == [
        ("SELECT $1" + bound.spelt(True, ["7"]),),
        ("BEGIN", "ROLLBACK"),
        ("BEGIN; SELECT 2; COMMIT;",),
    ]
    reasons = {reason.split()[0]: count for reason, count in found.left_out}
    assert reasons == {"have": 1, "failed": 1, "move": 1, "manage": 1, "are": 1, "were": 1}


def test_a_savepoint_saves_its_transaction_and_a_reused_process_is_a_new_session(folder):
    steps = [f"statement: {x}" for x in ("BEGIN", "SAVEPOINT a", "oops", "ROLLBACK TO a", "COMMIT")]
    entries = [stderr(1, step) for step in (*steps, "disconnection: session time", "statement: x")]
    entries.insert(3, stderr(1, "bad", level="ERROR", statement="oops"))
    assert every(traffic_of(folder, "".join(entries))) == [
        (0, ("BEGIN", "SAVEPOINT a", "ROLLBACK TO a", "COMMIT")),
        (1, ("x",)),
    ]


def test_a_log_that_names_no_session_is_refused_with_the_fix(folder):
    with pytest.raises(BadInput, match="which session") as refusal:
        traffic_of(folder, f"{TIME} LOG:  statement: SELECT 1\n")
    assert "log_line_prefix" in refusal.value.hint


@pytest.mark.parametrize(
    "expected",
    [
        [("SET autocommit=0", "UPDATE a", "commit", "SET autocommit=1")],
        [("SET autocommit = 0", "SELECT 1", "UPDATE a", "COMMIT"),
         ("DELETE b", "SET autocommit=1"), ("DO 1",)],
        [("LOCK TABLES a WRITE", "UPDATE a", "UNLOCK TABLES"), ("DO 1",)],
        [("SELECT GET_LOCK('a', 5)", "UPDATE a", "SELECT RELEASE_LOCK('a')"), ("DO 1",)],
        [("SET TRANSACTION READ ONLY", "BEGIN", "SELECT 1", "COMMIT")],
        [("BEGIN", "UPDATE a", "CREATE TABLE b (n int)"), ("DO 1",)],
    ],
)  # fmt: skip
def test_a_transaction_of_mariadbs_ends_where_the_server_and_its_locks_say(folder, expected):
    assert (
        transactions(folder, *(mariadb_general(1, x) for each in expected for x in each))
        == expected
    )


def test_a_session_older_than_the_log_keeps_its_autocommit_off(folder):
    found = transactions(folder, *(mariadb_general(1, x) for x in ("UPDATE a", "COMMIT") * 2))
    assert found == [("SET autocommit = 0", "UPDATE a", "COMMIT"), ("UPDATE a", "COMMIT")]


def test_a_prepared_statement_runs_once_whichever_way_it_was_sent(folder):
    said = [
        ("SELECT ?", "Prepare"),
        ("SELECT 5", "Execute"),
        ("EXECUTE s", "Query"),
        ("SELECT 6", "Execute"),
    ]
    assert transactions(folder, *(mysql_general(1, *x) for x in said)) == [
        ("SELECT 5",),
        ("EXECUTE s",),
    ]


@pytest.mark.parametrize(
    "text", ["SELECT 'LOG:  x';\n", "-- LOG:  x\nSELECT 1;\n", "\\set a 1\n", ""]
)
def test_a_script_is_no_log(tmp_path, text):
    (tmp_path / "a.sql").write_text(text)
    assert log_in(tmp_path / "a.sql") is None


def test_memory_does_not_grow_with_a_log(tmp_path, monkeypatch):
    monkeypatch.setattr(traffic, "FIRST_STATEMENTS", 4000)
    block = "".join(csvlog(n, f"statement: SELECT '{'x' * 1000}'") for n in range(1000)).encode()
    (path := tmp_path / "log.csv.gz").write_bytes(gzip.compress(block, 1) * 1000)
    tracemalloc.start()
    found = traffic.read_log([path], log_in(path)[1], False, wanted=20_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.count >= 20_000 and found.share_read < 0.5 and peak < 16 * MIB


@seeded
@given(sessions=st.lists(st.integers(0, 6), min_size=1, max_size=30), clients=st.integers(1, 4))
def test_a_session_stays_whole_and_in_order_on_one_connection(folder, sessions, clients):
    said = [(session, f"SELECT {session}, {n}") for n, session in enumerate(sessions)]
    found = traffic_of(folder, "".join(csvlog(x, f"statement: {sql}") for x, sql in said))
    connections, current = [], {}
    for (turn,) in dealing.deal_sessions(found.transactions(0, found.count), clients, {}, True):
        if turn.login is not None:
            connections.append([])
            current[turn.client, turn.connection] = connections[-1]
        current[turn.client, turn.connection].append(turn.statements)
        if turn.ends_session:
            del current[turn.client, turn.connection]
    expected = [[(sql,) for x, sql in said if x == each] for each in set(sessions)]
    assert sorted(connections) == sorted(expected) and not current
