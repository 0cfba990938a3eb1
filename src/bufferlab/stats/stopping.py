"""The correction for repeating until an interval looks narrow.

Such a run tends to stop when its values happen to lie close together, so its intervals miss the
truth more often than they say.
"""

from functools import cache

from bufferlab.stats.intervals import LEVEL

_RUNS = 8000
_LOOKS_AT_MOST = 30  # Past so many repetitions, a variance is known too well for a stop to bias it.


@cache
def inflation(least: int, most: int) -> float:
    """Gives what to divide an error rate by, where a run of that many repetitions chose its end.

    The true spread is unknown, so this is for the worst one. It is found by a seeded simulation.
    """
    if most <= least:
        return 1
    import numpy as np  # Slow to import, as SciPy is.
    from scipy import optimize, stats

    last = min(most, least + _LOOKS_AT_MOST)
    counts = np.arange(max(2, least), last + 1)
    # For normal values, each further one adds an independent square to the sum of squares.
    squares = np.random.RandomState(0).standard_normal((_RUNS, last - 1)) ** 2
    spreads = np.sqrt(squares.cumsum(axis=1)[:, counts - 2] / (counts - 1))
    widths = stats.t.isf((1 - LEVEL) / 2, counts - 1) * spreads / np.sqrt(counts)
    widths[:, -1] = 0  # At the cap it stops anyway.
    goals = np.geomspace(0.2, 20, 20)
    stops = np.array([(widths <= goal).argmax(axis=1) for goal in goals])
    seen = spreads[np.arange(_RUNS), stops]

    def excess(factor: float) -> float:
        # The mean is independent of the spreads, so the chance of a miss needs no more draws.
        reach = stats.t.isf((1 - LEVEL) / factor / 2, counts - 1)[stops] * seen
        return float(2 * stats.norm.sf(reach).mean(axis=1).max()) - (1 - LEVEL)

    return float(optimize.brentq(excess, 1, 100, xtol=0.01)) if excess(1) > 0 else 1
