"""What a benchmark gives: one thing against another, measured in the same run."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from bufferlab.stats.intervals import Interval, estimate


@dataclass(frozen=True)
class Ratio:
    what: str
    """The two things that are compared."""
    ours: Sequence[float]
    """The measurements above the line."""
    against: Sequence[float]
    """Measured in turns with `ours`, so that the two pair up."""
    unit: str
    """Of both sides."""
    at_least: float = 0
    """The target's lower end."""
    at_most: float = math.inf
    """The target's upper end."""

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
        target = [f"at least {self.at_least:g}"] if self.at_least else []
        target += [f"at most {self.at_most:g}"] if math.isfinite(self.at_most) else []
        return [
            self.what,
            *sides,
            f"{value:.4g}" + (f" ({low:.3g} to {high:.3g})" if len(self.ours) > 1 else ""),
            " and ".join(target),
            self.outcome if target else "",
        ]


HEADINGS = ("what", "measured", "against", "ratio", "target", "outcome")
