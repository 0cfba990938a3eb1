"""Any number of latencies, in a memory that does not grow with them."""

import bisect
import itertools
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

_DIGITS = 4
_POWERS = 10 ** np.arange(19)


@dataclass
class Latencies:
    """In microseconds. The mean is exact, and a percentile has four digits."""

    count: int = 0
    """How many there are."""
    total: int = 0
    """Their sum."""
    histogram: Counter[int] = field(default_factory=Counter)
    """How many have each value, once it is cut to its first digits."""

    @classmethod
    def of(cls, values: NDArray[np.int64]) -> "Latencies":
        unit = _POWERS[np.maximum(0, np.searchsorted(_POWERS, values, "right") - _DIGITS)]
        return cls(len(values), int(values.sum()), Counter((values // unit * unit).tolist()))

    @classmethod
    def joined(cls, parts: Iterable["Latencies"]) -> "Latencies":
        whole = cls()
        for part in parts:
            whole.add(part)
        return whole

    def add(self, other: "Latencies") -> None:
        self.count += other.count
        self.total += other.total
        self.histogram.update(other.histogram)

    @property
    def mean_ms(self) -> float:
        return self.total / self.count / 1000

    @property
    def error_ms(self) -> float:
        """The standard error of that mean."""
        squares = sum(value * value * count for value, count in self.histogram.items())
        return (
            math.sqrt(max(0, squares / self.count - (self.total / self.count) ** 2) / self.count)
            / 1000
        )

    def percentile_ms(self, percent: int) -> float:
        values = sorted(self.histogram)
        ranks = list(itertools.accumulate(map(self.histogram.__getitem__, values)))
        return values[bisect.bisect_right(ranks, (self.count * percent - 1) // 100)] / 1000
