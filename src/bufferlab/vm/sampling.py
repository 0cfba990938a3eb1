"""Has the emulator sample where the guest's instructions go. The guest cannot tell."""

import struct
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bufferlab.base.errors import LabError
from bufferlab.vm.elf import Elf
from bufferlab.vm.guest import Guest
from bufferlab.vm.qemu import TURNS

PERIOD = 5000
"""The mean number of instructions from one sample to the next."""
_FILE = "samples"
# Place and its weight, in QEMU's accel/tcg/sampling.c.
_SAMPLE = struct.Struct("<QII16sQ")
_LARGEST_TASK = 16384


class Sample(NamedTuple):
    address: int
    """Of the next instruction."""
    page: tuple[int, int]
    """The checksums of the page that holds it."""
    task: str
    """The name of the process or thread."""
    instructions: int
    """How many it stands for."""


def checksums(page: bytes) -> tuple[int, int]:
    return zlib.crc32(page), zlib.adler32(page)


def start(guest: Guest) -> None:
    assert guest.assembly.kernel_symbols
    how = ",".join(map(str, [PERIOD, *_way_to_the_task(guest.assembly.kernel_symbols)]))
    guest.ask_qemu("qom-set", path=TURNS, property="start-sampling", value=how)


def stop(guest: Guest) -> bytes:
    guest.ask_qemu("qom-set", path=TURNS, property="stop-sampling", value=_FILE)
    return (guest.folder / _FILE).read_bytes()


def samples_in(content: bytes) -> Iterator[Sample]:
    for address, crc, adler, task, count in _SAMPLE.iter_unpack(content):
        yield Sample(
            address, (crc, adler), task.partition(b"\0")[0].decode(errors="replace"), count
        )


@cache
def _way_to_the_task(vmlinux: Path) -> tuple[int, ...]:
    """Gives a pointer's size, the table of the CPUs' own areas, the place of the current task in
    such an area, and that of the name in a task.
    """
    kernel = Elf(vmlinux)
    # From 6.2 to 6.14, it is the first field of the second.
    current = kernel.address_of("current_task") or kernel.address_of("pcpu_hot")
    table, first = kernel.address_of("__per_cpu_offset"), kernel.address_of("init_task")
    if current is None or not (table and first):
        raise LabError(
            "hotspots cannot find this kernel's current task", hint="it needs CONFIG_SMP"
        )
    name = kernel.bytes_at(first, _LARGEST_TASK).index(b"swapper\0")
    return kernel.pointer_size, table, current, name
