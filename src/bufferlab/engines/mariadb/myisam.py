"""MariaDB with MyISAM tables, whose named caches hold indexes alone, or with Aria's."""

from collections.abc import Mapping
from typing import ClassVar

from bufferlab.base.sizes import KIB
from bufferlab.engines.base import Rows
from bufferlab.engines.housekeeping import Housekeeping
from bufferlab.engines.mariadb.engine import MariaDB
from bufferlab.engines.mariadb.work import AriaWork, MyISAMWork
from bufferlab.engines.own_work import OwnWork
from bufferlab.model.schema import OWN, Table
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import Settings

_OVER_INNODB = {"default_storage_engine": "MyISAM", "innodb_buffer_pool_size": "8M"}
_CACHES = "information_schema.KEY_CACHES WHERE segment_number IS NULL"
_ARIA_STATUS = "information_schema.GLOBAL_STATUS WHERE variable_name = 'ARIA_PAGECACHE_{}'".format


def _named_caches(settings: Settings) -> dict[str, tuple[int, tuple[str, ...]]]:
    caches = {
        "keep_cache": (settings.keep_cache, settings.keep),
        "recycle_cache": (settings.recycle_cache, settings.recycle),
    }
    return {name: cache for name, cache in caches.items() if cache[0]}


class MyISAM(MariaDB):
    usual_page = KIB
    read_back_query = f"SHOW GLOBAL VARIABLES; SELECT key_cache_name, full_size FROM {_CACHES}"
    own_settings: ClassVar[tuple[str, ...]] = ("keep_cache", "recycle_cache", "tables")
    raw_file = ""
    caches_all_reads = False
    counts_reads_by_object = True
    turnover = 1
    cache_variable = "key_buffer_size"
    table_type = "MyISAM"
    counter_queries = (
        f"SELECT 'requests', SUM(read_requests) FROM {_CACHES}",
        f"SELECT 'reads', SUM(`reads`) FROM {_CACHES}",
    )
    counts: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "db_logical_reads": ("requests",),
        "db_physical_reads": ("reads",),
    }

    @property
    def own_work(self) -> OwnWork | None:
        return MyISAMWork()

    @property
    def housekeeping(self) -> type[Housekeeping] | None:
        return None

    def variables(self, settings: Settings) -> dict[str, str]:
        variables = _OVER_INNODB | super().variables(settings)
        del variables[self.cache_variable]
        if not settings.tables:  # Only the dump's tables are of this kind, and not new ones.
            del variables["default_storage_engine"]
        return variables

    def load_variables(self, settings: Settings) -> dict[str, str]:
        variables = super().load_variables(settings)
        return {k: v for k, v in variables.items() if k != self.cache_variable} | _OVER_INNODB

    def after_start_sql(self, settings: Settings) -> str:
        statements = []
        for name, (size, tables) in _named_caches(settings).items():
            statements.append(f"SET GLOBAL {name}.key_buffer_size = {size}")
            if tables:
                statements.append(f"CACHE INDEX {', '.join(tables)} IN {name}")
            if tables and settings.warmup_seconds:
                statements.append(f"LOAD INDEX INTO CACHE {', '.join(tables)}")
        return "".join(f"{statement};\n" for statement in statements)

    def not_in_effect(self, settings: Settings, rows: Rows) -> list[str]:
        sizes = {row[0]: row[-1] for row in rows}
        return super().not_in_effect(settings, rows) + [
            f"{name} is {sizes.get(name, 'missing')}, not {size}"
            for name, (size, _) in _named_caches(settings).items()
            if sizes.get(name) != str(size)
        ]

    def objects_query(self, settings: Settings) -> str:
        """Lists the key caches. MyISAM counts reads for each cache, and for no index."""
        return f"SELECT key_cache_name, 'cache', -1, `reads` FROM {_CACHES}"

    def objects(self, settings: Settings, rows: Rows) -> Rows:
        return rows

    def table_bytes_query(self, table: Table) -> str:
        """Gives what its cache can hold of the table."""
        return (
            "SELECT index_length FROM information_schema.TABLES "
            f"WHERE table_schema = 'lab' AND table_name = '{table.name}'"
        )

    def check(self, settings: Settings) -> None:
        super().check(settings)
        if settings.tables and settings.io == "direct":
            raise SettingError("io", "MyISAM has no direct I/O; use InnoDB")
        if settings.dataset == OWN and not settings.dump:
            reason = f"{settings.workload} needs InnoDB for its own data; give a dump"
            raise SettingError("workload", reason)


class Aria(MyISAM):
    """For a dump of such tables. Its one cache holds their rows too."""

    usual_page = 8 * KIB
    own_settings = ()
    cache_variable = "aria_pagecache_buffer_size"
    table_type = "Aria"
    counter_queries = (
        f"SELECT 'requests', variable_value FROM {_ARIA_STATUS('READ_REQUESTS')}",
        f"SELECT 'reads', variable_value FROM {_ARIA_STATUS('READS')}",
    )

    @property
    def own_work(self) -> OwnWork | None:
        return AriaWork()

    def objects_query(self, settings: Settings) -> str:
        return f"SELECT 'default', 'cache', -1, variable_value FROM {_ARIA_STATUS('READS')}"
