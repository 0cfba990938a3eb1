"""Names of tables and indexes. Any character may be in one, so a server sends them in hex."""

from collections import Counter
from collections.abc import Iterable

Place = tuple[str, tuple[str, ...]]
"""`table` or `index`, and the parts of its name, as a schema's and its own."""


def from_hex(field: str) -> str:
    return bytes.fromhex(field).decode(errors="backslashreplace")


def distinct_names(places: Iterable[Place]) -> dict[Place, str]:
    """Joins each one's parts with dots. Where two would then be alike, it quotes the parts."""
    names = {place: ".".join(place[1]) for place in places}
    uses = Counter(names.values())
    return {place: name if uses[name] == 1 else _in_full(place) for place, name in names.items()}


def _in_full(place: Place) -> str:
    kind, parts = place
    quoted = ('"' + part.replace('"', '""') + '"' for part in parts)
    return f"{kind} {'.'.join(quoted)}"
