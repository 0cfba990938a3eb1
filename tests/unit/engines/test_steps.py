"""The host's side of a step: the replayer's words, its lines, and the sums of its results."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bufferlab.base.errors import LabError
from bufferlab.engines.leader import Listener, batches
from bufferlab.engines.tally import RESULT, Tally

seeded = settings(max_examples=60, derandomize=True, database=None, deadline=None)


def cut(whole, size):
    return [whole[at : at + size] for at in range(0, len(whole), size)]


@seeded
@given(st.lists(st.binary(max_size=50), max_size=5), st.integers(1, 40))
def test_what_the_replayer_says_survives_any_cut(payloads, size):
    said = b"".join(b"results %d\n%b" % (len(each), each) for each in payloads)
    said += b"row\tphysical reads\t7\nsample 1.5\nrow\ta\t1\ncounters\ndone 2.5 0\n"
    results, samples = [], []
    listener = Listener(results.append, lambda *each: samples.append(each), bytearray())
    for piece in cut(said, size):
        listener.hear(piece)
    assert (results, samples) == (payloads, [(1.5, {"physical reads": 7})])
    assert (listener.counters, listener.seconds) == ([{"a": 1}], 2.5)


@pytest.mark.parametrize("size", [1, 7, 100])
def test_the_replayer_is_still_heard_after_the_sql_beside_the_load_has_failed(size):
    results = []
    listener = Listener(results.append, lambda *_: None, bytearray())
    for piece in cut(b"during 0.5\nduring 0.75 failed\nresults 2\nabdone 1 0\n", size):
        listener.hear(piece)
    assert (listener.has_during_failed, results, listener.seconds) == (True, [b"ab"], 1)


@seeded
@given(st.lists(st.sampled_from(["row", "results", "done", "\t", " ", "\n", "1", "x"])))
def test_a_garbled_replayer_is_a_failure(words):
    with pytest.raises(LabError, match="replayer"):
        Listener(lambda _: None, lambda *_: None, bytearray()).hear(
            "".join([*words, "\n" * 2000]).encode()
        )


@seeded
@given(st.lists(st.tuples(st.integers(0, 3), st.binary(max_size=60))), st.integers(1, 50))
def test_each_client_gets_its_own_lines_whole_and_in_order(lines, size):
    got = dict.fromkeys(range(4), b"")
    for batch in batches(lines, size):
        while batch:
            head, _, rest = batch.partition(b"\n")
            client, length = map(int, head.split())
            got[client], batch = got[client] + rest[:length], rest[length:]
    assert got == {n: b"".join(line for client, line in lines if client == n) for n in got}


def tallied(micros, at_once, every=0.01):
    results, tally = np.zeros(len(micros), RESULT), Tally()
    results["took"], results["ended"] = np.array(micros) / 1e6, np.arange(len(micros)) * every
    for piece in cut(results, at_once):
        tally.take(piece.tobytes())
    return tally


@seeded
@given(st.lists(st.integers(1, 10**8), min_size=5, max_size=400), st.integers(1, 99))
def test_the_sums_are_those_of_all_latencies_however_they_arrive(micros, at_once):
    tally = tallied(micros, at_once)
    exact = np.percentile(micros, 99, method="inverted_cdf") / 1000
    assert tally.latencies.percentile_ms(99) == pytest.approx(exact, rel=0.001)
    assert tally.latencies.mean_ms == pytest.approx(np.mean(micros) / 1000)
    assert sum(part.latencies.count for part in tally.parts(5)) == len(micros)
    assert sum(count for count, _ in tally.by_second(max(1, len(micros) // 100))) == len(micros)
    assert tally.parts(5) == tallied(micros, 1000).parts(5)


def test_a_million_transactions_take_no_more_parts_than_a_hundred():
    tally = tallied([500] * 10**6, 4096, every=0.001)
    assert tally.transactions == 10**6 and len(tally._parts) <= 80
    assert tally.by_second(1000)[500] == (1000, 0.5)
