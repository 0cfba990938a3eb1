"""Oracle XE 10.2.0.1. Written from its documentation; `bufferlab verify` checks a real one."""

import re
from collections.abc import Mapping
from typing import ClassVar

from bufferlab.base.sizes import GIB, KIB, MIB, format_size, parse_size
from bufferlab.engines.base import Engine
from bufferlab.model.schema import TABLES, Table
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import Settings

_PAGE = 8 * KIB
# An SGA of up to 1 GB is dealt out in these, and each pool is rounded up to a whole number.
_GRANULE = 4 * MIB
_MEMORY_LIMIT = GIB
_FIXED_SGA_AND_LOG_BUFFER = 16 * MIB
_POOLS = ("shared_pool_size", "large_pool_size", "java_pool_size", "streams_pool_size")
_OTHER_MEMORY = (*_POOLS, "pga_aggregate_target")

_ALWAYS = {
    "db_block_size": str(_PAGE),
    # Otherwise Oracle moves memory between the cache and the other pools as it likes.
    "sga_target": "0",
    "shared_pool_size": "96M",
    "java_pool_size": "0",
    "processes": "150",
    # Linux 2.4 has no asynchronous I/O, and both kernels should run the same server.
    "disk_asynch_io": "false",
    # Left alone, it follows the cache's size, and a scan would differ between cells.
    "db_file_multiblock_read_count": "16",
    # Each would read or compute behind the workload's back.
    "job_queue_processes": "0",
    "db_cache_advice": "off",
    # While the cache has free buffers, a miss would read its neighbours too.
    "_db_cache_pre_warm": "false",
}
_NOT_OPTIONS = {
    "db_cache_size": "set cache instead",
    "db_block_buffers": "set cache instead",
    "db_keep_cache_size": "set keep_cache instead",
    "db_recycle_cache_size": "set recycle_cache instead",
    "sga_target": "it would let Oracle resize the cache",
    "sga_max_size": "it follows from the caches and pools",
    "db_block_size": "XE's database comes with 8K blocks",
}
# TOML's true and false reach us as on and off, which only these take.
_ON_OR_OFF = ("db_cache_advice", "recyclebin")


class OracleXE(Engine):
    name = "oracle-xe"
    host_load_user = None
    cache_variable = "db_cache_size"
    checkpoint_sql = "ALTER SYSTEM CHECKPOINT"
    usual_page = _PAGE
    read_back_query = "SELECT name, value FROM v$parameter"
    own_settings = ("keep_cache", "recycle_cache")
    # The totals without "cache" in their names include direct reads, which pass the cache by.
    counter_queries = (
        "SELECT name, value FROM v$sysstat WHERE name IN "
        "('db block gets from cache', 'consistent gets from cache', 'physical reads cache')",
    )
    counts: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "db_logical_reads": ("db block gets from cache", "consistent gets from cache"),
        "db_physical_reads": ("physical reads cache",),
    }

    def variables(self, settings: Settings) -> dict[str, str]:
        named_caches = {
            f"db_{pool}_cache_size": format_size(size)
            for pool, size in (("keep", settings.keep_cache), ("recycle", settings.recycle_cache))
            if size
        }
        options = {
            name: value if name in _ON_OR_OFF else {"on": "true", "off": "false"}.get(value, value)
            for name, value in settings.options
        }
        return {
            **_ALWAYS,
            "pga_aggregate_target": "32M",
            # The replayer sends literals, and compiling each statement would outweigh running it.
            "cursor_sharing": "force",
            "filesystemio_options": "directio" if settings.io == "direct" else "none",
            **named_caches,
            **options,
        }

    def load_variables(self, settings: Settings) -> dict[str, str]:
        return {**_ALWAYS, "pga_aggregate_target": "192M", "filesystemio_options": "none"}

    def option_line(self, name: str, value: str) -> str:
        # A number or a size in quotes would be a string.
        return f"{name} = {value}" if re.fullmatch(r"\w+", value) else f"{name} = '{value}'"

    def meaning(self, name: str, value: str) -> object:
        """Gives one value for all of its spellings.

        The server shows `96M` as bytes, a pool as whole granules, and words in either case.
        """
        text = value.strip().upper()
        if not re.fullmatch(r"[0-9]{1,15}[KMG]?", text):
            return text
        number = int(text) if text.isdigit() else parse_size(text)
        return -(-number // _GRANULE) * _GRANULE if name in _POOLS else number

    def objects_query(self, settings: Settings) -> str:
        return (
            "SELECT LOWER(o.object_name), LOWER(o.object_type), NVL(b.held, 0), NVL(s.fetched, 0) "
            "FROM user_objects o, "
            "(SELECT objd, COUNT(*) held FROM v$bh WHERE status <> 'free' GROUP BY objd) b, "
            "(SELECT obj# id, SUM(value) fetched FROM v$segstat "
            "WHERE statistic_name = 'physical reads' GROUP BY obj#) s "
            "WHERE o.object_type IN ('TABLE', 'INDEX') "
            "AND b.objd (+) = o.data_object_id AND s.id (+) = o.object_id ORDER BY 1"
        )

    def keys_sql(self) -> str:
        # With no histograms, a plan does not depend on the first values that it is run with.
        return super().keys_sql() + (
            "EXECUTE DBMS_STATS.GATHER_SCHEMA_STATS(USER, estimate_percent => 5, "
            "method_opt => 'FOR ALL COLUMNS SIZE 1', cascade => TRUE);\n"
        )

    def table_bytes_query(self, table: Table) -> str:
        # The blocks in use; user_segments would count the empty end of the last extent too.
        return f"SELECT blocks * {_PAGE} FROM user_tables WHERE table_name = '{table.name.upper()}'"

    def after_start_sql(self, settings: Settings) -> str:
        statements = []
        for pool, tables in (("KEEP", settings.keep), ("RECYCLE", settings.recycle)):
            for name in tables:
                statements.append(f"ALTER TABLE {name} STORAGE (BUFFER_POOL {pool});\n")
                if TABLES[name].key:  # A primary key's index takes the constraint's name.
                    statements.append(f"ALTER INDEX {name}_pk STORAGE (BUFFER_POOL {pool});\n")
        return "".join(statements)

    def sysctls(self, settings: Settings) -> dict[str, str]:
        """Allows any SGA that XE does, since `db start` may choose another cache."""
        return {
            "kernel.shmmax": str(_MEMORY_LIMIT + _FIXED_SGA_AND_LOG_BUFFER),
            "kernel.sem": "250 32000 100 128",
            "fs.file-max": "65536",
        }

    def reason_to_leave_out(self, settings: Settings) -> str:
        variables = self.variables(settings)
        sizes = [self.meaning(name, variables.get(name, "0")) for name in _OTHER_MEMORY]
        rest = _FIXED_SGA_AND_LOG_BUFFER + sum(size for size in sizes if isinstance(size, int))
        if settings.total_cache + rest <= _MEMORY_LIMIT:
            return ""
        return (
            f"{format_size(settings.total_cache)} of cache and {format_size(rest)} for the rest "
            "of the SGA and the PGA pass Oracle XE's limit of 1 GB"
        )

    def check(self, settings: Settings) -> None:
        super().check(settings)
        for name in ("cache", "keep_cache", "recycle_cache"):
            if (size := getattr(settings, name)) % _GRANULE:
                raise SettingError(
                    name, f"Oracle sizes its caches in steps of 4M, not {format_size(size)}"
                )
        for name, value in settings.options:
            if name in _NOT_OPTIONS:
                raise SettingError("options", f"{name} cannot be set: {_NOT_OPTIONS[name]}")
            if "'" in value:
                raise SettingError("options", f"give {name} without quotes; they are added")
            if settings.by_object and (name, value.lower()) == ("statistics_level", "basic"):
                raise SettingError("options", f"{name} = basic keeps no reads for by_object")
            if name in _OTHER_MEMORY and not isinstance(self.meaning(name, value), int):
                raise SettingError("options", f'{name} takes a size like "64M", not {value!r}')
