"""Where a cell's instructions went, from its repetitions' folded files."""

from collections import Counter
from typing import NamedTuple

from bufferlab.model.record import number_if_any
from bufferlab.report.groups import Group
from bufferlab.results.store import Results

SHOWN = 10
_LEAST_GROWTH = 0.001  # Of all the instructions. Sampling alone moves a function by less.


class Hotspot(NamedTuple):
    function: str
    """Or `[unnamed]`, for all that its binary does not name."""
    binary: str
    """A file's name, or `kernel`."""
    instructions: float
    """For a transaction, or for a whole command. In a comparison, how many more."""
    share: float
    """Of all the instructions. In a comparison, of those before."""


def instructions_of(results: Results, group: Group) -> Counter[tuple[str, str]]:
    """Gives the mean by function and binary, over all processes. Empty without `hotspots`."""
    paths = [(record, results.hotspots_path(record["key"])) for record in group.records]
    found = [(record, path) for record, path in paths if path.exists()]
    counts = Counter[tuple[str, str]]()
    for record, path in found:
        among = len(found) * (number_if_any(record["results"], "transactions") or 1)
        for line in path.read_text(errors="replace").splitlines():
            stack, _, count = line.rpartition(" ")
            if count.isdecimal() and len(frames := stack.split(";")) == 3:
                counts.update({(frames[2], frames[1]): int(count) / among})
    return counts


def largest(results: Results, group: Group) -> list[Hotspot]:
    counts = instructions_of(results, group) if group.cell.settings.hotspots else Counter()
    return [Hotspot(*place, n, n / counts.total()) for place, n in counts.most_common(SHOWN)]


def grown(before: Counter[tuple[str, str]], after: Counter[tuple[str, str]]) -> list[Hotspot]:
    more = (after - before).most_common(SHOWN) if before else []
    found = (Hotspot(*place, count, count / before.total()) for place, count in more)
    return [each for each in found if each.share >= _LEAST_GROWTH]
