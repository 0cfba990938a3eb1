"""A short sample of a known law must foretell a run a hundred times as long."""

from collections import Counter

import numpy as np
import pytest

from bufferlab.stats.footprint import Footprint

PAGES, SAMPLE = 40_000, 3000


def scattered(weights):
    return np.random.default_rng(0).permutation(weights)


LAWS = {
    "even": np.ones(PAGES),
    "a hot range": np.where(np.arange(PAGES) < PAGES // 5, 16.0, 1.0),
    "a smooth skew": 1 / np.arange(1, PAGES + 1) ** 0.86,
    "scattered hot pages alone": scattered(np.arange(PAGES) < 3000).astype(float),
    "a scattered power law": scattered(1 / np.arange(1, PAGES + 1) ** 0.86),
}


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize(("length", "error"), [(500, 0.05), (20_000, 0.15), (300_000, 0.45)])
def test_the_pages_of_a_run_of_another_length(law, length, error):
    chances = LAWS[law] / LAWS[law].sum()
    drawn = np.random.default_rng(1).choice(PAGES, SAMPLE, p=chances)
    footprint = Footprint.of(Counter((1, int(page)) for page in drawn), 0, SAMPLE)
    right = (1 - (1 - chances) ** length).sum()
    assert footprint.pages(length).sum() == pytest.approx(right, rel=error)


def test_readers_who_tidy_up_make_the_pages_change_sooner_and_not_fewer():
    draws, untidy = iter(np.random.default_rng(1).integers(0, 10_000, (100_000, 2))), set()

    def run(transactions):
        changes, tidied = Counter(), []
        for _, (read, changed) in zip(range(transactions), draws):  # noqa: B905
            tidied += [(1, int(read))] if read in untidy else []
            untidy.discard(read)
            untidy.add(changed)
            changes[1, int(changed)] += 1
        return changes, tidied

    changes, tidied = run(4000)
    footprint = Footprint.of(changes, 0, 4000, tidied)
    run(50_000)
    changes, tidied = run(10_000)
    assert footprint.pages(10_000).sum() == pytest.approx(len({*changes, *tidied}), rel=0.1)
    assert footprint.pages(10**7).sum() == pytest.approx(10_000, rel=0.1)


def test_the_space_between_two_tables_of_one_file_is_not_taken_for_pages():
    drawn = np.random.default_rng(1).integers(0, 10_000, SAMPLE)
    changes = Counter((0, int(page + (page >= 5000) * 10**6)) for page in drawn)
    assert Footprint.of(changes, 0, SAMPLE).pages(10**7).sum() == pytest.approx(10_000, rel=0.1)


def test_a_workload_that_changes_nothing():
    assert Footprint.of({}, 0, 100).pages(1000).sum() == 0


def test_an_even_spread_gives_back_what_was_seen():
    footprint = Footprint.even(700, 1000, 50)
    assert footprint.pages(50).sum() == pytest.approx(700, rel=0.01)
    assert footprint.pages(10**6).sum() == pytest.approx(1000, rel=0.01)
