"""Rates as people read them. A user's slow queries may run at far under one a second."""

import math


def rate_decimals(rate: float) -> int:
    """Gives the decimals to show: one, or as many as show two digits."""
    return 1 - math.floor(math.log10(rate)) if 0 < rate < 1 else 1


def format_rate(rate: float) -> str:
    return f"{rate:,.{rate_decimals(rate)}f}"
