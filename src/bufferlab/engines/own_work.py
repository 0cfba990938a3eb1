"""What the lab must know of an engine to run data and workloads that it has never seen."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from bufferlab.base.sizes import MIB
from bufferlab.engines.dumps import DumpReader, MariaDBDump, PostgresDump

PIECE = MIB
Piece = tuple[int, int]
"""The engine's number for a file, and the number of a piece of that."""


def extension_sql(name: str) -> str:
    """In a schema of the lab's own, whatever a dump has done to its search path."""
    return (
        f"CREATE SCHEMA IF NOT EXISTS bufferlab; DROP EXTENSION IF EXISTS {name} CASCADE; "
        f"CREATE EXTENSION {name} SCHEMA bufferlab;\n"
    )


class OwnWork(ABC):
    dump_reader: ClassVar[type[DumpReader]]
    backslash_escapes: ClassVar[bool]
    cache_setting: ClassVar[str]
    """As the user's own server calls it."""
    usual_share: ClassVar[float]
    """Of the RAM: what the engine's manual suggests for its cache."""
    usual_io: ClassVar[str]
    deadlocks_query: ClassVar[str]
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
        """The file that holds a piece, and the piece's number in that."""
        return file, piece


class PostgresWork(OwnWork):
    dump_reader = PostgresDump
    backslash_escapes = False
    cache_setting = "shared_buffers"
    usual_share = 0.25
    usual_io = "buffered"
    deadlocks_query = "SELECT SUM(deadlocks) FROM pg_stat_database"
    # Users' objects are numbered from 16384.
    files_query = (
        "SELECT oid, pg_relation_filepath(oid), pg_relation_size(oid) FROM pg_class "
        "WHERE oid >= 16384 AND relkind IN ('r', 'i', 't', 'm')"
    )
    cached_query = (
        "SELECT c.oid, piece, pages FROM (SELECT relfilenode, relblocknumber / 128 AS piece, "
        "COUNT(*) AS pages FROM bufferlab.pg_buffercache WHERE relforknumber = 0 "
        "GROUP BY 1, 2) b JOIN pg_class c USING (relfilenode)"
    )

    def loading(self, pieces: Sequence[Piece], page_size: int) -> tuple[dict[str, str], str]:
        pages = PIECE // page_size
        listed = ",".join(f"({file},{number * pages})" for file, number in pieces)
        last = f"LEAST(page + {pages}, pg_relation_size(file) / {page_size}) - 1"
        return {}, (
            f"{extension_sql('pg_prewarm')}"
            f"SELECT SUM(bufferlab.pg_prewarm(file, 'buffer', 'main', page, {last})) "
            f"FROM (VALUES {listed}) AS pieces (file, page);\n"
        )

    def path_of(self, file: str, piece: int) -> tuple[str, int]:
        gigabyte, within = divmod(piece, 1024)
        return f"{file}.{gigabyte}" if gigabyte else file, within


# The first pause lets the status change from that of the load before.
_LOAD_LISTED_PAGES = """SET GLOBAL innodb_buffer_pool_load_now = ON;
DELIMITER //
REPEAT DO SLEEP(0.25); UNTIL EXISTS (
    SELECT 1 FROM information_schema.GLOBAL_STATUS
    WHERE variable_name = 'INNODB_BUFFER_POOL_LOAD_STATUS' AND variable_value LIKE '%completed%'
) END REPEAT//
"""


def _first_loadable_page(page_size: int) -> int:
    """InnoDB refuses to load the doublewrite buffer's pages, which come early in space 0."""
    return max(4 * MIB // page_size, 192)


class InnoDBWork(OwnWork):
    dump_reader = MariaDBDump
    backslash_escapes = True
    cache_setting = "innodb_buffer_pool_size"
    usual_share = 0.75
    usual_io = "direct"
    deadlocks_query = (
        "SELECT variable_value FROM information_schema.GLOBAL_STATUS "
        "WHERE variable_name = 'INNODB_DEADLOCKS'"
    )
    files_query = "SELECT space, filename, file_size FROM information_schema.INNODB_SYS_TABLESPACES"
    cached_query = (
        f"SELECT space, page_number * @@innodb_page_size DIV {PIECE}, COUNT(*) "
        "FROM information_schema.INNODB_BUFFER_PAGE_LRU WHERE table_name NOT LIKE '`mysql`%' "
        "AND table_name LIKE '`%' GROUP BY 1, 2"
    )

    def loading(self, pieces: Sequence[Piece], page_size: int) -> tuple[dict[str, str], str]:
        pages, first = PIECE // page_size, _first_loadable_page(page_size)
        listed = "".join(
            f"{space},{page}\n"
            for space, number in pieces
            for page in range(number * pages, (number + 1) * pages)
            if space or page >= first
        )
        return {"ib_buffer_pool": listed}, _LOAD_LISTED_PAGES if listed else ""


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
