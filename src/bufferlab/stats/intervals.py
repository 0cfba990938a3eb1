"""A mean with its interval, over independent repetitions."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

LEVEL = 0.95
TIMING_NOISE = 0.005
"""A few equal timings are not certainty: one repetition, run again, moves by about this share."""


@dataclass(frozen=True)
class Estimate:
    mean: float
    """Over the repetitions."""
    half_width: float | None
    """Of the 95% interval; None from a single repetition."""


def shared_by(ways: float, level: float = LEVEL) -> float:
    """Gives the level at which that many chances of an error are together as rare as one."""
    return 1 - (1 - level) / ways


def grain(values: Sequence[float]) -> float:
    """Gives the step that the values come in: 1 for whole numbers, 0.01 for hundredths, or 0."""
    if not all(map(math.isfinite, values)):
        return 0
    fractions = [Fraction(value).limit_denominator(10**6) for value in values]
    if not all(map(math.isclose, fractions, values)):
        return 0
    return 1 / max(fraction.denominator for fraction in fractions)


def with_spread(values: Sequence[float], least: float) -> Sequence[float]:
    """Gives as many values with the same mean, and at least that standard deviation."""
    if len(values) < 2 or statistics.stdev(values) >= abs(least):
        return values
    steps, mean = range(len(values)), statistics.fmean(values)
    return [mean + least * (step - steps[-1] / 2) / statistics.stdev(steps) for step in steps]


def least_spread(values: Sequence[float], noise: float, step: float) -> float:
    return max(noise * abs(statistics.fmean(values)), step)


def estimate(
    values: Sequence[float], level: float = LEVEL, noise: float = 0, step: float = 0
) -> Estimate | None:
    """Gives the mean, whose values vary by at least `step`, and by the share `noise` of it."""
    from scipy import stats  # Slow to import, and most commands need none of it.

    values = with_spread(values, least_spread(values, noise, step)) if values else values
    if len(set(values)) < 2:
        return Estimate(values[0], 0 if values[1:] else None) if values else None
    error = statistics.stdev(values) / len(values) ** 0.5
    _, half_width = stats.t.interval(level, len(values) - 1, scale=error)
    return Estimate(statistics.fmean(values), float(half_width))


def is_within(values: Sequence[float], percent: float) -> bool:
    found = estimate(values, noise=TIMING_NOISE)
    width = found.half_width if found else None
    return width is not None and width <= abs(statistics.fmean(values)) * percent / 100


class Interval(NamedTuple):
    value: float
    """The best estimate."""
    low: float
    """Its lower end."""
    high: float
    """Its upper end."""

    @classmethod
    def around(cls, value: float, half_width: float) -> "Interval":
        return cls(value, value - half_width, value + half_width)

    def as_ratio(self) -> "Interval":
        """Turns an interval of logarithms into one of ratios."""
        return Interval(*(math.exp(min(end, 700)) for end in self))

    def clipped(self, least: float, most: float) -> "Interval":
        return Interval(*(min(max(end, least), most) for end in self))

    def lies_within(self, least: float | None, most: float | None) -> bool | None:
        """Says whether it lies between the bounds, or gives None if it holds one of them."""
        least, most = -math.inf if least is None else least, math.inf if most is None else most
        if least <= self.low and self.high <= most:
            return True
        return False if self.high < least or most < self.low else None
