"""Describes how a run was measured."""

from collections.abc import Sequence

from bufferlab.base.files import digest_of
from bufferlab.model.image import Image
from bufferlab.model.record import Method
from bufferlab.model.settings import Settings

_DISKS = {
    "device": "drive models in the emulator",
    "model": "drive models in the kernel",
    "throttle": "QEMU's throttle",
}


def method_of(image: Image, cells: Sequence[Settings]) -> Method:
    drives = [drive and drive.for_emulator for drive in (cell.drive_model for cell in cells)]
    return {
        "clocks": [cell.clock for cell in cells],
        "cpu_speeds": [cell.cpu_speed for cell in cells],
        "disks": "device",
        "drives": digest_of(drives)[:16],
        "qemu": image.manifest["qemu_version"],
        "warm_up": "aged",
    }


def is_exact(method: Method) -> bool:
    """Says whether its cells on the virtual clock give the same digits each time."""
    return bool(method["disks"] == "device")


def in_words(method: Method) -> str:
    clocks = " and ".join(sorted(set(method["clocks"])))
    speeds = [" and ".join(sorted(set(filter(None, method["cpu_speeds"]))))]
    parts = [f"{clocks} clock", *filter(None, speeds), _DISKS[method["disks"]]]
    return ", ".join([*parts, f"{method['warm_up']} warm-up", f"QEMU {method['qemu']}"])
