"""The two ways in which a benchmark measures cells: in this process, or as a user does."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tomli_w

from bufferlab.bench.processes import cost_of
from bufferlab.campaign.capacity import usable_cores
from bufferlab.lab.lab import Lab
from bufferlab.measure.repetition import measure
from bufferlab.model.record import Record
from bufferlab.report.groups import Group, groups_of
from bufferlab.results.store import load_results

EXPERIMENT = "experiment.toml"


def records_of(lab: Lab, cells: Sequence[Mapping[str, object]]) -> list[Record]:
    """Runs one repetition of each, side by side."""
    every = [(lab.image(x), lab.dataset(x), x) for x in map(lab.settings, cells)]
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(lambda each: measure(*each, seed=1, repetition=1), every))


def groups_from(folder: Path, experiment: Mapping[str, object], flags: str) -> list[Group]:
    """Writes the experiment into the folder, and runs it with those options."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / EXPERIMENT).write_text(tomli_w.dumps(experiment))
    cost_of("run", folder / EXPERIMENT, *flags.split(), "--out", folder / "run")
    return groups_of(load_results(folder / "run"))
