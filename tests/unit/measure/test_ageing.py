import math
import random
from collections import OrderedDict

import pytest

from bufferlab.measure.ageing import Step, is_aged, is_easing, misses_to_show_a_fall

PAGES, WANTED = 16_000, 2600


def aged_after(rate_at, length=1):
    steps, done = [], 0
    while not is_aged(steps, PAGES, WANTED):
        count = min(max(460, done // 2), 5000)
        steps.append(Step(count, count * rate_at(done + count / 2), 0, length=length))
        done += count
    return done


def test_a_cache_that_holds_the_data_is_not_aged_for_long():
    assert aged_after(lambda _: 0.001) == 460


def test_even_misses_end_once_a_fall_would_have_shown():
    assert WANTED <= aged_after(lambda _: 1) < 1.5 * WANTED


def test_scattered_hot_pages_are_waited_for():
    for hot in (1000, 8000):
        assert math.exp(-aged_after(lambda done, hot=hot: math.exp(-done / hot)) / hot) < 0.03


def test_brief_transactions_are_aged_until_misses_take_little_of_their_time():
    for hot in (1000, 13_000):
        done = aged_after(lambda done, hot=hot: math.exp(-done / hot), length=0.01)
        assert math.exp(-done / hot) / 0.01 < 0.02


def test_brief_transactions_that_miss_at_a_steady_rate_are_not_aged_for_long():
    assert aged_after(lambda _: 0.002, length=0.01) < PAGES


def test_work_that_falls_after_a_load_is_waited_for_though_nothing_misses():
    steps = [Step(1000, 0, 0, 1000 * requests) for requests in (49, 44, 37, 32, 31, *[30] * 11)]
    assert [is_easing(steps[:count]) for count in (1, 2, 4, 16)] == [False, True, True, False]


@pytest.mark.parametrize("hot", [10_000, 12_000, 24_000, 48_000, 140_000])
def test_a_hot_set_that_is_larger_than_the_cache_is_missed_at_its_true_rate(hot):
    """An LRU cache stands in for the engine's. It starts with random pages of a large table."""
    pages, errors = 8000, []
    for seed in range(20):
        chance, steps, done = random.Random(seed), [], 0
        cache = OrderedDict.fromkeys(chance.sample(range(140_000), pages))
        while not is_aged(steps, pages, misses_to_show_a_fall(pages)):
            count, misses = min(max(460, done // 2), 5000), 0
            for page in chance.choices(range(hot), k=count):
                if cache.pop(page, "missed"):
                    misses += 1
                    cache.popitem(last=False)
                cache[page] = None
            steps.append(Step(count, misses, 0))
            done += count
        errors.append((hot - sum(page < hot for page in cache)) / (hot - pages) - 1)
    assert max(errors) < 0.05
