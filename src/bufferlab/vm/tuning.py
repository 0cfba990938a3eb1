"""Applies a cell's machine and kernel settings, and reads each one back."""

import re
import shlex
from collections.abc import Mapping

from bufferlab.base.errors import LabError
from bufferlab.base.sizes import KIB, MIB
from bufferlab.model.parts import Kernel
from bufferlab.model.profile import STANDARD
from bufferlab.model.settings import Settings
from bufferlab.vm import procfs
from bufferlab.vm.guest import Guest

_HUGE_PAGE = 2 * MIB


def apply(guest: Guest, settings: Settings) -> None:
    _confirm_hardware(guest)
    if settings.kernel_variant != STANDARD:
        built_as = guest.read("/proc/sys/kernel/version").split()[0].removeprefix("#")
        require("kernel_variant", settings.kernel_variant, built_as)
    if settings.huge_pages:
        # The cache's are set aside while memory is still in one piece. The server's smaller
        # buffers want some too, and take them as they go.
        wanted = {"nr": settings.cache, "nr_overcommit": settings.ram}
        set_sysctls(guest, {f"vm.{k}_hugepages": str(v // _HUGE_PAGE) for k, v in wanted.items()})
    if settings.bdflush:
        current = guest.read("/proc/sys/vm/bdflush")
        set_sysctls(guest, bdflush_sysctls(guest.assembly.kernel, dict(settings.bdflush), current))
    set_sysctls(guest, dict(settings.sysctl))


def require_huge_pages_taken(guest: Guest, settings: Settings) -> None:
    """Checks that the cache is in huge pages. MariaDB falls back to small pages in silence."""
    memory = procfs.parse_meminfo(guest.read("/proc/meminfo"))
    taken = memory["HugePages_Total"] - memory["HugePages_Free"] + memory["HugePages_Rsvd"]
    if taken * _HUGE_PAGE < settings.cache:
        require("huge_pages", "true", f"only {taken} in use")


def bdflush_sysctls(kernel: Kernel, wanted: Mapping[str, str], current: str) -> dict[str, str]:
    """Gives the sysctls for 2.4's names.

    `current` is /proc/sys/vm/bdflush, where the kernel has it.
    """
    if not (fields := current.split()):
        return {str(kernel.bdflush[name]): value for name, value in wanted.items()}
    for name, value in wanted.items():
        fields[int(kernel.bdflush[name])] = value
    return {"vm.bdflush": " ".join(fields)}


def set_sysctls(guest: Guest, values: Mapping[str, str]) -> None:
    for name, value in values.items():
        set_file(guest, "/proc/sys/" + name.replace(".", "/"), value, name)


def set_file(guest: Guest, path: str, value: str, setting: str) -> None:
    """Writes a value to a file of the kernel's.

    The kernel may drop or round a value in silence, so the file is read back.
    """
    guest.attempt(f"printf '%s\\n' {shlex.quote(value)} >{shlex.quote(path)}")
    actual = guest.read(path).split()
    require(setting, " ".join(value.split()), " ".join(actual) or "no such setting")


def require(setting: str, wanted: object, actual: object) -> None:
    if wanted != actual:
        raise LabError(
            f"{setting} = {wanted} did not take effect: the guest has {actual}",
            hint="check the name, and that the value is within this kernel's range",
        )


def _confirm_hardware(guest: Guest) -> None:
    hardware = guest.assembly.settings
    cpuinfo, meminfo = guest.agent.read_files("/proc/cpuinfo", "/proc/meminfo")
    memory = procfs.parse_meminfo(meminfo)
    require("cpus", hardware.cpus, len(re.findall(r"^processor\s*:", cpuinfo, re.M)))
    # The kernel keeps some of each for itself.
    for setting, wanted, field in (
        ("ram", hardware.ram, "MemTotal"),
        ("swap", hardware.swap, "SwapTotal"),
    ):
        if not 0.88 * wanted <= memory[field] * KIB <= wanted:
            require(setting, f"{wanted // KIB} kB", f"{memory[field]} kB")
