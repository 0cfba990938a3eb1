"""Seeded simulations: false findings stay at 5% or under, and intervals cover at 95%."""

import math
import random

import pytest
from records import record

from bufferlab.model.claims import Claim
from bufferlab.model.experiment import Cell
from bufferlab.model.settings import Settings
from bufferlab.report.claims import decide
from bufferlab.report.groups import ANY_HOST, TPS, Group
from bufferlab.report.page.headline import answer
from bufferlab.stats.comparisons import Samples
from bufferlab.stats.intervals import estimate

TRIALS = 600
SLACK = 2 * math.sqrt(0.05 * 0.95 / TRIALS)  # Two standard errors of a rate over so many trials.


def cells(draw, speeds, setting="clients", repetitions=3, shared=0.05, own=0.02):
    """Each repetition's stream moves every cell alike, and each cell has noise of its own."""
    streams, groups = [draw(0, shared) for _ in range(repetitions)], []
    for number, speed in enumerate(speeds, 1):
        records = [
            record(
                tps=speed * math.exp(stream + draw(0, own)),
                workload_sha256=str(place),
                **{name: draw(1e6, 1e5) for name in ("data_reads", "data_busy_us", "log_busy_us")},
            )
            for place, stream in enumerate(streams)
        ]
        value = f"{64 * number}M" if setting == "cache" else number
        cell = Cell(number, f"c{number}", Settings(**{setting: value}))
        groups.append(Group(cell, ANY_HOST, cell.name, records))
    return groups


def rate(trial, trials=TRIALS):
    draw = random.Random(2002).gauss
    return sum(bool(trial(draw)) for _ in range(trials)) / trials


def claim(*tests):
    return Claim(id="X", source="s", says="x", test=tests)


@pytest.mark.parametrize("count", [2, 5])
def test_pure_noise_seldom_has_a_winner_a_loser_or_a_cause(count):
    def finds_something(draw):
        said = " ".join(answer(cells(draw, [100] * count)))
        return any(words in said for words in ("fastest", "was slower", "likely reason"))

    assert rate(finds_something) <= 0.05 + SLACK


def test_a_cache_just_outside_the_margin_is_seldom_recommended():
    def recommends_it(draw):
        return "Choose cache = 64M" in answer(cells(draw, [94.9, 100, 100], "cache"))[0]

    assert rate(recommends_it) <= 0.05


@pytest.mark.parametrize(("truth", "wrong"), [(1.1001, "contradicted"), (1.0999, "reproduced")])
def test_a_claim_at_its_bound_is_seldom_decided_wrongly(truth, wrong):
    faster = claim({"measure": "tps", "over": "c1", "at_least": 1.1})

    def is_wrong(draw):
        return decide(faster, cells(draw, [100, *[100 * truth] * 3])).outcome == wrong

    assert rate(is_wrong) <= 0.05


def test_pairs_find_an_effect_that_separate_samples_miss():
    def finds(draw, paired):
        first, second = cells(draw, [100, 112], shared=0.1, own=0.015)
        if not paired:
            return Samples(first.values(TPS), second.values(TPS)).difference().p_value < 0.05
        return second.against(first, TPS).difference().p_value < 0.05

    assert rate(lambda draw: finds(draw, True)) > 0.8 > 0.3 > rate(lambda draw: finds(draw, False))


def test_intervals_cover_the_truth():
    def mean(draw):
        found = estimate([draw(50, 5) for _ in range(3)])
        return abs(found.mean - 50) <= found.half_width

    def ratio(draw):
        first, second = cells(draw, [100, 130])
        found = second.against(first, TPS).ratio()
        return found.low <= 1.3 <= found.high

    def ratio_with_zeros(draw):
        def count(mean):
            return sum(draw(0, 1) > 1.2816 for _ in range(10 * mean))  # One in ten.

        found = Samples([count(20) for _ in range(6)], [count(2) for _ in range(5)] + [0]).ratio()
        return found.low <= 2 * 5 / 6 / 20 <= found.high

    assert rate(mean, 4 * TRIALS) == pytest.approx(0.95, abs=SLACK)
    assert rate(ratio, 4 * TRIALS) == pytest.approx(0.95, abs=SLACK)
    assert rate(ratio_with_zeros) >= 0.95 - SLACK
