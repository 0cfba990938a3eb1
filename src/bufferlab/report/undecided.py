"""What to say where a difference is not shown: its estimate, and what would settle it."""

import math

from scipy import stats

from bufferlab.stats.intervals import LEVEL, Interval

_MOST_REPETITIONS = 999


def times_in_words(ratio: Interval, what: str) -> str:
    return f"{ratio.value:.2f} times {what} ({ratio.low:.2f} to {ratio.high:.2f})"


def repetitions_to_narrow(count: int, half_width: float, wanted: float) -> int | None:
    """Gives how many would narrow an interval from so many to that width, if any number would."""

    def width(repetitions: int) -> float:
        return float(stats.t.isf((1 - LEVEL) / 2, repetitions - 1)) / math.sqrt(repetitions)

    tried = range(count + 1, _MOST_REPETITIONS + 1)
    if half_width * width(tried.stop) > wanted * width(count):
        return None
    return next((n for n in tried if half_width * width(n) <= wanted * width(count)), None)


def what_would_settle(ratio: Interval, count: int, margin: float) -> str:
    """Says what would show the difference, or else that it is under the margin.

    With a count of 1, the interval is from one window's batches.
    """
    if ratio.lies_within(1 - margin, 1 + margin):
        return f"Any difference is under {margin:.0%}."
    if not 0 < ratio.low <= ratio.high < math.inf:
        return "Longer windows would settle it."
    effect, half_width = abs(math.log(ratio.value)), math.log(ratio.high / ratio.value)
    wanted = max(effect, math.log1p(margin) - effect)
    if count == 1:
        times = max(1.1, (half_width / wanted) ** 2)
        return f"A window about {times:.1f} times as long would settle it."
    if not (needed := repetitions_to_narrow(count, half_width, wanted)):
        return "Longer windows would settle it."
    longer = f"windows {needed / count:.1f} times as long"
    return f"About {needed} repetitions would settle it, or {longer}."
