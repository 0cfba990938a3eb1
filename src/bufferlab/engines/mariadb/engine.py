"""MariaDB, with InnoDB."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import ClassVar

from bufferlab.base.sizes import KIB, MIB, format_size, parse_size
from bufferlab.engines.base import Engine, Rows, column_definitions, key_constraints
from bufferlab.engines.housekeeping import Housekeeping
from bufferlab.engines.mariadb.housekeeping import InnoDBHousekeeping
from bufferlab.engines.mariadb.work import InnoDBWork
from bufferlab.engines.object_names import Place, distinct_names, from_hex
from bufferlab.engines.own_work import OwnWork
from bufferlab.model.schema import OWN, TABLES, Table
from bufferlab.model.setting_types import SettingError, one_line
from bufferlab.model.settings import Settings

_ALWAYS = {
    "skip_networking": "on",
    "character_set_server": "latin1",
    # Every repetition starts cold and is warmed alike; nothing else may fill the pool.
    "innodb_buffer_pool_load_at_startup": "off",
    "innodb_buffer_pool_dump_at_shutdown": "off",
    "innodb_stats_auto_recalc": "off",
    # One tablespace, as in Oracle. A file for each would add 50M of empty extents.
    "innodb_file_per_table": "off",
    "innodb_autoextend_increment": "4",
    # Relative to the data, and off the counted disks.
    "innodb_temp_data_file_path": "../../scratch/ibtmp1:4M:autoextend",
    # Unused, and 128M each by default.
    "key_buffer_size": "1M",
    "aria_pagecache_buffer_size": "1M",
}
_FOR_OWN_DATA = {"character_set_server": "utf8mb4", "max_allowed_packet": "1G"}
# CREATE INDEX would fill each page to the brim, so that the first row added to it splits it.
# No index that has been in use is like that. Pages that fill in order keep a sixteenth free too.
_WITH_ROOM = {"innodb_fill_factor": "94"}
# These shape the files, so each choice has a dataset of its own.
_LAYOUT = {"page_size": ("innodb_page_size",), "file_per_table": ("innodb_file_per_table",)}
_TUNING = {
    "log_buffer": ("innodb_log_buffer_size",),
    "log_file": ("innodb_log_file_size",),
    "io_threads": ("innodb_read_io_threads", "innodb_write_io_threads"),
    "native_aio": ("innodb_use_native_aio",),
}
_CACHES = {
    "": "innodb_buffer_pool_size",
    "myisam": "key_buffer_size",
    "aria": "aria_pagecache_buffer_size",
}
_STARTUP_NAMES = {"tx_isolation": "transaction_isolation", "time_zone": "default_time_zone"}
_STEP, _DEFAULT_CACHE = 8 * MIB, 128 * MIB
_LEAST_POOL = {32 * KIB: 12 * MIB, 64 * KIB: 22 * MIB}
_QUALIFIED = re.compile(r"`((?:[^`]|``)+)`\.`((?:[^`]|``)+)`")  # A partition's name may follow.


def _chosen(settings: Settings, variables: Mapping[str, tuple[str, ...]]) -> dict[str, str]:
    return {
        variable: one_line(getattr(settings, setting))
        for setting, names in variables.items()
        for variable in names
        if getattr(settings, setting) is not None
    }


class MariaDB(Engine):
    name = "mariadb"
    host_load_user = 0
    usual_page = 16 * KIB
    checkpoint_sql = "SET GLOBAL innodb_log_checkpoint_now = ON"
    recovery_sql = ("ROLLBACK", "UNLOCK TABLES")
    read_back_query = "SHOW GLOBAL VARIABLES"
    own_settings: ClassVar[tuple[str, ...]] = (*_LAYOUT, *_TUNING, "tables", "huge_pages")
    data_files = "ibdata1 lab/*.ibd lab/*.MY[DI]"
    raw_file = "ibdata1"
    cache_variable = "innodb_buffer_pool_size"
    by_tables: ClassVar[Mapping[str, str]] = {
        "myisam": "mariadb.myisam:MyISAM",
        "aria": "mariadb.myisam:Aria",
    }
    turnover = 0.42  # A page that is read once leaves through the old 37% of the list.
    counts_reads_by_object = False
    table_type = "InnoDB"
    # Innodb_buffer_pool_reads leaves out read-ahead, and would call a cold scan mostly hits.
    counter_queries: tuple[str, ...] = (
        "SHOW GLOBAL STATUS WHERE Variable_name IN "
        "('Innodb_buffer_pool_read_requests', 'Innodb_pages_read', "
        "'Innodb_buffer_pool_pages_dirty')",
    )
    counts: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "db_logical_reads": ("Innodb_buffer_pool_read_requests",),
        "db_physical_reads": ("Innodb_pages_read",),
        # A level: its change over a window is the writing that the window put off.
        "db_deferred_pages": ("Innodb_buffer_pool_pages_dirty",),
    }
    changes: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "db_changed_rows": ("Handler_write", "Handler_update", "Handler_delete"),
        "db_new_pages": ("Innodb_pages_created",),
    }

    @property
    def own_work(self) -> OwnWork | None:
        return InnoDBWork()

    @property
    def housekeeping(self) -> type[Housekeeping] | None:
        return InnoDBHousekeeping

    @property
    def change_queries(self) -> tuple[str, ...]:
        names = ", ".join(f"'{name}'" for rows in self.changes.values() for name in rows)
        return (f"SHOW GLOBAL STATUS WHERE Variable_name IN ({names})",)

    def variables(self, settings: Settings) -> dict[str, str]:
        return {
            **_ALWAYS,
            # As in Oracle, a scanning UPDATE then keeps a lock only on the row that it changes.
            **(_FOR_OWN_DATA if settings.dataset == OWN else {"tx_isolation": "READ-COMMITTED"}),
            **({"innodb_stats_auto_recalc": "on"} if settings.is_own_work else {}),
            "innodb_flush_method": "O_DIRECT" if settings.io == "direct" else "fsync",
            **dict(settings.configured),
            **_chosen(settings, _LAYOUT | _TUNING),
            **({"large_pages": "on"} if settings.huge_pages else {}),
            **self._other_caches(),
            **dict(settings.options),
        }

    def _other_caches(self) -> dict[str, str]:
        """Gives room to a dump's other kinds of table, up to the server's own default."""
        steps = {
            name: -(-self.bytes_by_kind.get(kind, 0) // _STEP) for kind, name in _CACHES.items()
        }
        return {
            name: format_size(min((count + 1) * _STEP, _DEFAULT_CACHE))
            for name, count in steps.items()
            if count and name != self.cache_variable
        }

    def load_variables(self, settings: Settings) -> dict[str, str]:
        return {
            **_ALWAYS,
            "innodb_flush_method": "nosync",
            "innodb_doublewrite": "off",
            "innodb_flush_log_at_trx_commit": "0",
            "innodb_use_native_aio": "off",
            "innodb_fast_shutdown": "0",
            **(_FOR_OWN_DATA | _WITH_ROOM if settings.dataset == OWN else {}),
            **_chosen(settings, _LAYOUT),
        }

    def steady_options(self, settings: Settings) -> dict[str, str]:
        if settings.is_own_work:
            return {}
        # The default keeps 24M of the pool empty, and cleans it in bursts as long as a window.
        options = {"innodb_lru_scan_depth": "100"}
        # The one way to turn purge off, which adds page requests of its own to the workload's.
        # It also stops the timer that flushes the log where commits do not.
        given = dict(settings.configured + settings.options)
        flushes = given.get("innodb_flush_log_at_trx_commit", "1") in ("1", "3")
        if flushes:
            options["innodb_force_recovery"] = "2"
        return {name: value for name, value in options.items() if name not in given}

    def option_line(self, name: str, value: str) -> str:
        # The variable and its start-up option have different names.
        name = _STARTUP_NAMES.get(name, name)
        escaped = value.replace("\\", "\\\\").replace('"', '\\"')
        return f'{name} = "{escaped}"'

    def meaning(self, name: str, value: str) -> object:
        """Gives one value for all of its spellings.

        The server shows `16M` as bytes, `1` as ON, and `90` as 90.000000.
        """
        text = value.strip().upper()
        text = {"ON": "1", "TRUE": "1", "OFF": "0", "FALSE": "0"}.get(text, text)
        if re.fullmatch(r"[0-9]+[KMG]", text):
            return parse_size(text)
        with suppress(ValueError):
            return float(text)
        return text

    def raw_layout(self, device: str, size: int) -> dict[str, str]:
        """Puts the tablespace on a partition.

        A raw tablespace cannot grow, so a file takes whatever does not fit in it.
        """
        return {
            "innodb_data_home_dir": "",
            "innodb_data_file_path": f"{device}:{size // MIB}Mraw;./overflow:4M:autoextend",
        }

    def objects_query(self, settings: Settings) -> str:
        """Gives the clients' database, a table as the pool names it, an index and its pages."""
        tables = "SELECT table_name FROM information_schema.TABLES WHERE table_schema = DATABASE()"
        whole = f"IF(table_name IN ({tables}), table_name, SUBSTRING_INDEX(table_name, '#P#', 1))"
        quoted = (
            f"CONCAT('`', REPLACE(DATABASE(), '`', '``'), '`.`', REPLACE({whole}, '`', '``'), '`')"
        )
        # The statistics name every index, so that one with no page in the pool is listed too.
        return (
            "SELECT HEX(DATABASE()), HEX(table_name), HEX(index_name), COUNT(*) "
            "FROM information_schema.INNODB_BUFFER_PAGE_LRU WHERE index_name IS NOT NULL "
            "AND table_name LIKE '`%' AND table_name NOT LIKE '`mysql`.%' "
            "GROUP BY BINARY table_name, BINARY index_name "
            f"UNION ALL SELECT DISTINCT HEX(DATABASE()), HEX({quoted}), HEX(index_name), 0 "
            "FROM mysql.innodb_index_stats WHERE database_name = DATABASE()"
        )

    def objects(self, settings: Settings, rows: Rows) -> Rows:
        """Adds up the cached pages by table and index.

        InnoDB counts no reads by object, and a table is its own primary index.
        """
        pages: Counter[Place] = Counter()
        for *names, count in rows:
            home, qualified, index = map(from_hex, names)
            if not (found := _QUALIFIED.match(qualified)):
                continue  # A table of InnoDB's own dictionary.
            database, table = (part.replace("``", "`") for part in found.groups())
            parts = (table,) if database == home else (database, table)
            if index in ("PRIMARY", "GEN_CLUST_INDEX"):
                pages["table", parts] += int(count)
            else:  # Two of a user's tables may have indexes of one name.
                parts_of_index = (*parts, index) if settings.dataset == OWN else (index,)
                pages["index", parts_of_index] += int(count)
        return [(name, x[0], str(pages[x]), "-1") for x, name in distinct_names(pages).items()]

    def tables_sql(self) -> str:
        """Creates the tables with their keys.

        InnoDB stores a table in its primary key, so the keys come first.
        """
        return "".join(
            f"CREATE TABLE {table.name} "
            f"({', '.join(column_definitions(table) + key_constraints(table))}) "
            f"ENGINE={self.table_type};\n"
            for table in TABLES.values()
        )

    def keys_sql(self) -> str:
        return f"ANALYZE TABLE {', '.join(TABLES)};\n"

    def table_bytes_query(self, table: Table) -> str:
        # The leaves alone, since `size` counts empty extents; but under 32 pages it is exact,
        # and the count of leaves is not.
        return (
            "SELECT MAX(IF(stat_name = 'size', LEAST(stat_value, 32), stat_value)) "
            "* @@innodb_page_size FROM mysql.innodb_index_stats "
            f"WHERE table_name = '{table.name}' AND stat_name IN ('n_leaf_pages', 'size') "
            "AND index_name IN ('PRIMARY', 'GEN_CLUST_INDEX')"
        )

    def check(self, settings: Settings) -> None:
        owners = {
            "cache": (self.cache_variable, MariaDB.cache_variable),
            "io": ("innodb_flush_method",),
            "tables": ("default_storage_engine",),
            "huge_pages": ("large_pages",) if settings.huge_pages else (),
        }
        if settings.filesystem == "raw" and settings.file_per_table:
            raise SettingError("file_per_table", "a raw partition holds one tablespace")
        if settings.keep_cache + settings.recycle_cache and self.table_type == "InnoDB":
            raise SettingError(
                "keep_cache" if settings.keep_cache else "recycle_cache",
                'mariadb does not have this setting on InnoDB; named caches need tables = "myisam"',
            )
        for setting, variables in (owners | _LAYOUT | _TUNING).items():
            if taken := dict(settings.options).keys() & variables:
                raise SettingError("options", f"{min(taken)} belongs to the setting {setting}")
        super().check(settings)
        if self.page_size(settings).bit_count() != 1:
            raise SettingError("page_size", "InnoDB's pages are 4K, 8K, 16K, 32K or 64K")
        least = _LEAST_POOL.get(self.page_size(settings), 0)
        if settings.cache < least:
            raise SettingError(
                "cache", f"with such pages, InnoDB needs {format_size(least)} or more"
            )
        if settings.cache % (2 * MIB):
            raise SettingError(
                "cache", f"InnoDB sizes its pool in steps of 2M, not {format_size(settings.cache)}"
            )
