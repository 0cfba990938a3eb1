"""A statement with its bound values, as one text. workload/replayer/driver.h has the format."""

from collections.abc import Iterable

SEPARATOR, _NULL = "\x1d", "\x1c"
MARKS = r"[\0\x1c-\x1f]"
"""The characters that the replayer's lines keep for themselves."""


def spelt(is_prepared: bool, values: Iterable[str | None]) -> str:
    """Gives what follows the statement's SQL."""
    return more_values(["p" if is_prepared else "u", *values])


def more_values(values: Iterable[str | None]) -> str:
    return "".join(SEPARATOR + (_NULL if value is None else value) for value in values)


def sql_of(statement: str) -> str:
    return statement.partition(SEPARATOR)[0]


def values_of(statement: str) -> list[str] | None:
    """Gives None for a statement that was sent as plain text."""
    return statement.split(SEPARATOR)[2:] if SEPARATOR in statement else None
