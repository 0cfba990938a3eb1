"""What an engine's log says of the pages that were changed, and of its checkpoints."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from bufferlab.stats.footprint import Page
from bufferlab.vm.guest import Guest

Query = Callable[[str], list[list[str]]]


@dataclass(frozen=True)
class Cleaner:
    """Writes each changed page when its oldest change is old enough. Ages are shares of a cycle."""

    earliest: float
    """The age from which it may write a page."""
    latest: float
    """The age at which it must."""
    stalling: float
    """The age at which every client waits for it. It looks only once a second."""
    pages_a_second: float
    """What it writes while it is awake, even if the log would let it wait longer."""
    writes_neighbours: bool
    """Changed pages that adjoin one that must be written go with it."""


@dataclass(frozen=True)
class Cycle:
    """When an engine writes its changed pages. The defaults are those of Linux's own cache."""

    seconds: float = 30
    """The longest time from one checkpoint to the next."""
    log_bytes: float = math.inf
    """The most log between two checkpoints."""
    cleaner: Cleaner | None = None
    """Without one, a checkpoint writes all the changed pages, in the disk's order."""
    copies: int = 1
    """How many times a page goes to the disk for one write."""


@dataclass(frozen=True)
class Changes:
    """A stretch of the log."""

    pages: Sequence[Page]
    """In the order in which transactions changed them."""
    new: frozenset[Page] = frozenset()
    """Those that it added."""
    images: int = 0
    """How many whole pages it holds, for their first change since a checkpoint."""
    image_bytes: int = 0
    """The size of those."""
    tidied: Sequence[Page] = ()
    """Those from which a reader cleared what a change had left. They are not in `pages`."""
    clearings: Sequence[tuple[int, int]] = ()
    """The file and the log's bytes of each such clearing, by a reader or by the next writer."""


@dataclass(frozen=True)
class Journal(ABC):
    guest: Guest
    """Where the server runs."""
    query: Query
    """Runs SQL there, and gives the rows."""
    takes_new_files: ClassVar[bool] = False
    """Whether it goes through the kernel's cache into one file after another."""

    @abstractmethod
    def position(self) -> int:
        """Gives the log's end, in bytes since its beginning."""

    @abstractmethod
    def read(self, start: int, end: int) -> Changes | None:
        """Gives None if that part of the log is gone."""

    @abstractmethod
    def cycle(self) -> Cycle: ...

    def reserve(self, log_bytes: int) -> None:  # noqa: B027
        """Makes the files for so much more log, which a server that has run for long has."""

    def uncache(self) -> None:  # noqa: B027
        """Drops those files from the kernel's cache."""

    def cached_pages(self) -> Mapping[int, int]:
        """Gives each file's pages in the engine's cache, where no count shows its evictions."""
        return {}

    def filler_sql(self, log_bytes: int) -> str:
        """Gives a statement that logs so much and changes nothing, if the log holds whole pages."""
        return ""
