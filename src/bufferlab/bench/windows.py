"""How well the default experiment's windows stand for a long run."""

import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from bufferlab.base.errors import LabError
from bufferlab.bench.ratios import Ratio
from bufferlab.bench.session import Session
from bufferlab.campaign.capacity import usable_cores
from bufferlab.campaign.running import run_experiment
from bufferlab.measure.repetition import measure
from bufferlab.model.record import number
from bufferlab.report.groups import TPS, groups_of

_LONGER = 20


def time_in_windows(session: Session) -> Iterator[Ratio]:
    """Gives the windows' share of the host's time, added up over all guests."""
    records = session.default_run[0].records.values()
    windows = sum(number(record["results"], "wall_seconds") for record in records)
    whole = sum(sum(record["phase_seconds"].values()) for record in records)
    yield Ratio("measuring / the default experiment", [windows], [whole], "s")


def deviation(session: Session) -> Iterator[Ratio]:
    for group in groups_of(session.default_run[0]):
        spread, what = statistics.stdev(group.values(TPS)), f"{group.name}: deviation / mean"
        yield Ratio(what, [spread], [group.mean(TPS)], "a second", at_most=0.03)


def fills(session: Session) -> Iterator[Ratio]:
    """Runs one stream after several fills, to show how much of the spread is the fill's."""
    results, lab = session.default_run[0], session.lab
    for group in groups_of(results):
        settings, (first, *others) = group.cell.settings, group.values(TPS)
        materials = lab.image(settings), lab.dataset(settings), settings
        run = partial(measure, *materials, seed=results.experiment.seed, stream_of=1)
        with ThreadPoolExecutor(usable_cores()) as pool:
            records = [pool.submit(run, repetition=2 + n) for n in range(len(others))]
        spread = statistics.stdev(
            [first, *(number(each.result()["results"], "tps") for each in records)]
        )
        what = f"{group.name}: deviation over fills / mean"
        yield Ratio(what, [spread], [group.mean(TPS)], "a second")


def against_long_windows(session: Session) -> Iterator[Ratio]:
    short, _ = session.default_run
    cells = []
    for cell in short.experiment.cells:
        length = {"transactions": _LONGER * (cell.settings.transactions or 0)}
        cells.append(replace(cell, settings=cell.settings.model_copy(update=length)))
    experiment = replace(short.experiment, cells=tuple(cells), repetitions=1, claims=())
    long = run_experiment(session.lab, experiment, Path("long.toml"), session.new_folder("long"))
    if long.failures:
        raise LabError("a long window failed", hint="its error is above")
    for ours, theirs in zip(groups_of(short), groups_of(long), strict=True):
        what = f"{ours.name}: window / one {_LONGER} times as long"
        yield Ratio(what, [ours.mean(TPS)], [theirs.mean(TPS)], "a second", 0.9, 1.1)
