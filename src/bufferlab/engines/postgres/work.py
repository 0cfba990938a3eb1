"""How the lab lists and fills PostgreSQL's cache, whatever the schema."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from bufferlab.engines.configuration import Configuration
from bufferlab.engines.own_work import PIECE, OwnWork, Piece
from bufferlab.engines.postgres import config, log
from bufferlab.engines.postgres.dump import PostgresDump
from bufferlab.model.versions import Traits

# The catalogues end at 12000. The lab's own tables, which load with no postmaster, come next.
USERS_RELATION = (
    "r.oid >= 12000 AND r.relnamespace <> 'information_schema'::regnamespace "
    "AND r.relkind IN ('r', 'i', 't', 'm')"
)


def extension_sql(name: str) -> str:
    """Installs an extension in the lab's own schema, whatever the dump's search path is."""
    return (
        f"CREATE SCHEMA IF NOT EXISTS bufferlab; DROP EXTENSION IF EXISTS {name} CASCADE; "
        f"CREATE EXTENSION {name} SCHEMA bufferlab;\n"
    )


class PostgresWork(OwnWork):
    dump_reader = PostgresDump
    log_formats = log.FORMATS
    how_to_log = "set log_statement = 'all', or log_min_duration_statement = 0"
    config_file = "postgresql.conf"
    unit_suffix = "B"
    current_schema = "current_schema()"
    backslash_escapes = False
    cache_setting = "shared_buffers"
    usual_share = 0.25
    usual_io = "buffered"
    deadlocks_query = "SELECT SUM(deadlocks) FROM pg_stat_database"
    files_query = (
        "SELECT oid, pg_relation_filepath(oid), pg_relation_size(oid) FROM pg_class r "
        f"WHERE {USERS_RELATION}"
    )
    cached_query = (
        "SELECT c.oid, piece, pages FROM (SELECT relfilenode, relblocknumber / 128 AS piece, "
        "COUNT(*) AS pages FROM bufferlab.pg_buffercache WHERE relforknumber = 0 "
        "GROUP BY 1, 2) b JOIN pg_class c USING (relfilenode)"
    )

    def read_config(self, path: Path, traits: Traits) -> Configuration:
        return config.read_config(path, traits)

    def weight_of(self, variable: str) -> int:
        return config.weight_of(variable)

    def scaled(self, variables: Mapping[str, str], share: float) -> dict[str, str]:
        return config.scaled(variables, share)

    def loading(
        self, pieces: Sequence[Piece], page_size: int, hottest_first: bool
    ) -> tuple[dict[str, str], str]:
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
