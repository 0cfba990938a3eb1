"""How the lab lists and fills PostgreSQL's cache, whatever the schema."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from bufferlab.engines.configuration import Configuration, Server
from bufferlab.engines.own_work import PIECE, OwnWork, Piece
from bufferlab.engines.postgres import config
from bufferlab.engines.postgres.dump import PostgresDump
from bufferlab.inputs.quoting import code_of
from bufferlab.replay import postgres_log

# The catalogues end at 12000. The lab's own tables, which load with no postmaster, come next.
USERS_RELATION = (
    "r.oid >= 12000 AND r.relnamespace <> 'information_schema'::regnamespace "
    "AND r.relkind IN ('r', 'i', 't', 'm')"
)
READS, HITS = (
    " + ".join(f"COALESCE({part}_blks_{event}, 0)" for part in ("heap", "idx", "toast", "tidx"))
    for event in ("read", "hit")
)
_NAMED = {"Index Name": "using", "Relation Name": "on"}
_HEX = "encode(convert_to({}::text, 'UTF8'), 'hex')".format


def extension_sql(name: str) -> str:
    """Installs an extension in the lab's own schema, whatever the dump's search path is."""
    return (
        f"CREATE SCHEMA IF NOT EXISTS bufferlab; DROP EXTENSION IF EXISTS {name} CASCADE; "
        f"CREATE EXTENSION {name} SCHEMA bufferlab;\n"
    )


class PostgresWork(OwnWork):
    dump_reader = PostgresDump
    log_formats = postgres_log.FORMATS
    how_to_log = "set log_min_duration_statement = 0, or log_statement = 'all'"
    config_file = "postgresql.conf"
    unit_suffix = "B"
    current_schema = "current_schema()"
    backslash_escapes = False
    cache_setting = "shared_buffers"
    usual_share = 0.25
    usual_io = "buffered"
    deadlocks_query = "SELECT SUM(deadlocks) FROM pg_stat_database"
    counts_query = (
        "SELECT * FROM (VALUES ('ended', (SELECT xact_commit + xact_rollback FROM pg_stat_database "
        "WHERE datname = current_database())::numeric), "
        "('changed', (SELECT SUM(n_tup_ins + n_tup_upd + n_tup_del) FROM pg_stat_user_tables)), "
        f"('reads', (SELECT SUM({READS}) FROM pg_statio_user_tables)), "
        f"('hits', (SELECT SUM({HITS}) FROM pg_statio_user_tables)), "
        "('logged', CASE WHEN NOT pg_is_in_recovery() THEN pg_current_wal_insert_lsn() - '0/0' END)"
        ") AS counts"
    )
    counts_lag = 1
    work_done: ClassVar = {
        "transactions": [["ended"]],
        "rows changed": [["changed"]],
        "page requests": [["reads", "hits"]],
        "misses": [["reads"]],
        "log bytes": [["logged"]],
    }
    generators_query = (
        f"SELECT {_HEX('relname')}, {_HEX('c.oid::regclass')}, {_HEX('quote_ident(attname)')}, "
        f"{_HEX('(pg_identify_object(classid, objid, 0)).identity')}, "
        "COALESCE(pg_sequence_last_value(seqrelid), seqstart - 1), seqmax "
        "FROM pg_sequence JOIN pg_depend ON objid = seqrelid AND classid = 'pg_class'::regclass "
        "JOIN pg_class c ON c.oid = refobjid JOIN pg_attribute ON attrelid = c.oid "
        "AND attnum = refobjsubid WHERE deptype IN ('a', 'i') AND seqincrement = 1 AND seqcache = 1"
    )
    # A deadlock that the real server had is not replayed. So one here comes of the replay, as when
    # two workers take each other's jobs, and should not stall it for the usual second.
    for_a_log: ClassVar = {"deadlock_timeout": "1ms"}
    roles_query = f"SELECT {_HEX('rolname')}, rolcanlogin::int FROM pg_roles"
    files_query = (
        "SELECT oid, pg_relation_filepath(oid), pg_relation_size(oid) FROM pg_class r "
        f"WHERE {USERS_RELATION}"
    )
    cached_query = (
        "SELECT c.oid, piece, pages FROM (SELECT relfilenode, relblocknumber / 128 AS piece, "
        "COUNT(*) AS pages FROM bufferlab.pg_buffercache WHERE relforknumber = 0 "
        "GROUP BY 1, 2) b JOIN pg_class c USING (relfilenode)"
    )

    def read_config(self, path: Path, server: Server) -> Configuration:
        return config.read_config(path, server)

    def weight_of(self, variable: str) -> int:
        return config.weight_of(variable)

    def explaining(self, sql: str) -> str:
        count = max(map(int, re.findall(r"\$(\d+)", code_of(sql, False))), default=0)
        values = f"({', '.join(['NULL'] * min(count, 2**16))})" if count else ""
        return (
            f"SET plan_cache_mode = force_generic_plan; PREPARE asked AS {sql}\n;"
            f"EXPLAIN (COSTS OFF, FORMAT JSON) EXECUTE asked{values}"
        )

    def plan_in(self, answer: str) -> str:
        def in_words(node: dict[str, Any]) -> str:
            words = [node["Node Type"]]
            words += [f"{word} {node[key]}" for key, word in _NAMED.items() if key in node]
            inputs = ", ".join(map(in_words, node.get("Plans", ())))
            return " ".join([*words, *([f"({inputs})"] if inputs else [])])

        return " and ".join(in_words(x["Plan"]) for x in json.loads(answer) if "Plan" in x)

    def going_on_after(self, table: str, counter: str, key: int) -> str:
        name = counter.replace("'", "''")
        return f"SELECT setval('{name}', {key + 1}, false);\n"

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
