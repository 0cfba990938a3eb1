"""What more CPUs, and faster ones, give a workload that they limit."""

from collections.abc import Iterator

from bufferlab.bench.ratios import Ratio
from bufferlab.bench.session import Session
from bufferlab.measure.repetition import measure
from bufferlab.model.record import number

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


def scaling(session: Session) -> Iterator[Ratio]:
    lab = session.lab

    def speeds(**values: object) -> list[float]:
        settings = lab.settings({**CACHED, **values})
        materials = lab.image(settings), lab.dataset(settings), settings
        records = [measure(*materials, seed=1, repetition=n) for n in range(1, _PAIRS + 1)]
        return [number(record["results"], "tps") for record in records]

    yield Ratio("cached, 4 CPUs / 1", speeds(cpus=4), speeds(cpus=1), "a second", at_least=2.5)
    faster, slower = (speeds(cpus=1, cpu_speed=f"{mips} mips") for mips in (320, 160))
    yield Ratio("cached, 320 mips / 160", faster, slower, "a second", at_least=1.7)
