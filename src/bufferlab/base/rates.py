"""Rates and times as people read them. Either may lie far under one."""

import math


def rate_decimals(rate: float) -> int:
    """Gives the decimals to show: one, or as many as show two digits."""
    return 1 - math.floor(math.log10(rate)) if 0 < rate < 1 else 1


def format_rate(rate: float) -> str:
    return f"{rate:,.{rate_decimals(rate)}f}"


def format_ms(milliseconds: float) -> str:
    return f"{format_rate(milliseconds)} ms"


def format_seconds(seconds: float) -> str:
    if seconds >= 120:
        return f"{seconds / 60:.1f} min".replace(".0 ", " ")
    return f"{seconds:.0f} s" if seconds >= 10 else f"{format_rate(seconds)} s"
