"""How the lab lists and fills the caches of InnoDB, MyISAM and Aria, whatever the schema."""

import itertools
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from bufferlab.base.sizes import MIB
from bufferlab.engines.configuration import Configuration, Server
from bufferlab.engines.mariadb import config
from bufferlab.engines.mariadb.dump import MariaDBDump
from bufferlab.engines.mariadb.extents import segments_in
from bufferlab.engines.own_work import PIECE, OwnWork, Piece
from bufferlab.inputs.quoting import replaced_in_code
from bufferlab.replay import mariadb_log
from bufferlab.vm.guest import Guest

# The first pause lets the status change from that of the load before.
# A page enters where the list's young part ends. With the old part at its smallest, the pages line
# up behind those that are there, in the order of their loading. At its largest, they go in front.
_LOAD_LISTED_PAGES = """SET @usual = @@innodb_old_blocks_pct;
SET GLOBAL innodb_old_blocks_pct = {old_percent};
SET GLOBAL innodb_buffer_pool_load_now = ON;
DELIMITER //
REPEAT DO SLEEP(0.25); UNTIL EXISTS (
    SELECT 1 FROM information_schema.GLOBAL_STATUS
    WHERE variable_name = 'INNODB_BUFFER_POOL_LOAD_STATUS' AND variable_value LIKE '%completed%'
) END REPEAT//
SET GLOBAL innodb_old_blocks_pct = CAST(@usual AS UNSIGNED)//
"""
_QUOTED = "HEX(CONCAT('`', REPLACE({}, '`', '``'), '`'))".format


def _first_loadable_page(page_size: int) -> int:
    """Gives the first page of space 0 that the pool may be asked to load.

    InnoDB refuses to load the doublewrite buffer's pages, which come early in space 0.
    """
    return max(4 * MIB // page_size, 192)


_ACCESS_TYPES = {"ALL": "full scan", "index": "scan"} | dict.fromkeys(
    ("const", "eq_ref", "ref"), "look-up"
)


class InnoDBWork(OwnWork):
    dump_reader = MariaDBDump
    log_formats = mariadb_log.FORMATS
    how_to_log = "set slow_query_log = ON with long_query_time = 0, or general_log = ON"
    config_file = "my.cnf"
    current_schema = "DATABASE()"
    backslash_escapes = True
    cache_setting = "innodb_buffer_pool_size"
    usual_share = 0.75
    usual_io = "direct"
    deadlocks_query = (
        "SELECT variable_value FROM information_schema.GLOBAL_STATUS "
        "WHERE variable_name = 'INNODB_DEADLOCKS'"
    )
    work_done: ClassVar = {
        "transactions": [["Com_commit", "Com_rollback"]],
        # MySQL's handlers count the rows of its own temporary tables too.
        "rows changed": [
            ["Innodb_rows_inserted", "Innodb_rows_updated", "Innodb_rows_deleted"],
            ["Handler_write", "Handler_update", "Handler_delete"],
        ],
        "page requests": [["Innodb_buffer_pool_read_requests"]],
        "misses": [["Innodb_pages_read"]],
        "log bytes": [["Innodb_os_log_written"]],
    }
    counts_query = "SHOW GLOBAL STATUS WHERE Variable_name IN ('{}')".format(
        "', '".join(name for sets in work_done.values() for each in sets for name in each)
    )
    generators_query = (
        f"SELECT HEX(table_name), {_QUOTED('table_name')}, {_QUOTED('column_name')}, "
        f"{_QUOTED('table_name')}, auto_increment - 1, "
        "POW(2, CASE data_type WHEN 'bigint' THEN 40 WHEN 'int' THEN 31 ELSE 0 END) DIV 1 - 1 "
        "FROM information_schema.TABLES t JOIN information_schema.COLUMNS c USING (table_name) "
        "WHERE t.table_schema = DATABASE() AND c.table_schema = DATABASE() "
        "AND extra LIKE '%auto_increment%' AND engine = 'InnoDB'"
    )
    loads_hottest_first = True
    uses_to_stay_query = "SELECT IF(@@innodb_old_blocks_time, 2, 1)"
    files_query = "SELECT space, filename, file_size FROM information_schema.INNODB_SYS_TABLESPACES"
    cached_query = (
        f"SELECT space, page_number * @@innodb_page_size DIV {PIECE}, COUNT(*) "
        "FROM information_schema.INNODB_BUFFER_PAGE_LRU WHERE table_name NOT LIKE '`mysql`%' "
        "AND table_name LIKE '`%' GROUP BY 1, 2"
    )

    def read_config(self, path: Path, server: Server) -> Configuration:
        return config.read_config(path, server)

    def weight_of(self, variable: str) -> int:
        return config.weight_of(variable)

    def explaining(self, sql: str) -> str:
        values = map(str, itertools.count(1))  # Equal ones would make a range a look-up.
        return "EXPLAIN " + replaced_in_code(r"\$\d+", values.__next__, sql, True)

    def plan_in(self, answer: str) -> str:
        steps = (row.split("\t")[2:6] for row in answer.splitlines() if row.count("\t") > 5)
        return ", ".join(
            f"{_ACCESS_TYPES.get(way, way)}{f' using {index}' if index else ''} on {table}"
            for table, way, _, index in steps
            if table and way
        )

    def going_on_after(self, table: str, counter: str, key: int) -> str:
        return f"ALTER TABLE {table} AUTO_INCREMENT = {key + 1};\n"

    def scaled(self, variables: Mapping[str, str], share: float) -> dict[str, str]:
        return config.scaled(variables, share)

    def stretches(self, guest: Guest, path: str, pieces: int, page_size: int) -> list[list[int]]:
        """Reads which segment owns each extent. A table's and its indexes' lie among each other."""
        described = range(0, pieces * PIECE // page_size, page_size)
        read = f"dd if={shlex.quote(path)} bs={page_size} count=1 skip=$page 2>/dev/null"
        job = guest.attempt(f"for page in {' '.join(map(str, described))}; do {read}; done")
        if len(job.stdout) != len(described) * page_size:  # It is on a raw partition.
            return super().stretches(guest, path, pieces, page_size)
        return segments_in(bytes(job.stdout), pieces, page_size)

    def loading(
        self, pieces: Sequence[Piece], page_size: int, hottest_first: bool
    ) -> tuple[dict[str, str], str]:
        pages, first = PIECE // page_size, _first_loadable_page(page_size)
        listed = "".join(
            f"{space},{page}\n"
            for space, number in pieces
            for page in range(number * pages, (number + 1) * pages)
            if space or page >= first
        )
        sql = _LOAD_LISTED_PAGES.format(old_percent=5 if hottest_first else 95)
        return {"ib_buffer_pool": listed}, sql if listed else ""


def _for_each_table(kind: str, before: str, after: str = "", condition: str = "TRUE") -> str:
    """Gives a query for one statement on each of the dump's tables of that kind, in hex."""
    name = "REPLACE(table_schema, '`', '``'), '`.`', REPLACE(table_name, '`', '``')"
    return (
        f"SELECT HEX(CONCAT('{before} `', {name}, '` {after}')) FROM information_schema.TABLES "
        f"WHERE engine = '{kind}' AND {condition} "
        "AND table_schema NOT IN ('mysql', 'sys', 'information_schema')"
    )


class MyISAMWork(InnoDBWork):
    """What it inherits serves the dump's InnoDB tables, if there are any."""

    cache_setting = "key_buffer_size"
    usual_share = 0.25
    usual_io = "buffered"
    preloading_query = _for_each_table("MyISAM", "LOAD INDEX INTO CACHE")
    kernels_files = "*/*.MY[DI]"


class AriaWork(MyISAMWork):
    cache_setting = "aria_pagecache_buffer_size"
    # A checksum reads every row. A table far larger than the cache would only pass through it.
    preloading_query = (
        _for_each_table(
            "Aria", "CHECKSUM TABLE", "EXTENDED", f"data_length < 4 * @@{cache_setting}"
        )
        + "; "
        + _for_each_table("Aria", "LOAD INDEX INTO CACHE")
    )
    kernels_files = "*/*.MA[DI]"
