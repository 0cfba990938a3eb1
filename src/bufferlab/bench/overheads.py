"""What more CPUs and faster ones give the guest, and what a trace costs it."""

from collections.abc import Iterator

from bufferlab.bench.figures import Figure
from bufferlab.bench.runs import groups_from
from bufferlab.bench.session import Session
from bufferlab.report.groups import TPS

CACHED = {
    "dataset": "tiny",
    "cache": "128M",
    "clients": 8,
    "disk_speed": "nvme",
    "controller": "virtio-scsi",
    "transactions": 2300,
}
"""Settings under which no read waits for a disk."""
_PAIRS = 3


def _speeds(session: Session, name: str, **tables: object) -> list[list[float]]:
    folder, flags = session.new_folder(name), session.lab.profile.flags
    return [x.values(TPS) for x in groups_from(folder, {"repetitions": _PAIRS, **tables}, flags)]


def scaling(session: Session) -> Iterator[Figure]:
    flat = ({"cpus": 1, "cpu_speed": f"{mips} mips"} for mips in (320, 160))
    cells = [{"cpus": 4}, {"cpus": 1}, *flat]
    four, one, faster, slower = _speeds(session, "cpus", fixed=CACHED, cell=cells)
    yield Figure("throughput", "four CPUs over one", four, one, at_least=2.5)
    yield Figure("throughput", "320 mips over 160", faster, slower, at_least=1.7)


def trace_cost(session: Session) -> Iterator[Figure]:
    fixed = {"dataset": "small", "cache": "16M", "transactions": 2300}
    traced, plain = _speeds(session, "trace", fixed=fixed, sweep={"trace": [True, False]})
    yield Figure("throughput", "traced, over not", traced, plain, 0.98, 1.02)
