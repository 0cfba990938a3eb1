"""Tests of a difference or a ratio, and the correction for making many."""

import math
import statistics
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from scipy import stats

from bufferlab.stats.intervals import LEVEL, Interval, estimate, with_spread


@dataclass(frozen=True)
class Difference:
    change: float
    half_width: float
    p_value: float


@dataclass(frozen=True)
class Samples:
    before: Sequence[float]
    after: Sequence[float]
    paired: bool = False
    """The two lists then match one to one."""
    noise: float = 0
    """The least standard deviation to assume of a value, as a share of it."""

    def difference(self, level: float = LEVEL) -> Difference | None:
        """Of after - before: within the pairs, or else by Welch's test."""
        return self._test(self.before, self.after, level, in_logs=False)

    def ratio(self, level: float = LEVEL) -> Interval | None:
        """Of after / before. None with too few values, or with nothing but zeros."""
        if min(len(self.before), len(self.after)) < 2:
            return None
        if min(*self.before, *self.after) <= 0:
            return self._fieller(level)
        logs = ([math.log(value) for value in side] for side in (self.before, self.after))
        found = self._test(next(logs), next(logs), level, in_logs=True)
        return Interval.around(found.change, found.half_width).as_ratio() if found else None

    def _test(
        self, before: Sequence[float], after: Sequence[float], level: float, in_logs: bool
    ) -> Difference | None:
        if min(len(before), len(after)) < 2:
            return None
        change = statistics.fmean(after) - statistics.fmean(before)
        floors = [self.noise * (1 if in_logs else statistics.fmean(x)) for x in (before, after)]
        sides = [with_spread(after, floors[1]), with_spread(before, floors[0])]
        if self.paired:
            changes = [new - old for old, new in zip(before, after, strict=True)]
            sides = [with_spread(changes, math.hypot(*floors))]
        if all(len(set(side)) == 1 for side in sides):
            return Difference(change, 0, 0.0 if change else 1.0)
        with warnings.catch_warnings(action="ignore"):  # It warns of a side that never varies.
            if self.paired:
                test = stats.ttest_1samp(sides[0], 0)
            else:
                test = stats.ttest_ind(*sides, equal_var=False)
        return Difference(change, test.confidence_interval(level).high - change, float(test.pvalue))

    def _fieller(self, level: float) -> Interval | None:
        """Zero has no logarithm. These are the r for which after - r · before could be 0."""
        top, bottom = estimate(self.after, level), estimate(self.before, level)
        if not top or not bottom or min(*self.before, *self.after) < 0:
            return None
        if top.mean == bottom.mean == 0:
            return None
        top_width, bottom_width = top.half_width or 0, bottom.half_width or 0
        link = 0.0
        if self.paired and top_width and bottom_width:
            link = statistics.correlation(self.before, self.after) * top_width * bottom_width
        # a·r² - 2·b·r + c is at most 0.
        a, c = bottom.mean**2 - bottom_width**2, top.mean**2 - top_width**2
        b = top.mean * bottom.mean - link
        far = b + math.sqrt(max(0, b * b - a * c))
        return Interval(
            top.mean / bottom.mean if bottom.mean else math.inf,
            0 if c <= 0 else c / far if far > 0 else math.inf,
            max(0, far / a) if a > 0 else math.inf,
        )


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted, so that 0.05 bounds the chance of any false alarm. SciPy has no Holm."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, p_values[index] * (len(p_values) - rank)))
        adjusted[index] = highest
    return adjusted
