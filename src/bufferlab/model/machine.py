"""A virtual computer, as a file in images/machines/ describes it."""

import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Any

from bufferlab.base.paths import RESOURCES
from bufferlab.base.sizes import parse_size

# Every machine has these disks, and its guest names them so.
DEVICE_NAMES = {
    role: f"sd{letter}"
    for role, letter in zip(
        ("system", "swap", "engine", "data1", "data2", "scratch"), "abcdef", strict=True
    )
}
DATA_DISKS = ("data1", "data2")


class MachineDefault(str):
    """A value that the user did not write, and that gives way where it would not suit."""


@dataclass(frozen=True)
class Limit:
    """The most of a setting that a machine can take."""

    written: str
    """A count, or a size with its unit."""
    why: str
    """The end of a sentence that begins "That is more than"."""

    @property
    def most(self) -> int:
        return int(self.written) if self.written.isdigit() else parse_size(self.written)


@dataclass(frozen=True)
class Machine:
    architecture: str
    """Debian's name for it, which chooses the packages."""
    qemu: str
    """The emulator's program for that architecture."""
    board: str
    """QEMU's name for the motherboard."""
    cpu: str
    """QEMU's name for the CPU's model."""
    cpu_name: str
    """What `verify` expects in the model's name in /proc/cpuinfo."""
    cpu_flags: dict[str, bool]
    """The flags there that must be present, or absent."""
    defaults: dict[str, Any]
    """The settings that are its own, as a user would write them."""
    limits: dict[str, Limit]
    """By the setting's name. One that is not here has only its type's limit."""
    disks: dict[str, int]
    """Each disk's size in bytes, by its role."""

    def filesystem_of(self, role: str) -> str:
        """Gives the filesystem that the disk is made with, and mounted with at the boot."""
        return str(self.defaults["filesystem"]) if role in DATA_DISKS else "ext2"


@cache
def load_machine(name: str) -> Machine:
    table = tomllib.loads((RESOURCES / "images" / "machines" / f"{name}.toml").read_text())
    table["disks"] = {role: parse_size(table["disks"][role]) for role in DEVICE_NAMES}
    table["limits"] = {name: Limit(str(most), why) for name, (most, why) in table["limits"].items()}
    return Machine(**table)


def device_of(role: str) -> str:
    """Gives the device that holds the disk's filesystem."""
    whole_disk = role in ("system", "swap", "engine")
    return f"/dev/{DEVICE_NAMES[role]}{'' if whole_disk else '1'}"


def data_disk_of(dataset: str) -> str:
    """Gives a dataset's disk. As in the study, the large database has one to itself."""
    return "data2" if dataset == "large" else "data1"
