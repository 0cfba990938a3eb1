"""Has the emulator note where the guest's time goes, with whole stacks. The guest cannot tell."""

import struct
import zlib
from typing import NamedTuple

from bufferlab.model.waits import EMULATORS_WAITS
from bufferlab.vm.guest import Guest
from bufferlab.vm.qemu import TURNS

PERIOD = 5000
"""The mean number of instructions from one sample to the next."""
_FILE = "samples"
# Place and Node in QEMU's accel/tcg/stacks.c, and Sample in its sampling.c.
_PLACE, _NODE, _SAMPLE, _LENGTH = "<QII", "<II", "<16sIIqq", struct.Struct("<Q")


class Place(NamedTuple):
    address: int
    """In the kernel; or else the offset in its page."""
    page: tuple[int, int]
    """The checksums of that page."""


class Sample(NamedTuple):
    task: str
    """The name of the process or thread."""
    node: int
    """Its stack's innermost, or 0."""
    wait: str
    """What it was doing."""
    instructions: int
    """How many it stands for."""
    nanoseconds: int
    """And how long."""


class Samples(NamedTuple):
    places: list[Place]
    """In the order of their numbers, from 1."""
    nodes: list[tuple[int, int]]
    """The same. Each has its caller's node, which is an earlier one or 0, and its place."""
    samples: list[Sample]
    """In no order."""


def checksums(page: bytes) -> tuple[int, int]:
    return zlib.crc32(page), zlib.adler32(page)


def start(guest: Guest) -> None:
    guest.ask_qemu("qom-set", path=TURNS, property="start-sampling", value=str(PERIOD))


def stop(guest: Guest) -> bytes:
    guest.ask_qemu("qom-set", path=TURNS, property="stop-sampling", value=_FILE)
    return (guest.folder / _FILE).read_bytes()


def samples_in(content: bytes) -> Samples:
    def first_table(rest: bytes) -> tuple[bytes, bytes]:
        end = _LENGTH.size + _LENGTH.unpack_from(rest)[0]
        return rest[_LENGTH.size : end], rest[end:]

    places, content = first_table(content)
    nodes, content = first_table(content)
    return Samples(
        [Place(at, (crc, adler)) for at, crc, adler in struct.iter_unpack(_PLACE, places)],
        list(struct.iter_unpack(_NODE, nodes)),
        [
            Sample(task.rstrip(b"\0").decode(errors="replace"), node, EMULATORS_WAITS[wait], *sizes)
            for task, node, wait, *sizes in struct.iter_unpack(_SAMPLE, content)
        ],
    )
