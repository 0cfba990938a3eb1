"""What the lab must know of an engine to run data and workloads that it has never seen."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from bufferlab.base.sizes import MIB
from bufferlab.engines.configuration import Configuration, Server
from bufferlab.engines.dumps import DumpReader
from bufferlab.replay.server_log import LogFormat
from bufferlab.vm.guest import Guest

PIECE = MIB
Piece = tuple[int, int]
"""The engine's number for a file, and the number of a piece of that."""


class OwnWork(ABC):
    dump_reader: ClassVar[type[DumpReader]]
    """Filters its dumps."""
    log_formats: ClassVar[Sequence[LogFormat]]
    """Those of its logs that can be replayed."""
    how_to_log: ClassVar[str]
    """What makes its server log every statement."""
    config_file: ClassVar[str]
    """Where a user's server has its settings."""
    unit_suffix: ClassVar[str] = ""
    """What follows the M or G of a size there."""
    current_schema: ClassVar[str]
    """SQL for the schema in which a client's tables are."""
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
    counts_query: ClassVar[str]
    """Gives rows of a name and a count, on any server, to a user with no privilege."""
    counts_lag: ClassVar[float] = 0
    """The seconds that a busy session may take to add to those."""
    work_done: ClassVar[Mapping[str, Sequence[Sequence[str]]]]
    """For each figure of the proof, the rows that add up to it: the first set that is there."""
    generators_query: ClassVar[str]
    """Gives, for each table's generated key: in hex, the table's bare name, its name and the
    column's in SQL, and the counter's name in a dump's statements; then the last key, and the
    highest that it can give."""
    for_a_log: ClassVar[Mapping[str, str]] = {}
    """The variables that it has while it replays one. `options` wins."""
    roles_query: ClassVar[str] = ""
    """Gives each role's name in hex, and 1 if it can log in. Empty if roles change no work."""
    files_query: ClassVar[str]
    """Gives each data file's number, path and bytes."""
    cached_query: ClassVar[str]
    """Gives a file's number, a piece's, and how many of that piece's pages are cached."""
    loads_hottest_first: ClassVar[bool] = False
    """Whether `loading` can, and had better, take the pieces in that order."""
    uses_to_stay_query: ClassVar[str] = ""
    """Gives how many separate uses a page needs to stay in the cache for long, if not just one."""
    preloading_query: ClassVar[str] = ""
    """For a cache that cannot list its pages: gives, in hex, the statements that fill it."""
    kernels_files: ClassVar[str] = ""
    """A shell pattern, in the data's folder, for files that the server leaves to Linux's cache."""

    @abstractmethod
    def read_config(self, path: Path, server: Server) -> Configuration: ...

    @abstractmethod
    def weight_of(self, variable: str) -> int:
        """Gives 2 if it is known to bear on speed or on meaning, 0 if it cannot, and else 1."""

    @abstractmethod
    def explaining(self, sql: str) -> str:
        """Gives SQL that shows the plan of a statement, which may have $1 and so on."""

    @abstractmethod
    def plan_in(self, answer: str) -> str:
        """Gives that plan on one line, as its steps, tables and indexes: never with a value."""

    @abstractmethod
    def going_on_after(self, table: str, counter: str, key: int) -> str:
        """Gives SQL that has a table's next generated key follow that one."""

    @abstractmethod
    def scaled(self, variables: Mapping[str, str], share: float) -> dict[str, str]:
        """Gives those of the variables that differ on a server with that share of the RAM."""

    def stretches(self, guest: Guest, path: str, pieces: int, page_size: int) -> list[list[int]]:
        """Divides the pieces of a data file among the tables and indexes that they belong to."""
        return [list(range(pieces))]

    @abstractmethod
    def loading(
        self, pieces: Sequence[Piece], page_size: int, hottest_first: bool
    ) -> tuple[dict[str, str], str]:
        """Files for the data's folder, and the SQL that then brings these into the cache."""

    def path_of(self, file: str, piece: int) -> tuple[str, int]:
        """Gives the file that holds a piece, and the piece's number in that."""
        return file, piece
