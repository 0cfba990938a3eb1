"""Measures cells in this process, side by side."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from bufferlab.campaign.capacity import usable_cores
from bufferlab.lab.lab import Lab
from bufferlab.measure.repetition import measure
from bufferlab.model.record import Record


def records_of(lab: Lab, cells: Sequence[Mapping[str, object]]) -> list[Record]:
    """Runs one repetition of each."""
    every = [(lab.image(x), lab.dataset(x), x) for x in map(lab.settings, cells)]
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(lambda each: measure(*each, seed=1, repetition=1), every))
