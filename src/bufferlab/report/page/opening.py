"""The first screen of a report that `advise` led to. advice/ fills it in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Opening:
    headline: str
    """What to do, in a sentence."""
    line: str = ""
    """To paste into the server's configuration. Empty if no size is advised."""
    place: str = ""
    """Where that goes, and what to do then."""
    paragraphs: Sequence[str] = ()
    """The gain, and whether the load is held."""
    proof: Sequence[Sequence[str]] = ()
    """The rows of a table: the server's work and the lab's, with today's settings."""
    what_ifs: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)
    """Under each heading that has any, the questions with their answers."""
    carries_over: str = ""
    """What of this holds on the real server."""
    not_copied: Sequence[str] = ()
    """How the lab's server differed from the real one in ways that could change the answer."""
    harmless: Sequence[str] = ()
    """The other ways."""
    reasons: Sequence[str] = ()
    """What the caches and the disks did."""
    costliest: Sequence[Sequence[str]] = ()
    """The rows of a table of statements, with today's settings."""

    def says(self, note: str) -> bool:
        return note in (*self.not_copied, *self.harmless, *self.paragraphs)
