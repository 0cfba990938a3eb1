"""Seeded simulations of rare events, whose few repetitions often differ by equal amounts."""

import numpy as np
import pytest
from records import record

from bufferlab.model.claims import Claim
from bufferlab.model.experiment import Cell
from bufferlab.model.settings import Settings
from bufferlab.report.claims import decide
from bufferlab.report.groups import ANY_HOST, Group, exact_measure
from bufferlab.stats.comparisons import Samples
from bufferlab.stats.intervals import grain

TRIALS = 250
MEASURES = (
    "data_reads data_reads/transactions data_reads/queries data_read_bytes db_hit_ratio out_errors"
)


def group(number, counts):
    """Each count, in every form that a figure can give it."""
    records = [
        record(
            data_reads=count,
            data_read_bytes=count * 16384,
            db_logical_reads=5000 + place,
            db_hit_ratio=1 - count / (5000 + place),
            queries=274 + place,
            out_errors=float(count),
            workload_sha256=str(place),
        )
        for place, count in enumerate(map(int, counts))
    ]
    return Group(Cell(number, f"c{number}", Settings()), ANY_HOST, f"c{number}", records)


def pairs(mean, repetitions=2):
    return np.random.RandomState(2002).poisson(mean, (TRIALS, 2, repetitions)).tolist()


def outcome(groups, **bound):
    return decide(Claim(id="X", source="s", says="x", test=[bound]), groups).outcome


@pytest.mark.parametrize(("mean", "repetitions"), [(0.5, 2), (2, 2), (8, 2), (1, 3)])
@pytest.mark.parametrize("paired", [True, False])
def test_equal_means_seldom_differ(mean, repetitions, paired):
    samples = [Samples(*pair, paired) for pair in pairs(mean, repetitions)]
    assert sum(each.difference().p_value < 0.05 for each in samples) <= 0.05 * TRIALS
    ratios = filter(None, (each.ratio() for each in samples))
    assert sum(not ratio.low <= 1 <= ratio.high for ratio in ratios) <= 0.05 * TRIALS


@pytest.mark.parametrize("name", MEASURES.split())
def test_nor_do_they_as_rates_bytes_or_ratios(name):
    measure = exact_measure(name)
    tests = [group(2, b).against(group(1, a), measure).difference() for a, b in pairs(1)]
    assert sum(test.p_value < 0.05 for test in tests) <= 0.05 * TRIALS


@pytest.mark.parametrize("name", MEASURES.split())
def test_a_large_difference_is_found_though_it_never_varies(name):
    samples = group(2, [400] * 3).against(group(1, [200] * 3), exact_measure(name))
    assert 0 < samples.difference().p_value < 0.001


def test_equal_counts_seldom_contradict_a_true_claim():
    bound = {"measure": "data_reads", "at_least": 1.4, "at_most": 1.6}
    found = [outcome([group(1, counts)], **bound) for counts, _ in pairs(1.5)]
    assert found.count("contradicted") <= 0.05 * TRIALS


def test_never_and_the_same_can_still_be_shown():
    none, some, same = group(1, [0, 0]), group(2, [3, 3]), group(3, [3, 3])
    assert outcome([none], measure="out_errors", at_most=0) == "reproduced"
    assert outcome([some], measure="out_errors", at_most=0) == "contradicted"
    assert outcome([none], measure="db_hit_ratio", at_least=1) == "reproduced"
    assert outcome([some, same], measure="data_reads", minus="c2", at_least=0) == "reproduced"
    assert outcome([none, some], measure="data_reads", minus="c1", at_least=0) == "inconclusive"


@pytest.mark.parametrize(
    ("values", "step"), [([0, 12], 1), ([0.25, 1.03], 0.01), ([2 / 741, 0], 1 / 741), ([1e-9], 0)]
)
def test_the_grain_is_the_step_that_values_come_in(values, step):
    assert grain(values) == step
