"""The kinds of table in a user's data, such as InnoDB's and MyISAM's."""

from collections.abc import Iterable, Mapping


def main_kind(others: Iterable[str], bytes_by_kind: Mapping[str, int]) -> str:
    """Gives the kind that holds the most: one of the others, or empty for the engine's usual."""
    return max(("", *others), key=lambda kind: bytes_by_kind.get(kind, 0))
