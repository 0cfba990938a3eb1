"""How a run was measured. Results of unlike methods are never pooled, resumed or merged."""

from collections.abc import Sequence
from typing import Any

from bufferlab.base.files import digest_of
from bufferlab.model.image import Image
from bufferlab.model.settings import Settings

Method = dict[str, Any]


def first_method(cells: Sequence[object]) -> Method:
    """That of format 1, and of the images that its release exported."""
    clocks = ["host"] * len(cells)
    return {"clocks": clocks, "disks": "throttle", "qemu": "the host's", "warm_up": "timed"}


def method_of(image: Image, cells: Sequence[Settings]) -> Method:
    if image.profile.before_drives:
        return first_method(cells)
    drives = [drive and drive.for_kernel for drive in (cell.drive_model for cell in cells)]
    return {
        "clocks": [cell.clock for cell in cells],
        "disks": "model" if image.profile.kernel_part.models_drives else "throttle",
        "drives": digest_of(drives)[:16],
        "qemu": image.manifest["qemu_version"],
        "warm_up": "aged",
    }


def in_words(method: Method) -> str:
    clocks = " and ".join(sorted(set(method["clocks"])))
    disks = {"model": "drive models", "throttle": "QEMU's throttle"}[method["disks"]]
    return f"{clocks} clock, {disks}, {method['warm_up']} warm-up, QEMU {method['qemu']}"
