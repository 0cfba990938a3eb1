"""What the host must know of a database engine. Its guest half is in workload/engines/."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from bufferlab.base.sizes import format_size
from bufferlab.engines.housekeeping import Housekeeping
from bufferlab.engines.own_work import OwnWork
from bufferlab.model.parts import ENGINES
from bufferlab.model.schema import TABLES, Table
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import Settings
from bufferlab.model.table_kinds import main_kind
from bufferlab.model.versions import Traits

Rows = Sequence[Sequence[str]]

# The settings that only some engines have.
ENGINE_SETTINGS = (
    *("keep_cache", "recycle_cache", "page_size", "log_buffer", "log_file"),
    *("io_threads", "native_aio", "file_per_table", "tables", "huge_pages"),
)


@dataclass(frozen=True)
class Engine(ABC):
    release: str
    """The Debian release that its userland comes from."""
    bytes_by_kind: Mapping[str, int] = field(default_factory=dict, compare=False)
    """A dump's tables, under the keys of `by_tables`, or "" for the engine's usual kind."""
    version: str = ""
    """Its major version, unless that is its release's."""
    is_from_own_tree: bool = False
    """Then the lab's queries may not fit it."""

    name: ClassVar[str]
    """As the setting `engine` spells it."""
    host_load_user: ClassVar[int | None]
    """The user id that loads a dataset on the host; None if only a guest can."""
    usual_page: ClassVar[int]
    """Its page's bytes, unless `page_size` is set."""
    counts: ClassVar[Mapping[str, tuple[str, ...]]]
    """The rows that add up to `db_logical_reads`, `db_physical_reads` and any other column."""
    checkpoint_sql: ClassVar[str]
    """Ends once the cache's changed pages are written."""
    changes: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """The rows of `change_queries` that add up to `db_changed_rows` and `db_new_pages`."""
    recovery_sql: ClassVar[tuple[str, ...]] = ("ROLLBACK",)
    """Lets go of all that a failed transaction holds."""
    own_settings: ClassVar[tuple[str, ...]] = ()
    """Those of ENGINE_SETTINGS that it honours."""

    data_files: ClassVar[str] = ""
    """A shell pattern, in the data's folder, for files that hold our tables and little else."""
    raw_file: ClassVar[str] = ""
    """The one data file that a raw partition can replace, if there is one."""
    cache_variable: ClassVar[str] = ""
    """The variable that holds the cache's size."""
    caches_all_reads: ClassVar[bool] = True
    """Otherwise the kernel's counts include reads that never met the database's cache."""
    counts_reads_by_object: ClassVar[bool] = True
    """Otherwise `objects_query` gives only what is cached, and need not run before a window."""
    turnover: ClassVar[float] = 1
    """The share of its cache that misses must refill before it evicts as in a long run."""
    by_tables: ClassVar[Mapping[str, str]] = {}
    """For a value of the setting `tables`, another `module:Class` to use."""

    @property
    @abstractmethod
    def read_back_query(self) -> str:
        """Gives a row for each variable, for `not_in_effect`."""

    @property
    @abstractmethod
    def counter_queries(self) -> tuple[str, ...]:
        """Each gives rows of a name and a whole number, for `counts`."""

    @property
    def traits(self) -> Traits:
        part = ENGINES[self.name]
        return Traits.of(self.version or part.version_in(self.release), part.since)

    @property
    def main_kind(self) -> str:
        """The kind of table, of those that have a cache, that holds the most of the dump."""
        return main_kind(self.by_tables, self.bytes_by_kind)

    @property
    def own_work(self) -> OwnWork | None:
        """None if it takes no dump, and no workload but the lab's."""
        return None

    @property
    def cache_setting(self) -> str:
        """What a user's own server calls the setting `cache`."""
        return self.own_work.cache_setting if self.own_work else self.cache_variable

    @property
    def housekeeping(self) -> type[Housekeeping] | None:
        """None if the lab cannot follow its checkpoints."""
        return None

    @property
    def change_queries(self) -> tuple[str, ...]:
        """Like `counter_queries`, for `changes`. Empty if it does not count those."""
        return ()

    @property
    def publishing_sql(self) -> str:
        """Adds the counts of a client that stays connected to the server's totals."""
        return ""

    @property
    def others_query(self) -> str:
        """Gives a row for each other connection, if one owes counts until it has left."""
        return ""

    @property
    def counts_lag_seconds(self) -> int:
        """How long it may take to publish a count."""
        return 0

    def page_size(self, settings: Settings) -> int:
        return settings.page_size or self.usual_page

    @abstractmethod
    def variables(self, settings: Settings) -> dict[str, str]:
        """Gives the server's configuration for a measurement, but for paths and cache size."""

    @abstractmethod
    def load_variables(self, settings: Settings) -> dict[str, str]:
        """Gives the configuration for loading. Settings that give the same one share a dataset."""

    def creation(self, settings: Settings) -> dict[str, str]:
        """Gives the shell's variables for what is chosen once, when the data's folder is made."""
        return {}

    def from_machine(self, settings: Settings) -> dict[str, str]:
        """Gives those of `variables` that follow the RAM and the drive, and are not options."""
        return {}

    def in_force(self, chosen: Mapping[str, str], rows: Rows) -> dict[str, str]:
        """Gives those of them that nothing overrides, by the rows of `read_back_query`."""
        return dict(chosen)

    @abstractmethod
    def option_line(self, name: str, value: str) -> str: ...

    def not_in_effect(self, settings: Settings, rows: Rows) -> list[str]:
        """Gives what differs between the settings and the rows that `read_back_query` gave."""
        actual = {row[0].lower(): "".join(row[1:]) for row in rows}
        wanted = self.variables(settings) | {self.cache_variable: format_size(settings.cache)}
        # The user's own server also rounds or respells the values of its file.
        wanted = dict(wanted.items() - set(settings.configured) | set(settings.options))
        return [
            f"{name} is {actual.get(name, 'unknown to the server')}, not {value}"
            for name, value in sorted(wanted.items())
            if name not in actual or self.meaning(name, actual[name]) != self.meaning(name, value)
        ]

    def meaning(self, name: str, value: str) -> object:
        """Gives one value for all the spellings of a variable's value."""
        return value

    def counters(self, totals: Mapping[str, int]) -> dict[str, int]:
        return {column: sum(totals[row] for row in rows) for column, rows in self.counts.items()}

    def step_counters(self, totals: Mapping[str, int]) -> dict[str, int]:
        changes = self.changes if self.change_queries else {}
        return self.counters(totals) | {x: sum(totals[row] for row in changes[x]) for x in changes}

    @abstractmethod
    def objects_query(self, settings: Settings) -> str:
        """Gives the rows for `objects`."""

    def objects(self, settings: Settings, rows: Rows) -> Rows:
        """Gives each object's name, `table` or `index`, cached pages and physical reads so far.

        A number that the engine does not keep is -1.
        """
        return rows

    def tables_sql(self) -> str:
        """Runs before the rows are loaded."""
        return "".join(
            f"CREATE TABLE {table.name} ({', '.join(column_definitions(table))});\n"
            for table in TABLES.values()
        )

    def keys_sql(self) -> str:
        """Runs after the rows are loaded."""
        return "".join(
            f"ALTER TABLE {table.name} ADD {constraint};\n"
            for table in TABLES.values()
            for constraint in key_constraints(table)
        )

    def room_sql(self, updated: Callable[[], Iterable[str]]) -> str:
        """Runs after any load, if the tables that a workload updates need room on their pages."""
        return ""

    @abstractmethod
    def table_bytes_query(self, table: Table) -> str:
        """Gives one number: the size of the table's rows on disk."""

    def steady_options(self, settings: Settings) -> dict[str, str]:
        """Gives what keeps the counts of the lab's own workload the study's. `options` wins."""
        return {}

    def after_start_sql(self, settings: Settings) -> str:
        return ""

    def raw_layout(self, device: str, size: int) -> dict[str, str]:
        """Gives the variables that make the server use a partition in place of `raw_file`."""
        return {}

    def sysctls(self, settings: Settings) -> dict[str, str]:
        """Gives what the server needs of the kernel before it can start."""
        return {}

    def reason_to_leave_out(self, settings: Settings) -> str:
        """Says why a sound cell is past a limit of this engine's licence, or gives empty."""
        return ""

    def check(self, settings: Settings) -> None:
        """Raises SettingError for a setting that this engine cannot honour."""
        if settings.filesystem == "ocfs2" and self.release == "sarge":
            raise SettingError("filesystem", "Debian sarge has no OCFS2")
        for name in ENGINE_SETTINGS:
            if not settings.is_default(name) and name not in self.own_settings:
                raise SettingError(
                    name, f"{self.name} does not have this setting; `options` takes its own by name"
                )
        if settings.filesystem == "raw" and not self.raw_file:
            raise SettingError("filesystem", f"{self.name} cannot use a raw partition")

    def options_text(self, variables: Mapping[str, str]) -> str:
        return "".join(f"{self.option_line(name, value)}\n" for name, value in variables.items())


def column_definitions(table: Table) -> list[str]:
    return [f"{column.name} {column.sql_type} NOT NULL" for column in table.columns]


def key_constraints(table: Table) -> list[str]:
    primary = [f"CONSTRAINT {table.name}_pk PRIMARY KEY ({table.key.name})"] if table.key else []
    return primary + [
        f"CONSTRAINT {table.name}_{column.parent}_fk FOREIGN KEY ({column.name}) "
        f"REFERENCES {column.parent} ({TABLES[column.parent].columns[0].name})"
        for column in table.columns
        if column.parent and column.declared
    ]
