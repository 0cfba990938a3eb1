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
    """A value that the user did not write, and that is dropped where it has no meaning."""


@dataclass(frozen=True)
class Machine:
    architecture: str
    qemu: str
    board: str
    cpu: str
    cpu_name: str
    cpu_flags: dict[str, bool]
    defaults: dict[str, Any]
    limits: dict[str, tuple[int | str, str]]
    disks: dict[str, int]

    def filesystem_of(self, role: str) -> str:
        """As the disk is made, and mounted at the boot."""
        return str(self.defaults["filesystem"]) if role in DATA_DISKS else "ext2"


@cache
def load_machine(name: str) -> Machine:
    table = tomllib.loads((RESOURCES / "images" / "machines" / f"{name}.toml").read_text())
    table["disks"] = {role: parse_size(table["disks"][role]) for role in DEVICE_NAMES}
    return Machine(**table)


def device_of(role: str) -> str:
    """The device that holds the disk's filesystem."""
    whole_disk = role in ("system", "swap", "engine")
    return f"/dev/{DEVICE_NAMES[role]}{'' if whole_disk else '1'}"


def data_disk_of(dataset: str) -> str:
    """As in the study, the large database has a disk to itself."""
    return "data2" if dataset == "large" else "data1"
