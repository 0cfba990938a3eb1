"""The first screen of a report that `advise` led to. advice/ fills it in."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Opening:
    headline: str
    """What to do, in a sentence."""
    line: str
    """To paste into the server's configuration."""
    place: str
    """Where that goes, and what to do then."""
    paragraphs: Sequence[str]
    """The gain, and whether the load is held."""
    what_ifs: Sequence[tuple[str, str]]
    """Each question with its answer, the largest gain first."""
    carries_over: str
    """What of this holds on the real server."""
    not_copied: Sequence[str]
    """How the lab's server differed from the real one."""
    reasons: Sequence[str]
    """What the caches and the disks did."""
