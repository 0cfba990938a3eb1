"""Where a cell's instructions went, from its repetitions' folded files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bufferlab.model.record import number_if_any
from bufferlab.report.groups import Group
from bufferlab.results.store import Results
from bufferlab.stats.comparisons import Samples, significant

SHOWN = 10
_LEAST_GROWTH = 0.001  # Of all the instructions. Sampling alone moves a function by less.
Place = tuple[str, str]
"""A function, and its binary."""


class Hotspot(NamedTuple):
    function: str
    """Or `[unnamed]`, for all that its binary does not name."""
    binary: str
    """A file's name, or `kernel`."""
    instructions: float
    """For a transaction, or for a whole command."""
    share: float
    """Of all the instructions."""


class Growth(NamedTuple):
    function: str
    """As in a Hotspot."""
    binary: str
    """The same."""
    instructions: float
    """How many more."""
    half_width: float
    """Of that figure's 95% interval."""
    share: float
    """Of all the instructions before."""
    is_shown: bool
    """By more than the noise of all the functions that were searched."""
    repetitions: int
    """Behind each side."""


def read_folded(path: Path) -> Iterator[tuple[str, int]]:
    """Gives each stack of a folded file with its count. Other lines are skipped."""
    for line in path.read_text(errors="replace").splitlines():
        stack, _, count = line.rpartition(" ")
        if count.isdecimal():
            yield stack, int(count)


def _by_repetition(results: Results, group: Group) -> list[Counter[Place]]:
    """Gives each one's instructions for a transaction, over all processes."""
    found = []
    for record in group.records if group.cell.settings.hotspots else ():
        if (path := results.hotspots_path(record["key"])).exists():
            found.append(counts := Counter[Place]())
            among = number_if_any(record["results"], "transactions") or 1
            for stack, count in read_folded(path):
                if len(frames := stack.split(";")) == 3:
                    counts.update({(frames[2], frames[1]): count / among})
    return found


def _mean(repetitions: Sequence[Counter[Place]]) -> Counter[Place]:
    mean = Counter[Place]()
    for counts in repetitions:
        mean.update({place: count / len(repetitions) for place, count in counts.items()})
    return mean


def largest(results: Results, group: Group) -> list[Hotspot]:
    counts = _mean(_by_repetition(results, group))
    return [Hotspot(*place, n, n / counts.total()) for place, n in counts.most_common(SHOWN)]


def grown(before: Results, first: Group, after: Results, second: Group) -> list[Growth]:
    """Gives the functions that are shown to have grown, and then the one that grew most if not."""
    then, now = _by_repetition(before, first), _by_repetition(after, second)
    total, count = _mean(then).total(), min(len(then), len(now))
    searched = (place for place, n in _mean(now).items() if n >= _LEAST_GROWTH * total)
    samples = {
        place: Samples([x[place] for x in then], [x[place] for x in now], step=0)
        for place in searched
    }
    tests = {place: test for place, each in samples.items() if (test := each.difference())}
    shown = significant({place: test.p_value for place, test in tests.items()})
    found = [
        Growth(*place, test.change, test.half_width, test.change / total, place in shown, count)
        for place, test in tests.items()
        if total and test.change >= _LEAST_GROWTH * total
    ]
    found.sort(key=lambda each: -each.instructions)
    return [x for x in found if x.is_shown][:SHOWN] + [x for x in found[:1] if not x.is_shown]
