"""Tests of a difference, and the correction for making many."""

import statistics
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from scipy import stats

from bufferlab.stats.intervals import LEVEL


@dataclass(frozen=True)
class Difference:
    change: float
    half_width: float
    p_value: float


def difference(
    before: Sequence[float], after: Sequence[float], level: float = LEVEL
) -> Difference | None:
    """Welch's test of after - before, which does not assume that the two are equally noisy."""
    if min(len(before), len(after)) < 2:
        return None
    change = statistics.fmean(after) - statistics.fmean(before)
    if len(set(before)) == len(set(after)) == 1:
        return Difference(change, 0, 0.0 if change else 1.0)
    with warnings.catch_warnings(action="ignore"):  # It warns of a side that never varies.
        test = stats.ttest_ind(after, before, equal_var=False)
    return Difference(change, test.confidence_interval(level).high - change, float(test.pvalue))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted, so that 0.05 bounds the chance of any false alarm. SciPy has no Holm."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, p_values[index] * (len(p_values) - rank)))
        adjusted[index] = highest
    return adjusted
