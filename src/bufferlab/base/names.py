"""Names as people write them: any letter case, stray spaces, and the odd slip."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping

from bufferlab.base.errors import BadInput


class UnknownName(BadInput, ValueError):
    """A ValueError too, so that the reader of a file can add the key."""


def fold(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().lower())


def choose(written: object, known: Iterable[str], what: str, hint: str = "") -> str:
    """Gives the known name that was meant. Raises UnknownName, with a suggestion, if none."""
    by_folded = {fold(name): name for name in known}
    folded = fold(str(written))
    if folded in by_folded:
        return by_folded[folded]
    if len(longer := [name for key, name in by_folded.items() if key.startswith(f"{folded}_")]) > 1:
        advice = f"did you mean one of {', '.join(longer)}?"
    elif close := difflib.get_close_matches(folded[:100], by_folded, n=1):
        advice = f"did you mean {by_folded[close[0]]!r}?"
    else:
        advice = "choose from " + ", ".join(by_folded.values())
    raise UnknownName(f"unknown {what} {str(written)[:100]!r}; {advice}", hint=hint)


def with_known_keys(table: Mapping[str, object], known: Iterable[str]) -> dict[str, object]:
    """Raises ValueError for a key that is unknown, or that two spellings give twice."""
    spelt: dict[str, object] = {}
    for written, value in table.items():
        if (key := choose(written, known, "key")) in spelt:
            raise ValueError(f"{key} is given twice")
        spelt[key] = value
    return spelt
