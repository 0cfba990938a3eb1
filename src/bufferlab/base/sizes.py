"""Sizes as people write them. Every unit is a power of 1024, as in the engines' own settings."""

import re
from fractions import Fraction

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB

_UNITS = {"T": 1024 * GIB, "G": GIB, "M": MIB, "K": KIB}
_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{0,15})?|\.[0-9]{1,15})\s*(?:([KMGT])(?:I?B)?|(B))?")


def parse_size(written: object) -> int:
    """Gives a size in bytes. Raises ValueError with a reason that can be shown as it is."""
    text = str(written).strip()
    if text.lower() in ("0", "none", "off"):
        return 0
    match = _SIZE.fullmatch(text.upper())
    if not match:
        raise ValueError(f'{written!r} is not a size; write one like "256M" or "1.5G"')
    number, prefix, plain_bytes = match.groups()
    if not prefix and not plain_bytes:
        raise ValueError(f'{written!r} has no unit; write "{number}M" if you mean megabytes')
    size = Fraction(number) * _UNITS.get(prefix, 1)
    if size.denominator != 1:
        raise ValueError(f"{written!r} is not a whole number of bytes; write it in a smaller unit")
    return int(size)


def format_size(size: int) -> str:
    """Gives one spelling for each size. Gigabytes stay megabytes, as in the studies."""
    if size == 0:
        return "none"
    for unit in "MK":
        if size % _UNITS[unit] == 0:
            return f"{size // _UNITS[unit]}{unit}"
    return f"{size}B"


def largest_unit(size: int) -> str:
    """Spells a size as a server's configuration would: 2G, and not 2048M."""
    return f"{size // GIB}G" if size and size % GIB == 0 else format_size(size)
