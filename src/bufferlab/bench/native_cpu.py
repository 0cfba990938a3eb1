"""The lab's CPU time against that of the same servers on the host itself."""

import os
import statistics
from collections.abc import Iterator

from bufferlab.bench.native_server import native_server
from bufferlab.bench.ratios import Ratio
from bufferlab.bench.runs import records_of
from bufferlab.bench.session import Session
from bufferlab.lab.lab import Lab
from bufferlab.model.profile import load_profile
from bufferlab.model.record import number
from bufferlab.model.settings import Settings

_UNLIKE_TESTS = (
    *("oltp_point_select", "oltp_read_only", "select_random_points", "select_random_ranges"),
    *("oltp_insert", "oltp_update_index", "oltp_read_write"),
)
_TIMED_SECONDS, _TIMINGS, _TRANSACTIONS = 1.5, 3, 1000


def cpu_time(session: Session) -> Iterator[Ratio]:
    """Sets the CPU time of unlike cached transactions against the host's, each on one CPU."""
    lab = Lab(load_profile("modern"))
    fixed = {"workload": "sysbench", "scale": 1, "cache": "128M", "cpus": 1, "disk_speed": "nvme"}
    cells = {
        f"{engine}, {test}": {
            "engine": engine,
            "script": test,
            "transactions": _TRANSACTIONS,
            **fixed,
        }
        for engine in ("mariadb", "postgres")
        for test in _UNLIKE_TESTS
    }
    records, mips = records_of(lab, list(cells.values())), lab.settings({}).mips
    ours = [number(x["results"], "instructions") / _TRANSACTIONS / mips for x in records]
    hosts = [_microseconds_on_the_host(lab, lab.settings(values)) for values in cells.values()]
    over_all = Ratio("CPU time, the lab's / the host's, over all", ours, hosts, "µs")
    yield over_all
    factor = over_all.interval.value
    for name, lab_time, host_time in zip(cells, ours, hosts, strict=True):
        what = f"{name}: the lab's / the host's times that factor"
        yield Ratio(what, [lab_time], [host_time * factor], "µs", 0.9, 1.1)


def _microseconds_on_the_host(lab: Lab, settings: Settings) -> float:
    def timed(count: int) -> float:
        before = server.cpu_seconds()
        server.run(count)
        return (server.cpu_seconds() - before) / count

    with native_server(lab, settings, [max(os.sched_getaffinity(0))], {}) as server:
        count = round(_TIMED_SECONDS / timed(5 * _TRANSACTIONS))
        return 1e6 * statistics.median(timed(count) for _ in range(_TIMINGS))
