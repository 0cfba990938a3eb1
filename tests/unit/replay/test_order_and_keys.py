"""What a log's transactions wait for, when they are due, and which keys their rows get."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from written_logs import bound, done, read, sent

from bufferlab.replay import inserts
from bufferlab.replay.bound import sql_of, values_of
from bufferlab.replay.counters import counted_between
from bufferlab.replay.dealing import deal_sessions
from bufferlab.replay.keys import Generator, Keys

seeded = settings(max_examples=40, derandomize=True, database=None, deadline=None)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("logs")


def turns(traffic, clients):
    found = traffic.transactions(0, traffic.count)
    return [turn for (turn,) in deal_sessions(found, clients, {}, True)]


@seeded
@given(steps=st.lists(st.integers(1, 5), min_size=4), clients=st.integers(1, 5), data=st.data())
def test_in_any_schedule_each_sees_the_earlier_commits_and_none_is_stuck(
    folder, steps, clients, data
):
    lines, needs, committed, is_open = [], {}, set(), {}
    for place, session in enumerate([*steps, *steps[:1]]):
        if (name := is_open.pop(session, None)) is None:
            is_open[session], needs[f"DELETE {place}"] = f"DELETE {place}", set(committed)
            lines += [sent(session, "BEGIN"), sent(session, f"DELETE {place}")]
        else:
            committed.add(name)
            lines.append(sent(session, "COMMIT"))
    dealt = list(enumerate(turns(read(folder, lines), clients)))
    queues = [[x for x in dealt if x[1].client == client] for client in range(clients)]
    ended = {}
    while any(queues):
        ready = [x for x in queues if x and ended.keys() >= set(x[0][1].waits.values())]
        number, turn = data.draw(st.sampled_from(ready)).pop(0)
        assert needs[turn.statements[1]] <= set(ended.values())
        ended[number] = turn.statements[1]
    assert set(ended.values()) == committed


def test_what_overlapped_or_only_read_is_not_waited_for(folder):
    lines = [done(1, "UPDATE a", 1.010, 10), done(2, "UPDATE b", 1.011, 10)]
    lines += [done(3, "SELECT a FROM t", 1.020, 0.1), done(4, "SELECT f(1)", 1.030, 0.1)]
    found = turns(read(folder, [*lines, done(5, "SELECT 1", 1.040, 0.1)]), 5)
    assert [set(x.waits.values()) for x in found] == [set(), set(), {0, 1}, {0, 1}, {0, 1, 3}]


def test_arrivals_keep_their_bursts(folder):
    times = [0, 0.001, 0.002, 5, 5.001, 10]
    traffic = read(folder, [sent(1, "SELECT 1", at) for at in times])
    assert [turn.due for turn in turns(traffic, 1)] == pytest.approx(times)
    assert (
        traffic.rate == pytest.approx(0.5) and read(folder, [sent(1, "SELECT 1")] * 9).rate is None
    )


@seeded
@given(
    swaps=st.lists(st.integers(0, 1498), max_size=300),
    gaps=st.sets(st.integers(1, 1500), max_size=20),
)
def test_each_row_gets_the_key_that_its_session_goes_on_to_use(folder, swaps, gaps):
    keys = [5000 + n for n in range(1, 1501 + len(gaps)) if n not in gaps][:1500]
    for place in swaps:
        keys[place : place + 2] = keys[place + 1], keys[place]
    lines = []
    for place, key in enumerate(keys):
        lines += [sent(place % 4, "BEGIN"), bound(place % 4, 'INSERT INTO "o" (a) VALUES ($1)', 7)]
        lines += [
            sent(place % 4, f"INSERT INTO l (o, n) VALUES ({key}, 3)"),
            sent(place % 4, "END"),
        ]
    found = list(read(folder, lines).transactions(0, 1500))
    generators = {"o": Generator("id", 5000), "l": Generator("id", 90_000)}
    needed = Keys(generators, False).needed(found)
    assert list(needed.generators) == ["o"]
    given_out = [each.statements[1] for each in needed.given_to(iter(found))]
    assert [int(values_of(each)[1]) for each in given_out] == keys
    assert re.fullmatch(
        r".*\(a, id\) +OVERRIDING SYSTEM VALUE VALUES \(\$1, \$2\)", sql_of(given_out[0])
    )


@seeded
@given(texts=st.lists(st.sampled_from(["'), ('", "f(1, (2))", "'a'"]), min_size=1, max_size=4))
def test_a_column_is_added_to_every_row_and_nowhere_else(texts):
    def statement(columns, rows):
        return (
            f"INSERT INTO `t` ({columns}) VALUES {', '.join(rows)} ON DUPLICATE KEY UPDATE a = (1)"
        )

    sql, keys = statement("`a`", [f"({x})" for x in texts]), range(len(texts))
    expected = statement("`a`, id", [f"({x}, {n})" for n, x in enumerate(texts)])
    assert inserts.with_column(sql, inserts.rows_of(sql, True), "id", keys, "") == expected


def test_the_servers_counts_are_those_of_the_windows_transactions():
    looks, marks = {"a": {"n": 100}, "b": {"n": 200}, "c": {"n": 500}}, {"a": 10, "b": 20, "c": 30}
    assert counted_between(looks, marks, 15, 25) == {"n": 200}
    assert counted_between(looks, marks, 0, 12) == {}
