"""What a server does in the background: its checkpoints, and its vacuum or purge."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar, NamedTuple

from bufferlab.model.record import CycleLimits
from bufferlab.model.versions import Traits
from bufferlab.vm.guest import Guest

Query = Callable[[str], list[list[str]]]


class Activity(NamedTuple):
    """The server's state at one look, and what it did since the one before."""

    cycles: float
    """Grows by one with each checkpoint cycle."""
    checkpoint: bool
    """Whether it wrote pages for one, at any time since the last look."""
    vacuum: bool
    """The same, for clearing away old versions of rows."""
    page_writes: int
    """Since its start."""
    log_bytes: int
    """The log's end."""


class Housekeeping(ABC):
    """Follows one running server."""

    cycles_begin_anywhere: ClassVar[bool]
    """Otherwise one begins only where `cycles` reaches a whole number."""

    def __init__(self, guest: Guest, query: Query, traits: Traits) -> None:
        self._guest, self._query, self._traits = guest, query, traits
        self._last: Mapping[str, int] = {}

    @property
    @abstractmethod
    def activity_query(self) -> str:
        """Gives rows of a name and a whole number. It runs every second, so it must be cheap."""

    @property
    @abstractmethod
    def limits(self) -> CycleLimits: ...

    def look(self, rows: Mapping[str, int], earlier_looks: int = 0) -> Activity:
        """Takes that query's rows. Every look must be shown to it, in order.

        `earlier_looks` counts those of the same step. Before its first, much may have gone unseen.
        """
        earlier, self._last = self._last or rows, rows
        return self._activity(earlier, rows, earlier_looks)

    @abstractmethod
    def _activity(
        self, earlier: Mapping[str, int], rows: Mapping[str, int], earlier_looks: int
    ) -> Activity: ...

    def reserve(self, log_bytes: float) -> None:  # noqa: B027
        """Makes the files for so much more log, which a server that has run for long has."""
