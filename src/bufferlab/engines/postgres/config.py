"""Reads postgresql.conf, and chooses the variables that bear on speed."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from bufferlab.base.sizes import KIB, MIB, parse_size
from bufferlab.engines import configuration as why
from bufferlab.engines.configuration import Configuration, Server, reason_for
from bufferlab.inputs.config_file import ConfigFiles, Line

APPLIED = """
temp_buffers work_mem hash_mem_multiplier maintenance_work_mem effective_cache_size
max_locks_per_transaction max_pred_locks_per_transaction max_pred_locks_per_relation
max_pred_locks_per_page deadlock_timeout bgwriter_delay bgwriter_lru_maxpages
bgwriter_lru_multiplier bgwriter_flush_after backend_flush_after effective_io_concurrency
maintenance_io_concurrency max_worker_processes max_parallel_workers
max_parallel_workers_per_gather max_parallel_maintenance_workers parallel_leader_participation
wal_level fsync synchronous_commit wal_sync_method full_page_writes wal_log_hints wal_compression
wal_init_zero wal_recycle wal_buffers wal_writer_delay wal_writer_flush_after wal_skip_threshold
commit_delay commit_siblings checkpoint_timeout checkpoint_completion_target checkpoint_flush_after
max_wal_size min_wal_size enable_async_append enable_bitmapscan enable_gathermerge enable_hashagg
enable_hashjoin enable_incremental_sort enable_indexscan enable_indexonlyscan enable_material
enable_memoize enable_mergejoin enable_nestloop enable_parallel_append enable_parallel_hash
enable_partition_pruning enable_partitionwise_join enable_partitionwise_aggregate enable_seqscan
enable_sort enable_tidscan seq_page_cost random_page_cost cpu_tuple_cost cpu_index_tuple_cost
cpu_operator_cost parallel_setup_cost parallel_tuple_cost min_parallel_table_scan_size
min_parallel_index_scan_size geqo geqo_threshold geqo_effort constraint_exclusion
cursor_tuple_fraction from_collapse_limit join_collapse_limit plan_cache_mode
recursive_worktable_factor synchronize_seqscans track_io_timing track_wal_io_timing track_functions
track_commit_timestamp default_transaction_isolation default_toast_compression
gin_pending_list_limit search_path timezone datestyle intervalstyle default_text_search_config
autovacuum autovacuum_max_workers autovacuum_naptime autovacuum_work_mem autovacuum_vacuum_threshold
autovacuum_vacuum_scale_factor autovacuum_vacuum_insert_threshold autovacuum_analyze_threshold
autovacuum_vacuum_insert_scale_factor autovacuum_analyze_scale_factor autovacuum_freeze_max_age
autovacuum_multixact_freeze_max_age autovacuum_vacuum_cost_delay autovacuum_vacuum_cost_limit
vacuum_cost_delay vacuum_cost_limit vacuum_cost_page_hit vacuum_cost_page_miss
vacuum_cost_page_dirty vacuum_freeze_min_age vacuum_freeze_table_age vacuum_failsafe_age
vacuum_multixact_freeze_min_age vacuum_multixact_freeze_table_age vacuum_multixact_failsafe_age
default_statistics_target standard_conforming_strings row_security
""".split()  # noqa: SIM905
CHECKSUMS = "data_checksums"
"""Only a server's list has it. It is chosen when the data's folder is made."""
_REASONS = {
    "the lab's server has no JIT compiler": r"^jit",
    "the lab loads no extension at the start": r"_libraries$|\.",
    "the kernel decides on huge pages, and in the lab the setting huge_pages does": r"^huge_page",
    why.OF_ANOTHER_VERSION: r"^(checkpoint_segments|wal_keep_segments|stats_temp|old_snapshot|io_"
    r"|force_parallel|enable_|(auto)?vacuum_)|_buffers$",
    why.NAMES_FILES: r"_(file|directory|directories|path|dir)$|tablespace",
    why.FOR_THE_NETWORK: r"^(listen_|port$|ssl|tcp_|unix_|password_|krb_"
    r"|bonjour|auth)|connection|_timeout$",
    "they are for replication or archiving": r"archive|replica|standby|primary_|recovery|restore_"
    r"|wal_(sender|receiver|keep)|slot|promote|summar",
    why.FOR_LOGGING: r"^(log|syslog|debug_|event_source|cluster_name|client_min)",
    why.FOR_FORMATS: r"^lc_",
}
_ASSIGNMENT = re.compile(
    r"""([A-Za-z_][\w.$]*)[ \t]*+=?[ \t]*+(?:'((?:[^'\\]|\\.|'')*+)'|([-+\w./:]+))[ \t]*+(\#.*)?""",
    re.A,
)
_PAGE, _USUAL_CACHE = 8 * KIB, 128 * MIB
# Each with the unit of a bare number, and the least that still works as on the real server.
_MEMORY = {
    "effective_cache_size": (_PAGE, MIB),
    "wal_buffers": (_PAGE, MIB),
    "temp_buffers": (_PAGE, MIB),
    "work_mem": (KIB, MIB),
    "maintenance_work_mem": (KIB, MIB),
    "autovacuum_work_mem": (KIB, MIB),
}


def read_config(path: Path, server: Server) -> Configuration:
    """Reads the file as a server would, and then the one of ALTER SYSTEM if it lies beside it."""
    files = ConfigFiles(path, _read_lines)
    files.follow(path)
    if not files.is_a_list and (altered := path.with_name("postgresql.auto.conf")).is_file():
        files.follow(altered)
    # The server works these out for itself, and they hold after an upgrade too.
    files.values |= {
        x: files.defaults[x] for x in files.defaults.keys() & {"shared_buffers", CHECKSUMS}
    }
    found = Configuration({"shared_buffers": _USUAL_CACHE})
    found.check_files(files)
    for name, (value, line) in files.values.items():
        if name == "shared_buffers":
            found.caches[name] = _size(value, line)
        elif name in (*APPLIED, CHECKSUMS) or name in server.traits.variables:
            found.variables[name] = value
        else:
            found.leave_out(files, name, reason_for(name, _REASONS))
    if found.variables.get("wal_level") == "minimal":
        found.variables["max_wal_senders"] = "0"  # Or it would not start.
        found.left_out.pop("max_wal_senders", None)
    return found


def weight_of(variable: str) -> int:
    return 2 if variable in APPLIED else int(reason_for(variable, _REASONS) not in why.HARMLESS)


def _read_lines(files: ConfigFiles, lines: Iterator[Line]) -> None:
    for line in (line for line in lines if line.text and not line.text.startswith("#")):
        if line.text.startswith(("[", "!include")):
            raise line.fault("this is from a my.cnf", "for PostgreSQL, give postgresql.conf")
        if not (found := _ASSIGNMENT.fullmatch(line.text)):
            raise line.fault("it is not `name = value`", "put a value with spaces in single quotes")
        name = found[1].lower()
        value = found[3] or re.sub(r"\\(.)|'(')", r"\1\2", found[2])
        if name == "include_dir":
            files.include(line, value, "*.conf")
        elif name in ("include", "include_if_exists"):
            files.include(line, value)
        else:
            files.values[name] = value, line


def _in_bytes(value: str, unit: int = _PAGE) -> int:
    return int(value) * unit if value.strip().isdecimal() else parse_size(value)


def _size(value: str, line: Line) -> int:
    try:
        return _in_bytes(value)
    except ValueError:
        raise line.fault(f"{value!r} is not a size", "write it like 128MB") from None


def scaled(variables: Mapping[str, str], share: float) -> dict[str, str]:
    """Gives the sizes of memory that a server with that share of the RAM and the data has."""
    found = {}
    for name, (unit, least) in _MEMORY.items():
        with suppress(KeyError, ValueError):  # -1 follows another setting.
            size = _in_bytes(variables[name], unit)
            found[name] = f"{max(round(size * share), min(size, least)) // KIB}kB"
    return found
