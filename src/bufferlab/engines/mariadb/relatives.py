"""What a my.cnf means on the server that it was written for, in the words of the lab's MariaDB."""

import re

from bufferlab.base.sizes import GIB, MIB
from bufferlab.model.versions import in_order

# From each version on, the defaults that are not those of the lab's server.
_DEFAULTS = {
    "MariaDB": {
        "5": {"innodb_flush_method": "fsync"},
        "10.6": {"innodb_flush_method": "O_DIRECT"},
    },
    "MySQL": {
        "5": {
            **{"innodb_flush_method": "fsync", "sync_binlog": "1", "binlog_format": "ROW"},
            **{"innodb_log_file_size": "48M", "innodb_log_files_in_group": "2"},
            **{"innodb_lru_scan_depth": "1024", "innodb_adaptive_hash_index": "ON"},
            "innodb_snapshot_isolation": "OFF",
        },
        "8.0": {"log_bin": "ON", "innodb_autoinc_lock_mode": "2", "innodb_flush_neighbors": "0"},
        "8.4": {
            **{"innodb_flush_method": "O_DIRECT", "innodb_adaptive_hash_index": "OFF"},
            **{"innodb_io_capacity": "10000", "innodb_io_capacity_max": "20000"},
            "innodb_log_buffer_size": "64M",
        },
    },
}
_SWITCHES = """
index_merge index_merge_union index_merge_sort_union index_merge_intersection derived_merge
index_merge_sort_intersection index_condition_pushdown derived_with_keys firstmatch loosescan
materialization in_to_exists semijoin partial_match_rowid_merge partial_match_table_scan mrr
subquery_cache mrr_cost_based mrr_sort_keys outer_join_with_cache semijoin_with_cache extended_keys
join_cache_incremental join_cache_hashed join_cache_bka optimize_join_buffer_size table_elimination
exists_to_in orderby_uses_equalities condition_pushdown_for_derived split_materialized rowid_filter
condition_pushdown_for_subquery condition_pushdown_from_having not_null_range_scan
""".split()  # noqa: SIM905
_OTHER_MODES = {"TIME_TRUNCATE_FRACTIONAL"}


def defaults_of(origin: str) -> dict[str, str]:
    product, _, version = origin.partition(" ")
    found = {"innodb_file_per_table": "ON"}
    for first, own in _DEFAULTS.get(product, {}).items():
        found |= own if in_order(first) <= in_order(version) else {}
    return found


def dedicated_pool(ram: int) -> int:
    """Gives the size that MySQL's innodb_dedicated_server chooses."""
    return 128 * MIB if ram < GIB else ram // 2 if ram <= 4 * GIB else ram * 3 // 4


def respelt(name: str, value: str) -> str | None:
    """Gives a value as the lab's server takes it, or None if it has no such."""
    parts = [part.strip() for part in value.split(",")]
    match name:
        case "optimizer_switch":
            return ",".join(x for x in parts if x.partition("=")[0].lower() in _SWITCHES) or None
        case "sql_mode":
            return ",".join(x for x in parts if x.upper() not in _OTHER_MODES)
        case "time_zone":  # A named one needs tables that no dump of an application has.
            zone = "+00:00" if value.upper() in ("UTC", "ETC/UTC", "GMT") else value
            return zone if re.fullmatch(r"[-+]\d\d?:\d\d|SYSTEM", zone, re.I) else None
        case "innodb_doublewrite" if value.upper().startswith("DETECT"):
            return "OFF" if value.upper() == "DETECT_ONLY" else "ON"
        case "innodb_doublewrite" if value.lower() == "fast":
            return "ON"
        case "lower_case_table_names" if value == "2":
            return None
    return value
