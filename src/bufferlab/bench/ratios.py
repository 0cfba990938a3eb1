"""What a benchmark gives: one thing against another, measured in the same run."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from bufferlab.stats.intervals import Interval, estimate


@dataclass(frozen=True)
class Ratio:
    what: str
    ours: Sequence[float]
    against: Sequence[float]
    """Measured in turns with `ours`, so that the two pair up."""
    unit: str
    at_least: float = 0
    at_most: float = math.inf

    @property
    def interval(self) -> Interval:
        """The geometric mean of the pairs' ratios, and its 95% interval. One pair has no width."""
        found = estimate(
            [math.log(a / b or 1e-9) for a, b in zip(self.ours, self.against, strict=True)]
        )
        assert found
        return Interval.around(found.mean, found.half_width or 0).as_ratio()

    @property
    def outcome(self) -> str:
        words = {True: "met", False: "missed", None: "within noise"}
        return words[self.interval.lies_within(self.at_least, self.at_most)]

    def row(self) -> list[str]:
        value, low, high = self.interval
        sides = (f"{statistics.fmean(side):,.4g} {self.unit}" for side in (self.ours, self.against))
        target = [f"at least {self.at_least:g}"] * bool(self.at_least)
        target += [f"at most {self.at_most:g}"] * math.isfinite(self.at_most)
        return [
            self.what,
            *sides,
            f"{value:.4g}" + (f" ({low:.3g} to {high:.3g})" if len(self.ours) > 1 else ""),
            " and ".join(target),
            self.outcome if target else "",
        ]


HEADINGS = ("what", "measured", "against", "ratio", "target", "outcome")
