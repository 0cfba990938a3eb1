"""What a benchmark gives: figures, each with its place in the benchmark's table."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bufferlab.stats.intervals import TIMING_NOISE, Interval, estimate


@dataclass(frozen=True)
class Figure:
    row: str
    """What was run."""
    column: str
    """What was measured."""
    ours: Sequence[float]
    """The measurements. With none, the figure is `none`."""
    against: Sequence[float] = ()
    """If it is a ratio, what each of those is divided by. Both are from one run."""
    at_least: float | None = None
    """The target's lower end."""
    at_most: float | None = None
    """The target's upper end."""
    form: Literal["", "sides", "count"] = ""
    """A ratio may be shown as `3 / 2 = 1.50`, or as `2 of 3`."""

    @property
    def interval(self) -> Interval:
        """The mean, of ratios the geometric one, with its 95% interval. One value has no width."""
        pairs = zip(self.ours, self.against, strict=bool(self.against))
        logs = [math.log(a / b or 1e-9) for a, b in pairs]
        found = estimate(logs) if logs else estimate(self.ours, noise=TIMING_NOISE)
        assert found
        around = Interval.around(found.mean, found.half_width or 0)
        return around.as_ratio() if self.against else around

    @property
    def is_missed(self) -> bool:
        value = round(self.interval.value, 9) if self.ours else math.nan
        return value < (self.at_least or -math.inf) or value > (self.at_most or math.inf)

    def __str__(self) -> str:
        if not self.ours:
            return "none"
        value, low, high = self.interval
        if self.form == "count":
            return f"{sum(self.ours):,.0f} of {sum(self.against):,.0f}"
        if not self.against:
            spread = f" ± {_in_digits(high - value, like=value)}" if self.ours[1:] else ""
            return _in_digits(value) + spread
        sides = " / ".join(_in_digits(statistics.fmean(x)) for x in (self.ours, self.against))
        ratio = f"{value:.2f}" + (f" ({low:.2f} to {high:.2f})" if self.ours[1:] else "")
        return f"{sides} = {ratio}" if self.form == "sides" else ratio


def _in_digits(value: float, like: float | None = None) -> str:
    """Rounds as `like` is rounded: to three digits, but to no more than three decimals."""
    size = abs(value if like is None else like)
    return f"{value:,.{sum(size < bound for bound in (100, 10, 1))}f}"


def table_of(figures: Sequence[Figure]) -> list[list[str]]:
    """Gives the heading and the rows. A figure that misses its target is in Markdown's bold."""
    columns = list(dict.fromkeys(figure.column for figure in figures))
    rows: dict[str, dict[str, str]] = {}
    for figure in figures:
        text = f"**{figure}**" if figure.is_missed else str(figure)
        rows.setdefault(figure.row, {})[figure.column] = text
    body = ([name, *(cells.get(x, "") for x in columns)] for name, cells in rows.items())
    return [["", *columns], *body]
