"""Reads a my.cnf of MariaDB's or MySQL's, and chooses the variables that bear on speed."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bufferlab.base.sizes import GIB, MIB, format_size, parse_size
from bufferlab.engines import configuration as why
from bufferlab.engines.configuration import Configuration, Server, reason_for
from bufferlab.engines.mariadb.relatives import dedicated_pool, defaults_of, respelt
from bufferlab.inputs.config_file import ConfigFiles, Line

APPLIED = """
innodb_log_buffer_size innodb_flush_log_at_trx_commit innodb_flush_log_at_timeout
innodb_doublewrite innodb_io_capacity innodb_io_capacity_max innodb_read_io_threads
innodb_write_io_threads innodb_use_native_aio innodb_flush_neighbors innodb_flush_sync
innodb_lru_scan_depth innodb_max_dirty_pages_pct innodb_max_dirty_pages_pct_lwm
innodb_adaptive_flushing innodb_adaptive_flushing_lwm innodb_flushing_avg_loops
innodb_adaptive_hash_index innodb_adaptive_hash_index_parts innodb_old_blocks_pct
innodb_old_blocks_time innodb_random_read_ahead innodb_read_ahead_threshold innodb_purge_threads
innodb_purge_batch_size innodb_max_purge_lag innodb_max_purge_lag_delay innodb_autoinc_lock_mode
innodb_lock_wait_timeout innodb_deadlock_detect innodb_spin_wait_delay innodb_sync_spin_loops
innodb_sort_buffer_size innodb_stats_on_metadata innodb_stats_auto_recalc
innodb_compression_level innodb_table_locks
innodb_rollback_on_timeout innodb_snapshot_isolation sort_buffer_size join_buffer_size
join_buffer_space_limit join_cache_level read_buffer_size read_rnd_buffer_size mrr_buffer_size
bulk_insert_buffer_size myisam_sort_buffer_size tmp_table_size tmp_memory_table_size
max_heap_table_size max_length_for_sort_data max_sort_length table_open_cache
table_open_cache_instances table_definition_cache thread_cache_size query_cache_type
query_cache_size query_cache_limit query_cache_min_res_unit optimizer_search_depth
optimizer_prune_level optimizer_use_condition_selectivity eq_range_index_dive_limit use_stat_tables
concurrent_insert delay_key_write low_priority_updates key_cache_division_limit
key_cache_age_threshold sync_binlog binlog_format binlog_row_image binlog_cache_size
binlog_commit_wait_count binlog_commit_wait_usec log_bin_trust_function_creators tx_isolation
sql_mode time_zone optimizer_switch lower_case_table_names explicit_defaults_for_timestamp
group_concat_max_len
""".split()  # noqa: SIM905
_CACHES = ("innodb_buffer_pool_size", "key_buffer_size", "aria_pagecache_buffer_size")
_USUAL_CACHE, _LARGEST_LOG = 128 * MIB, 8 * GIB
_MEMORY = """
innodb_log_buffer_size innodb_sort_buffer_size sort_buffer_size join_buffer_size read_buffer_size
join_buffer_space_limit read_rnd_buffer_size mrr_buffer_size bulk_insert_buffer_size tmp_table_size
myisam_sort_buffer_size tmp_memory_table_size max_heap_table_size query_cache_size binlog_cache_size
""".split()  # noqa: SIM905
_FREE_PAGES, _USUAL_FREE_PAGES, _LEAST_FREE_PAGES = "innodb_lru_scan_depth", 1536, 100
_USUAL_CAPACITY = 100 * MIB
_LEAST_MEMORY = 2 * MIB  # InnoDB takes no smaller buffer for its log.
_LOG_SIZES = ("innodb_log_file_size", "innodb_log_files_in_group", "innodb_redo_log_capacity")
_OTHER_NAMES = {
    "transaction_isolation": "tx_isolation",
    "key_buffer": "key_buffer_size",
    "default_time_zone": "time_zone",
}
_ON = "1", "on", "true"
_BINARY_LOG = "../../scratch/log/binlog"  # Relative to the data, and on the log's disk.
_OTHER_CACHES = "`cache` sizes the main kind of table's cache, and others get the room they need"
_REASONS = {
    why.FOR_FILLING: r"^innodb_buffer_pool_(dump|load)",
    why.OF_ANOTHER_VERSION: r"^innodb_(buffer_pool_instances|thread_concurrency|page_cleaners|numa_"
    r"|dedicated_server|change_buffer|large_prefix|file_format|checksums|log_write)"
    r"|^mysqlx|^temptable",
    why.NAMES_FILES: r"(dir|_file|_path|socket)$",
    why.FOR_THE_NETWORK: r"^(port|user|ssl|tls|net_|back_log|bind_|skip_net"
    r"|skip_name|host_)|connect|_timeout$|auth|packet",
    "they are for replication": r"binlog|relay|slave|replica|master|gtid|wsrep|server_id|expire",
    why.FOR_LOGGING: r"log|long_query|performance_schema",
    why.IN_THE_DUMP: r"character_set|collation|storage_engine|row_format",
}
_SERVERS_GROUP = re.compile(r"(mysqld|server|mariadbd?|client-server|galera)(?:-([0-9.]+))?", re.I)
_OPTION = re.compile(
    r"""([A-Za-z][-\w.]*)
    (?:[ \t]*+=[ \t]*+(?:"((?:[^"\\]|\\.)*+)"|'([^']*+)'|([^#]*+)))?[ \t]*+(\#.*)?""",
    re.A | re.X,
)


def read_config(path: Path, server: Server) -> Configuration:
    groups = _Groups(server)
    files = ConfigFiles(path, groups.read)
    files.follow(path)
    files.values = {_OTHER_NAMES.get(name, name): x for name, x in files.values.items()}
    files.values |= {x: files.defaults[x] for x in files.defaults.keys() & _CACHES}
    found = Configuration(dict.fromkeys(_CACHES, _USUAL_CACHE), {"io": "direct"})
    if groups.in_doubt:
        found.lose_sizes(files, f"the dump does not say whether [{groups.in_doubt}] applies")
    found.check_files(files, may_be_empty=bool(groups.passed_over))
    found.left_out |= {f"[{x}]": "they are for another version" for x in groups.passed_over}
    _size_a_dedicated_pool(files, found, server)
    usual = {name: (x, Line(path, 0, name)) for name, x in defaults_of(server.origin).items()}
    files.values = usual | files.values
    for name, (value, line) in files.values.items():
        if name in _CACHES:
            found.caches[name] = _size(value, line)
            is_set = name != _CACHES[0] and not files.is_a_list
            found.left_out |= {name: _OTHER_CACHES} if is_set else {}
        elif name == "innodb_flush_method":
            found.settings["io"] = "direct" if "DIRECT" in value.upper() else "buffered"
        elif name == "innodb_page_size":
            found.settings["page_size"] = format_size(_size(value, line))
        elif name == "innodb_file_per_table":
            found.settings["file_per_table"] = value.lower() in _ON
        elif name == "log_bin":
            found.variables |= {} if value.lower() in ("0", "off") else {name: _BINARY_LOG}
        elif name in APPLIED or name in server.traits.variables:
            if (taken := respelt(name, value)) is None:
                found.left_out[name] = "the lab's server does not take that value"
            else:
                found.variables[name] = taken
        elif name not in _LOG_SIZES:
            found.leave_out(files, name, reason_for(name, _REASONS))
    _size_the_log(files, found)
    return found


def _size_a_dedicated_pool(files: ConfigFiles, found: Configuration, server: Server) -> None:
    is_on = files.values.pop("innodb_dedicated_server", ("",))[0].lower() in _ON
    if is_on and _CACHES[0] not in files.values:
        found.caches[_CACHES[0]] = server.ram and dedicated_pool(server.ram)
        found.why_no_size = "innodb_dedicated_server takes it from the RAM, which was not given"
        found.settings["io"] = "direct"
        files.values.setdefault("innodb_flush_method", ("O_DIRECT", Line(files.top, 0, "")))


def _size_the_log(files: ConfigFiles, found: Configuration) -> None:
    """Gives the one redo log the size that MySQL's several have together."""
    each, count, whole = (_size(*files.values[x]) if x in files.values else 0 for x in _LOG_SIZES)
    if whole == _USUAL_CAPACITY and files.is_a_list:  # MySQL then goes by the other two.
        whole = max(whole, each * count)
    if size := whole or each * (count or 1):
        found.variables[_LOG_SIZES[0]] = format_size(min(size, _LARGEST_LOG))
    if size > _LARGEST_LOG:
        found.left_out["the redo log's size past 8G"] = "the lab's log disk is too small"


def scaled(variables: Mapping[str, str], share: float) -> dict[str, str]:
    """Gives the sizes of memory that a server with that share of the RAM and the data has."""
    # InnoDB keeps so many pages of its pool free.
    depth = variables.get(_FREE_PAGES, "")
    pages = int(depth) if depth.isdecimal() else _USUAL_FREE_PAGES
    found = {_FREE_PAGES: str(max(_LEAST_FREE_PAGES, round(pages * share)))}
    for name in variables.keys() & _MEMORY:
        with suppress(ValueError):
            if (size := _in_bytes(variables[name])) > _LEAST_MEMORY:
                found[name] = format_size(max(_LEAST_MEMORY, round(size * share / MIB) * MIB))
    return dict(sorted(found.items()))


def weight_of(variable: str) -> int:
    return 2 if variable in APPLIED else int(reason_for(variable, _REASONS) not in why.HARMLESS)


@dataclass
class _Groups:
    """Reads the groups that a server of that version does."""

    server: Server
    """Whose file it is."""
    passed_over: set[str] = field(default_factory=set)
    """Those that are for another version."""
    in_doubt: str = ""
    """One of those that sizes the pool, if the version is only a guess."""

    def read(self, files: ConfigFiles, lines: Iterator[Line]) -> None:
        group = None
        for line in (line for line in lines if line.text and not line.text.startswith(("#", ";"))):
            if directive := re.fullmatch(r"!include(dir)?[ \t]+(.*)", line.text):
                files.include(line, directive[2], "*.cnf" if directive[1] else "")
            elif heading := re.match(r"\[(.*?)\]", line.text):
                group = heading[1].strip()
            elif group is None:
                fix = "a my.cnf has them under [mysqld]; a postgresql.conf needs a PostgreSQL dump"
                raise line.fault("an option comes before any [group]", fix)
            elif ours := _SERVERS_GROUP.fullmatch(group):
                name, value = _option_in(line)
                if ours[2] in (None, self.server.origin.partition(" ")[2]):
                    files.values[name] = value, line
                    continue
                self.passed_over.add(group)
                if name == _CACHES[0] and not self.server.is_origin_known:
                    self.in_doubt = group


def _option_in(line: Line) -> tuple[str, str]:
    found = _OPTION.fullmatch(line.text)
    if not found or re.search(r"[^\S \t]", found[4] or ""):
        raise line.fault("it is not `name = value`", "correct it, or remove it")
    given = next((part.strip() for part in found.groups()[1:4] if part is not None), None)
    return _normalised(found[1], given)


def _normalised(written: str, value: str | None) -> tuple[str, str]:
    """Gives an option's usual name and its value. `skip-x` is `x = OFF`."""
    name = written.lower().replace("-", "_").removeprefix("loose_")
    switch, _, rest = name.partition("_")
    if switch in ("skip", "disable", "enable") and (rest in APPLIED or rest == "log_bin"):
        return rest, "ON" if switch == "enable" else "OFF"
    return _OTHER_NAMES.get(name, name), "ON" if value is None else value


def _in_bytes(value: str) -> int:
    return int(value) if value.isdecimal() else parse_size(value)


def _size(value: str, line: Line) -> int:
    try:
        return _in_bytes(value)
    except ValueError:
        raise line.fault(f"{value!r} is not a size", "write it like 128M") from None
