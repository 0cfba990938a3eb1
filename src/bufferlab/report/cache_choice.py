"""Which size of cache a sweep speaks for."""

from collections.abc import Sequence
from dataclasses import dataclass

from bufferlab.report.groups import LATENCY_P99, Group, Measure, ranking
from bufferlab.stats.intervals import shared_by

MARGIN = 0.05
"""A cache whose throughput is this close to the best is as good."""
LATENCY_MARGIN = 0.2
"""The same for the 99th percentile of the latency, which a window's ten slowest decide."""
_RIVALS_AT_MOST = 8  # Tests against the fastest few keep the work in proportion to the cells.


@dataclass(frozen=True)
class Choice:
    group: Group
    """The size to choose."""
    best: Group
    """The fastest."""
    is_shown: bool
    """Otherwise only the means speak for it."""
    undecided: Sequence[Group] = ()
    """Smaller ones that are not shown to be worse."""
    passed_over: Sequence[Group] = ()
    """Smaller ones that would have done, had they not been getting worse."""


def margin_of(measure: Measure) -> float:
    return LATENCY_MARGIN if measure is LATENCY_P99 else MARGIN


def cache_sweep(groups: Sequence[Group]) -> list[Group]:
    """Gives the cells that differ in their cache alone, if any others are only a few what-ifs."""
    families: dict[object, list[Group]] = {}
    for group in groups:
        families.setdefault(group.cell.settings.model_copy(update={"cache": 0}), []).append(group)
    sweep, *others = sorted(families.values(), key=len, reverse=True)
    are_what_ifs = len(others) < len(sweep) and all(len(family) == 1 for family in others)
    return sweep if len(sweep) > 1 and are_what_ifs else []


def choose_cache(sweep: Sequence[Group]) -> Choice:
    """Gives the smallest that is shown to be within the margin of every other.

    With a `rate`, only those that hold the load are in the running, if any do. One that was still
    getting worse is chosen only if all that are good enough were.
    """
    sweep = [group for group in sweep if group.holds_the_load] or sweep
    margin = margin_of(measure := ranking(sweep))
    ranked = sorted(sweep, key=lambda group: -group.merit(measure))
    by_size = sorted(ranked, key=lambda group: group.cell.settings.cache)
    good = [x for x in by_size if x.merit(measure) >= (1 - margin) * ranked[0].merit(measure)]
    lasting = [group for group in good if not group.is_worsening] or good
    passed_over = good[: good.index(lasting[0])]
    # Each size but the best might pass by luck, and only an interval's lower end can let it.
    level = shared_by(max(1, (len(sweep) - 1) / 2))
    undecided: list[Group] = []
    for group in (x for x in by_size if x in lasting or x not in good):
        rivals = (other for other in ranked[:_RIVALS_AT_MOST] if other is not group)
        ratios = [group.gain_over(other, measure, level) for other in rivals]
        holds = [ratio.lies_within(1 - margin, None) if ratio else None for ratio in ratios]
        if all(holds):
            return Choice(group, ranked[0], True, undecided, passed_over)
        if False not in holds:
            undecided.append(group)
    return Choice(lasting[0], ranked[0], False, passed_over=passed_over)
