"""What the lab must know of an engine to run data and workloads that it has never seen."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from bufferlab.base.sizes import MIB
from bufferlab.engines.dumps import DumpReader

PIECE = MIB
Piece = tuple[int, int]
"""The engine's number for a file, and the number of a piece of that."""


class OwnWork(ABC):
    dump_reader: ClassVar[type[DumpReader]]
    """Filters its dumps."""
    backslash_escapes: ClassVar[bool]
    """Whether a backslash escapes in its quoted text."""
    cache_setting: ClassVar[str]
    """As the user's own server calls it."""
    usual_share: ClassVar[float]
    """Of the RAM: what the engine's manual suggests for its cache."""
    usual_io: ClassVar[str]
    """The setting `io` that its servers mostly have."""
    deadlocks_query: ClassVar[str]
    """Gives the deadlocks so far."""
    files_query: ClassVar[str]
    """Gives each data file's number, path and bytes."""
    cached_query: ClassVar[str]
    """Gives a file's number, a piece's, and how many of that piece's pages are cached."""
    preloading_query: ClassVar[str] = ""
    """For a cache that cannot list its pages: gives, in hex, the statements that fill it."""
    kernels_files: ClassVar[str] = ""
    """A shell pattern, in the data's folder, for files that the server leaves to Linux's cache."""

    @abstractmethod
    def loading(self, pieces: Sequence[Piece], page_size: int) -> tuple[dict[str, str], str]:
        """Files for the data's folder, and the SQL that then brings these into the cache."""

    def path_of(self, file: str, piece: int) -> tuple[str, int]:
        """Gives the file that holds a piece, and the piece's number in that."""
        return file, piece
