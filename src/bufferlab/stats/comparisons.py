"""Tests of a difference or a ratio, and the correction for making many."""

import math
import statistics
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from scipy import stats

from bufferlab.stats.intervals import LEVEL, Interval, grain, least_spread, shared_by, with_spread

_Key = TypeVar("_Key")


@dataclass(frozen=True)
class Difference:
    change: float
    """After, less before."""
    half_width: float
    """Of its interval."""
    p_value: float
    """Before any correction."""


@dataclass(frozen=True)
class Samples:
    before: Sequence[float]
    """The baseline's values."""
    after: Sequence[float]
    """The other cell's."""
    paired: bool = False
    """The two lists then match one to one."""
    noise: float = 0
    """The least standard deviation to assume of a value, as a share of it."""
    step: float | None = None
    """The same in the values' own unit: what one event adds. A few small counts often differ by
    equal amounts, which is no certainty. By default it is the step that the values come in."""
    inflation: float = 1
    """What error rates are divided by, if the run chose when to stop."""

    def difference(self, level: float = LEVEL) -> Difference | None:
        """Tests after - before: within the pairs, or else by Welch's test."""
        return self._test(self.before, self.after, level, in_logs=False)

    def ratio(self, level: float = LEVEL) -> Interval | None:
        """Gives after / before, or None with too few values or with nothing but zeros."""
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
        floors = [
            self._floor(side) / (statistics.fmean(side) if in_logs else 1)
            for side in (self.before, self.after)
        ]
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
        high = test.confidence_interval(shared_by(self.inflation, level)).high
        return Difference(change, high - change, min(1.0, float(test.pvalue) * self.inflation))

    def _floor(self, side: Sequence[float]) -> float:
        step = grain([*self.before, *self.after]) if self.step is None else self.step
        return least_spread(side, self.noise, step)

    def _fieller(self, level: float) -> Interval | None:
        """Gives a ratio's interval by Fieller's method.

        Zero has no logarithm. These are the r for which after - r · before could be 0.
        """
        top, bottom = statistics.fmean(self.after), statistics.fmean(self.before)
        if min(*self.before, *self.after) < 0 or top == bottom == 0:
            return None

        def reach(side: Sequence[float]) -> float:
            """Gives the square of a half-width, for each unit of variance."""
            tail = (1 - shared_by(self.inflation, level)) / 2
            return float(stats.t.isf(tail, len(side) - 1)) ** 2 / len(side)

        # The floors are added, so that they remain where the pairs' own spreads cancel.
        top_square, bottom_square = (
            reach(side) * (statistics.variance(side) + self._floor(side) ** 2)
            for side in (self.after, self.before)
        )
        link = 0.0
        if self.paired:
            link = reach(self.before) * statistics.covariance(self.before, self.after)
        # a·r² - 2·b·r + c is at most 0.
        a, b, c = bottom**2 - bottom_square, top * bottom - link, top**2 - top_square
        far = b + math.sqrt(max(0, b * b - a * c))
        return Interval(
            top / bottom if bottom else math.inf,
            0 if c <= 0 else c / far if far > 0 else math.inf,
            max(0, far / a) if a > 0 else math.inf,
        )


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusts p-values, so that 0.05 bounds the chance of any false alarm. SciPy has no Holm."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, p_values[index] * (len(p_values) - rank)))
        adjusted[index] = highest
    return adjusted


def significant(p_values: Mapping[_Key, float], searches: int = 1) -> list[_Key]:
    """Gives the keys whose p-values are significant after Holm's correction, in their order.

    `searches` is how many such families of tests this one was picked from.
    """
    adjusted = holm(list(p_values.values()))
    return [key for key, p in zip(p_values, adjusted, strict=True) if p * searches < 1 - LEVEL]
