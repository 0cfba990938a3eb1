"""The file in which `capture` keeps the server's counts: a named row for each reading, or look."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import MIB
from bufferlab.inputs.sources import read_text

LOOK = "look"
Looks = Mapping[str, Mapping[str, float]]


def figures_of(
    rows: Sequence[Sequence[str]], sums: Mapping[str, Sequence[Sequence[str]]]
) -> dict[str, float]:
    """Adds up the rows of an engine's `counts_query`, as its `work_done` says."""
    counts = {row[0]: int(row[1]) for row in rows if row[1:] and row[1].isdecimal()}
    found = {x: next((y for y in sets if counts.keys() >= {*y}), None) for x, sets in sums.items()}
    return {name: sum(counts[row] for row in rows) for name, rows in found.items() if rows}


def write_counters(path: Path, looks: Looks) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, [LOOK, *next(iter(looks.values()))], extrasaction="ignore")
        writer.writeheader()
        writer.writerows({LOOK: name, **figures} for name, figures in looks.items())


def read_counters(path: Path) -> Looks:
    hint = "give the file as `bufferlab capture` wrote it"
    try:
        rows = csv.DictReader(read_text(path, 64 * MIB, hint).splitlines())
        return {row.pop(LOOK): {name: int(x) for name, x in row.items()} for row in rows}
    except (KeyError, ValueError, TypeError, csv.Error):
        raise BadInput(f"{path}: is not a table of a server's counts", hint=hint) from None


def counted_between(
    looks: Looks, marks: Mapping[str, int], first: int, last: int
) -> dict[str, float]:
    """Gives what the server counted over those transactions of its log.

    `marks` has how many began before each look. Between two looks, each is taken to cost the same.
    """
    known = [name for name in looks if name in marks]
    places = [marks[name] for name in known]
    if not known or (covered := min(last, places[-1]) - max(first, places[0])) < (last - first) / 2:
        return {}
    found = {}
    for figure in looks[known[0]]:
        start, end = np.interp([first, last], places, [looks[name][figure] for name in known])
        found[figure] = float(end - start) * (last - first) / covered
    return found
