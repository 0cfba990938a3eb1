"""Switches whose effect on a real CPU is published, on the `modern` machine."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from bufferlab.bench.figures import Figure
from bufferlab.bench.runs import groups_from
from bufferlab.bench.session import Session
from bufferlab.report.groups import TPS, exact_measure

_PGBENCH = {"engine": "postgres", "workload": "pgbench", "scale": 16, "cache": "384M"}
_READS = _PGBENCH | {"script": "select-only", "transactions": 10_000}
_SYSBENCH = {"workload": "sysbench", "scale": 1, "cache": "128M"}
_POINTS = _SYSBENCH | {"script": "oltp_point_select", "transactions": 10_000}
_SHOWN = "instructions", "cpu_cycles", "tlb_misses"


class _Switch(NamedTuple):
    base: dict[str, Any]
    """The cell with it off."""
    on: dict[str, Any]
    """What turns it on."""
    gains: bool = True
    """The published direction."""


_SWITCHES = {
    "huge pages, pgbench -S": _Switch(_READS, {"huge_pages": True}),
    "huge pages, TPC-B": _Switch(_PGBENCH | {"transactions": 2000}, {"huge_pages": True}),
    "prepared statements, pgbench -S": _Switch(_READS, {"protocol": "prepared"}),
    "performance_schema, oltp_read_only": _Switch(
        _SYSBENCH | {"script": "oltp_read_only", "transactions": 500},
        {"options": {"performance_schema": "ON"}},
        gains=False,
    ),
    "the adaptive hash index, oltp_point_select": _Switch(
        _POINTS, {"options": {"innodb_adaptive_hash_index": "ON"}}
    ),
}


def published(session: Session) -> Iterator[Figure]:
    cells = [
        {"name": f"{name}, {state}", **switch.base, **more}
        for name, switch in _SWITCHES.items()
        for state, more in (("off", {}), ("on", switch.on))
    ]
    fixed = {"clients": 8, "ram": "1G", "disk_speed": "nvme"}
    experiment = {"repetitions": 3, "fixed": fixed, "cell": cells}
    groups = groups_from(session.new_folder("switches"), experiment, "--profile=modern")
    for (name, switch), off, on in zip(_SWITCHES.items(), groups[::2], groups[1::2], strict=True):
        target = (1, None) if switch.gains else (None, 1)
        yield Figure(name, "throughput", on.values(TPS), off.values(TPS), *target)
        for column in _SHOWN:
            each = exact_measure(f"{column}/transactions")
            yield Figure(name, f"`{column}`", [on.mean(each)], [off.mean(each)])
