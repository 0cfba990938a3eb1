"""Seeded simulations of whole runs, from the choice of when to stop to what is then said."""

import math
import random
from dataclasses import replace
from pathlib import Path

import pytest
import tomli_w
from records import record, stored

from bufferlab.advice.conducting import REPETITIONS
from bufferlab.advice.question import Asked
from bufferlab.base.sizes import MIB
from bufferlab.engines.postgres.work import PostgresWork
from bufferlab.model.machine import load_machine
from bufferlab.model.settings import Settings
from bufferlab.report.cache_choice import choose_cache
from bufferlab.report.groups import TPS, groups_of
from bufferlab.stats.stopping import inflation


def slack(trials):
    """Two standard errors of a rate of 5%."""
    return 2 * math.sqrt(0.05 * 0.95 / trials)


def runs(folder, text, speeds, noise, trials):
    """The groups of each run of that file, whose cells have these true speeds."""
    run, draw = stored(folder, text, only=lambda _: False), random.Random(2002).gauss
    for _ in range(trials):
        run.records.clear()
        while pending := run.pending():
            for each in pending:
                tps = speeds[each.cell.number - 1] * draw(1, noise)
                run.records[each.key] = record(tps=tps, workload_sha256=str(each.number))
        yield groups_of(run)


def of_advise():
    """Four sizes, and two what-ifs."""
    asked = Asked({}, Settings(), PostgresWork(), load_machine("study"), 768 * MIB, 600 * MIB)
    return replace(asked.draft(Path()), repetitions=REPETITIONS).text


def test_advise_repeats_as_often_whatever_it_sees_and_its_intervals_cover(tmp_path):
    trials = 300
    found = list(runs(tmp_path / "run", of_advise(), [100] * 5 + [200], 0.04, trials))
    assert len({len(group.records) for groups in found for group in groups}) == 1
    gains = [groups[5].against(groups[0], TPS).ratio() for groups in found]
    assert sum(not gain.low <= 2 <= gain.high for gain in gains) / trials <= 0.05 + slack(trials)


@pytest.mark.parametrize(("sizes", "repetitions"), [(4, REPETITIONS), (8, 8)])
def test_no_size_just_outside_the_margin_is_often_shown_to_be_in(tmp_path, sizes, repetitions):
    trials, file = 200, {"repetitions": repetitions}
    file["cell"] = [{"name": f"c{n}", "cache": f"{8 * n}M"} for n in range(1, sizes + 1)]
    speeds = [94.99] * (sizes - 1) + [100]
    choices = map(choose_cache, runs(tmp_path / "run", tomli_w.dumps(file), speeds, 0.01, trials))
    wrong = sum(choice.is_shown and choice.group.cell.number < sizes for choice in choices)
    assert wrong / trials <= 0.05 + slack(trials)


@pytest.mark.parametrize(("least", "most", "noise"), [(3, 5, 0.04), (2, 8, 0.05)])
def test_intervals_cover_where_a_precision_ends_the_run(tmp_path, least, most, noise):
    trials = 1000
    text = f'repetitions = {least}\nprecision = "5%"\nmax_repetitions = {most}\n'
    found = [x.estimate(TPS) for (x,) in runs(tmp_path / "run", text, [100], noise, trials)]
    misses = sum(abs(each.mean - 100) > each.half_width for each in found)
    assert misses / trials <= 0.05 + slack(trials)


def test_only_a_run_that_may_stop_early_is_corrected_and_more_for_more_chances():
    assert 1 == inflation(3, 3) < inflation(3, 5) < inflation(3, 12) < inflation(2, 12) < 10
