"""PostgreSQL from 15 on, and 7.4 on sarge. The SQL and the counters are 7.4's."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar

from bufferlab.base.sizes import KIB, MIB, format_size
from bufferlab.engines.base import Engine, Rows
from bufferlab.engines.housekeeping import Housekeeping
from bufferlab.engines.object_names import Place, distinct_names, from_hex
from bufferlab.engines.own_work import OwnWork
from bufferlab.engines.postgres.config import CHECKSUMS
from bufferlab.engines.postgres.housekeeping import PostgresHousekeeping
from bufferlab.engines.postgres.room import room_sql
from bufferlab.engines.postgres.work import HITS, READS, USERS_RELATION, PostgresWork, extension_sql
from bufferlab.model.schema import OWN, Table
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import Settings

_PAGE = 8 * KIB
_MOST_CACHE_IN_7_4 = 1900 * MIB  # It adds up its shared memory in a signed 32-bit number.
_SLOW_READ_MS = 2  # A drive of a fixed rate that takes so long stands for one that seeks.
_MISSES = "pg_stat_get_blocks_fetched({0}.oid) - pg_stat_get_blocks_hit({0}.oid)".format
# Of the files at the server's start, when its counts were 0.
_SIZES = "pg_read_file({0}, 0, (pg_stat_file({0}, true)).size)".format("'/tmp/bufferlab/sizes'")
# What each relation has grown by. A file that is younger than the server began with the pages that
# the catalogue gives it: an index is built outside the cache, and those are not counted.
_NEW_PAGES = (
    f"(SELECT r.oid AS grown, GREATEST(0, LEAST({_MISSES('r')}, "
    f"pg_relation_size(r.oid) / {_PAGE} - COALESCE(started, r.relpages))) AS new_pages "
    f"FROM pg_class r LEFT JOIN (SELECT line[1] AS path, SUM(line[2]::bigint / {_PAGE})::bigint "
    f"AS started FROM regexp_matches({_SIZES}, "
    "'(base/[0-9]+/[0-9]+)[.0-9]* ([0-9]+)', 'g') line GROUP BY 1) sizes "
    f"ON path = pg_relation_filepath(r.oid) WHERE {USERS_RELATION} "
    f"AND {_MISSES('r')} > 0) growth"
)

_ALWAYS_IN_7_4 = {"stats_start_collector": "true", "stats_block_level": "true"}
_FOR_LOADING_IN_7_4 = {"checkpoint_segments": "8", "sort_mem": "65536"}
_ALWAYS = {
    "listen_addresses": "",
    # The engine disk has no LLVM. With no provider, a dump or a client that asks for it gets none.
    "jit": "off",
    "jit_provider": "none",
}
_FOR_THE_LABS_DATA = {"max_parallel_workers_per_gather": "0"}  # As in the study's time.
_FOR_OWN_DATA = {"default_text_search_config": "pg_catalog.english"}  # As initdb would set it.
_NO_AUTOVACUUM = {"autovacuum": "off"}  # It would add its own reads to the study's counts.
_FOR_LOADING = {
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "max_wal_size": "128MB",
    "full_page_writes": "off",
    "maintenance_work_mem": "256MB",
}


def _usual(settings: Settings) -> dict[str, str]:
    return _ALWAYS | (_FOR_OWN_DATA if settings.dataset == OWN else _FOR_THE_LABS_DATA)


class Postgres(Engine):
    name = "postgres"
    host_load_user = 70
    usual_page = _PAGE
    own_settings = ("huge_pages",)
    checkpoint_sql = "CHECKPOINT"
    data_files = "base/*/*"
    counts: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "db_logical_reads": ("reads", "hits"),
        "db_physical_reads": ("reads",),
    }
    changes: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "db_changed_rows": ("changed",),
        "db_new_pages": ("pages",),
    }

    @property
    def _is_7_4(self) -> bool:
        return self.release == "sarge"

    @property
    def change_queries(self) -> tuple[str, ...]:
        events = ("inserted", "updated", "deleted")
        changed = " + ".join(f"pg_stat_get_tuples_{event}(oid)" for event in events)
        sums = {"changed": changed, "pages": f"pg_relation_size(oid) / {_PAGE}"}
        return tuple(
            f"SELECT '{name}', SUM({sql}) FROM pg_class r WHERE {USERS_RELATION}"
            for name, sql in sums.items()
            if not self._is_7_4
        )

    @property
    def publishing_sql(self) -> str:
        return "" if self._is_7_4 else "SELECT pg_stat_force_next_flush()"

    @property
    def others_query(self) -> str:
        clients = "" if self._is_7_4 else " AND backend_type = 'client backend'"
        return (
            f"SELECT 1 FROM pg_stat_activity WHERE datname = current_database(){clients} OFFSET 1"
        )

    @property
    def counter_queries(self) -> tuple[str, ...]:
        """Of the user's tables and indexes alone, so that reading them does not move them."""
        new = f" - (SELECT COALESCE(SUM(new_pages), 0) FROM {_NEW_PAGES})"
        return (
            f"SELECT 'reads', SUM({READS}){new if self._counts_new_pages else ''} "
            "FROM pg_statio_user_tables",
            f"SELECT 'hits', SUM({HITS}) FROM pg_statio_user_tables",
        )

    @property
    def _counts_new_pages(self) -> bool:
        """Says whether to take new pages off the server's reads, which include them.

        Those of 7.4 include them too, but it has no SQL for a file's size.
        """
        return self.traits.new_pages_are_reads

    @property
    def own_work(self) -> OwnWork | None:
        return None if self._is_7_4 else PostgresWork()

    @property
    def housekeeping(self) -> type[Housekeeping] | None:
        return None if self._is_7_4 else PostgresHousekeeping

    @property
    def counts_lag_seconds(self) -> int:
        return int(self._is_7_4)

    def variables(self, settings: Settings) -> dict[str, str]:
        return {
            **(_ALWAYS_IN_7_4 if self._is_7_4 else _usual(settings)),
            **({} if settings.is_own_work or self._is_7_4 else _NO_AUTOVACUUM),
            "max_connections": "120",
            **self.from_machine(settings),
            **({"huge_pages": "on"} if settings.huge_pages else {}),
            **{name: value for name, value in settings.configured if name != CHECKSUMS},
            **dict(settings.options),
        }

    def from_machine(self, settings: Settings) -> dict[str, str]:
        """Tells the planner how much may be cached, and whether a random read costs a seek."""
        if self._is_7_4 or settings.config:  # The user's server has its defaults.
            return {}
        cached = max(settings.memory * 3 // 4, min(settings.cache, settings.memory))
        chosen = {"effective_cache_size": f"{cached // MIB}MB"}
        if drive := settings.drive_model:
            seeks = drive.rpm or (
                drive.read_overhead_ms >= _SLOW_READ_MS and drive.queue_depth == 1
            )
            chosen["random_page_cost"] = "4" if seeks else "1.1"
        given = dict(settings.options)
        return {name: value for name, value in chosen.items() if name not in given}

    def in_force(self, chosen: Mapping[str, str], rows: Rows) -> dict[str, str]:
        """Gives those of the lab's choices that nothing overrides.

        A dump may set them too, with ALTER DATABASE, ALTER ROLE or ALTER SYSTEM.
        """
        ours = {row[0] for row in rows if row[-1].endswith("/postgresql.conf")}
        return {name: value for name, value in chosen.items() if name in ours}

    @property
    def read_back_query(self) -> str:
        file = "" if self._is_7_4 else ", sourcefile"
        return f"SELECT name, source, setting{file} FROM pg_settings"

    def load_variables(self, settings: Settings) -> dict[str, str]:
        if self._is_7_4:
            return {**_ALWAYS_IN_7_4, **_FOR_LOADING_IN_7_4, "fsync": "false"}
        return {**_usual(settings), **_NO_AUTOVACUUM, **_FOR_LOADING, "fsync": "false"}

    def creation(self, settings: Settings) -> dict[str, str]:
        wanted = dict(settings.configured).get(CHECKSUMS)
        return {"CHECKSUMS": "on" if wanted == "on" else "off"} if wanted else {}

    def option_line(self, name: str, value: str) -> str:
        escaped = value.replace("\\", "\\\\").replace("'", "\\'")
        return f"{name} = '{escaped}'"

    def not_in_effect(self, settings: Settings, rows: Rows) -> list[str]:
        """Lists the settings that the server did not take.

        The server refuses to start on a value that it cannot take, so the source is proof.
        """
        sources = {row[0].lower(): row[1] for row in rows if len(row) > 1}
        buffers = next(int(row[2]) for row in rows if row[0] == "shared_buffers")
        # As on the user's server, what a dump sets for its database outranks the file.
        ours = dict(settings.options) if settings.dump else self.variables(settings)
        problems = [
            f"{name} comes from {sources.get(name, 'nowhere')}, not from our file"
            for name in ours
            if sources.get(name) != "configuration file"
        ]
        if buffers * _PAGE != settings.cache:
            problems.append(f"shared_buffers is {buffers} pages, not {settings.cache // _PAGE}")
        return problems

    def objects_query(self, settings: Settings) -> str:
        cached, pages = "-1", ""  # 7.4 cannot show its cache's contents.
        if not self._is_7_4:
            cached = "COALESCE(SUM(pages), 0)"
            pages = (
                " LEFT JOIN (SELECT relfilenode, COUNT(*) AS pages FROM bufferlab.pg_buffercache"
                " GROUP BY 1) b USING (relfilenode)"
            )
        reads = _MISSES("part")
        if self._counts_new_pages:
            reads += " - COALESCE(new_pages, 0)"
            pages += f" LEFT JOIN {_NEW_PAGES} ON grown = part.oid"
        # A table's long values lie in a TOAST table of its own, which has an index.
        toast_index = "(SELECT indexrelid FROM pg_index WHERE indrelid = c.reltoastrelid LIMIT 1)"
        return (
            "SELECT encode(namesend(n.nspname), 'hex'), encode(namesend(c.relname), 'hex'), "
            f"CASE c.relkind WHEN 'i' THEN 'index' ELSE 'table' END, {cached}, SUM({reads}) "
            f"FROM pg_class c, pg_namespace n, pg_class part{pages} WHERE n.oid = c.relnamespace "
            f"AND part.oid = ANY (ARRAY[c.oid, c.reltoastrelid, {toast_index}]) "
            "AND n.nspname !~ '^(pg_|information_schema$)' AND c.relkind IN ('r', 'i', 'm') "
            "GROUP BY 1, 2, 3"
        )

    def objects(self, settings: Settings, rows: Rows) -> Rows:
        counts: dict[Place, Sequence[str]] = {}
        for schema, name, kind, *numbers in rows:
            parts = (from_hex(schema), from_hex(name))
            counts[kind, parts[1:] if parts[0] == "public" else parts] = numbers
        return [(name, x[0], *counts[x]) for x, name in distinct_names(counts).items()]

    def after_start_sql(self, settings: Settings) -> str:
        wanted = (settings.by_object or settings.warmup_seconds) and not self._is_7_4
        return extension_sql("pg_buffercache") if wanted else ""

    def keys_sql(self) -> str:
        # Unvacuumed, each page would be dirtied by its first reader.
        return f"{super().keys_sql()}{self.room_sql(lambda: ['history'])}VACUUM FREEZE ANALYZE;\n"

    def room_sql(self, updated: Callable[[], Iterable[str]]) -> str:
        return "" if self._is_7_4 else room_sql(updated())

    def table_bytes_query(self, table: Table) -> str:
        pages = "CAST(relpages AS BIGINT)"
        return f"SELECT {pages} * {_PAGE} FROM pg_class WHERE relname = '{table.name}'"

    def sysctls(self, settings: Settings) -> dict[str, str]:
        """Raises the limit on shared memory.

        7.4 keeps its cache in System V shared memory, which Linux 2.4 limits to 32M.
        """
        limit = settings.cache * 9 // 8 + 32 * MIB
        return {"kernel.shmmax": str(limit)} if self._is_7_4 else {}

    def check(self, settings: Settings) -> None:
        super().check(settings)
        for name, setting in (("shared_buffers", "cache"), ("huge_pages", "huge_pages")):
            if name in dict(settings.options) and getattr(settings, setting):
                raise SettingError("options", f"{name} belongs to the setting {setting}")
        if self._is_7_4 and settings.cache > _MOST_CACHE_IN_7_4:
            raise SettingError(
                "cache",
                f"PostgreSQL 7.4 takes at most {format_size(_MOST_CACHE_IN_7_4)}, "
                f"not {format_size(settings.cache)}",
            )
        if settings.io == "direct":
            raise SettingError(
                "io", "PostgreSQL has no direct I/O, but as an aid to debugging; use mariadb"
            )
