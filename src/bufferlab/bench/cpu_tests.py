"""The tests on which a CPU's costs are fitted, and those on which they are then checked.

Both lists were fixed before the first fit. After a change of the model, replace HELD_OUT.
"""

from pathlib import Path
from typing import Any, NamedTuple


class CpuTest(NamedTuple):
    name: str
    """A built-in script, or a key of _QUERIES."""
    is_large: bool = False
    """Its tables take 240 MB, over seven times the last cache. Otherwise they fit in it."""
    engine: str = ""
    """The one that runs it."""
    protocol: str = ""
    """That of pgbench. Empty for a test of sysbench."""

    @property
    def writes(self) -> bool:
        return any(word in self.name for word in ("update", "insert", "write", "tpcb"))

    def __str__(self) -> str:
        size = "large" if self.is_large else "small"
        return ", ".join(filter(None, [self.engine, self.name, self.protocol, size]))

    def settings(self, folder: Path) -> dict[str, Any]:
        """Has one client on one CPU, with all the data cached, and no flush at a commit."""
        script = self.name
        if query := _QUERIES.get(self.name):
            (file := folder / f"{self.name}.lua").write_text(_LUA.replace("QUERY", query))
            script = str(file)
        values: dict[str, Any] = {"engine": self.engine, "script": script, "workload": "sysbench"}
        values["scale"] = 10 if self.is_large else 1
        if self.protocol:
            values |= {"workload": "pgbench", "protocol": self.protocol}
            values["scale"] = 16 if self.is_large else 1
        values |= {"cache": "384M", "ram": "1G", "cpus": 1, "disk_speed": "nvme"}
        return values | {"options": _NO_FLUSH[self.engine], "transactions": 1000}


_NO_FLUSH = {"postgres": {"fsync": "off"}, "mariadb": {"innodb_flush_log_at_trx_commit": "2"}}
_LUA = """require("oltp_common")
function prepare_statements() end
function close_statements() end
function event()
  local first = sysbench.rand.uniform(1, sysbench.opt.table_size - 1000)
  con:query((string.gsub("QUERY", "FIRST", first)))
end
"""
_RANGE = "id BETWEEN FIRST AND FIRST + "
_QUERIES = {
    "sum": f"SELECT SUM(k) FROM sbtest1 WHERE {_RANGE}999",
    "sort": f"SELECT c FROM sbtest1 WHERE {_RANGE}299 ORDER BY c LIMIT 5",
    "by_index": "SELECT MAX(pad) FROM sbtest1 WHERE k BETWEEN FIRST AND FIRST + 99",
    "constant": "SELECT FIRST",
    "group": f"SELECT k / 1000, COUNT(*) FROM sbtest1 WHERE {_RANGE}499 GROUP BY 1 LIMIT 5",
    "like": f"SELECT COUNT(*) FROM sbtest1 WHERE {_RANGE}499 AND c LIKE '%123%'",
    "join": f"SELECT MAX(b.pad) FROM sbtest1 a JOIN sbtest1 b ON b.id = a.k WHERE a.{_RANGE}49",
}


def _on_both(small: str, large: str) -> list[CpuTest]:
    return [
        CpuTest(name, bool(is_large), engine)
        for engine in _NO_FLUSH
        for is_large, names in enumerate((small, large))
        for name in names.split()
    ]


FITTED = (
    *_on_both(
        "oltp_point_select oltp_read_only select_random_ranges oltp_update_index oltp_insert "
        "sum sort",
        "oltp_point_select select_random_points by_index oltp_update_non_index",
    ),
    CpuTest("select-only", True, "postgres", "simple"),
    CpuTest("tpcb-like", False, "postgres", "prepared"),
)
HELD_OUT = (
    *_on_both(
        "select_random_points constant group like oltp_read_write oltp_write_only "
        "oltp_update_non_index",
        "oltp_read_only select_random_ranges join oltp_update_index",
    ),
    CpuTest("select-only", False, "postgres", "prepared"),
    CpuTest("simple-update", True, "postgres", "extended"),
)
