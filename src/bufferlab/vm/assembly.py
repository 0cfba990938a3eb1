"""What one boot is made of: a machine, a kernel, disks, and the settings that size them."""

import re
from dataclasses import dataclass
from pathlib import Path

from bufferlab.inputs.settings import read_settings
from bufferlab.model.dates import USUAL_DATE
from bufferlab.model.image import Dataset, Image
from bufferlab.model.machine import Machine, data_disk_of, load_machine
from bufferlab.model.parts import Kernel
from bufferlab.model.profile import Profile
from bufferlab.model.settings import Settings
from bufferlab.vm import emulator


@dataclass(frozen=True)
class Disk:
    role: str
    """One of DEVICE_NAMES."""
    file: Path
    """Its qcow2 file."""
    keep_writes: bool = False
    """Otherwise they go to an overlay that is thrown away."""
    backing: Path | None = None
    """The file under it, if it is a layer."""


@dataclass(frozen=True)
class Assembly:
    profile: Profile
    """The image's."""
    kernel_file: Path
    """What QEMU boots."""
    disks: tuple[Disk, ...]
    """All but swap, which is made anew for each boot."""
    settings: Settings
    """The cell's."""
    emulator: Path
    """The folder of the image's own QEMU."""
    seed: str = ""
    """Of the kernel's random numbers, which on the virtual clock have no other source."""
    date: str = USUAL_DATE
    """Where the guest's clock starts."""
    period_platform: bool = False
    """Boot any kernel as 2.4 must be booted: with no ACPI and no sysfs."""
    gdb_port: int | None = None
    """With one, the guest waits for a debugger."""
    kernel_symbols: Path | None = None
    """The kernel's vmlinux."""
    task_hooks: str = ""
    """How the emulator follows that kernel's tasks, if it does."""

    @property
    def machine(self) -> Machine:
        return load_machine(self.profile.machine)

    @property
    def kernel(self) -> Kernel:
        return self.profile.kernel_part

    @property
    def has_sysfs(self) -> bool:
        return "sysfs" not in self.kernel.lacks and not self.period_platform

    @property
    def virtio_agent(self) -> bool:
        return self.kernel.virtio_agent and not self.period_platform

    @property
    def starts_cpus_late(self) -> bool:
        """The pinned QEMU may abort if one CPU's thread sizes a PCI device while another runs."""
        settings = self.settings
        has_threads = (settings.clock, settings.accelerator) == ("host", "tcg")
        # A user's own limit on the CPUs stands.
        may_choose = self.has_sysfs and not re.search("maxcpus|nosmp", settings.cmdline)
        return has_threads and may_choose and settings.cpus > 1

    @property
    def disk_sizes(self) -> dict[str, int]:
        return self.machine.disks | ({"swap": self.settings.swap} if self.settings.swap else {})


def assemble(
    image: Image, settings: Settings | None = None, dataset: Dataset | None = None
) -> Assembly:
    files = {role: image.artifact(role) for role in ("data1", "data2", "scratch")}
    if dataset:
        files |= {data_disk_of(dataset.name): dataset.data_disk, "scratch": dataset.log_disk}
    disks = (
        Disk("system", image.artifact("system_layer")),
        Disk("engine", image.artifact("engine_layer"), backing=image.artifact("engine")),
        *(Disk(role, file) for role, file in files.items()),
    )
    qemu = emulator.unpacked(image.artifact("emulator"), image.hashes["emulator"])
    settings = settings or at_host_speed(image.profile)
    date = settings.date or (dataset and dataset.date) or USUAL_DATE
    kernel, symbols = image.artifact("kernel"), image.artifact("kernel_symbols")
    return Assembly(image.profile, kernel, disks, settings, qemu, date=date, kernel_symbols=symbols)


def at_host_speed(profile: Profile) -> Settings:
    """Gives the settings for a boot that measures no time."""
    return read_settings(profile.defaults | {"disk_speed": "host"})


def for_building(profile: Profile) -> Settings:
    """Gives the settings for a boot whose writes are kept.

    On the virtual clock they are the same every time.

    A load and a self-test measure no time, so the CPUs and disks need not be the machine's.
    """
    controller = load_machine(profile.machine).defaults["controller"]  # The self-test tries it.
    quick = {"cpu_speed": "1000 mips", "disk_speed": "ssd", "controller": controller}
    return read_settings(profile.defaults | quick)
