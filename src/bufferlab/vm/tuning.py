"""Applies a cell's machine and kernel settings, and reads each one back."""

import re
import shlex
from collections.abc import Mapping
from fnmatch import fnmatchcase

from bufferlab.base.errors import LabError
from bufferlab.base.sizes import KIB, MIB, format_size
from bufferlab.model.parts import Kernel
from bufferlab.model.profile import STANDARD
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import Settings
from bufferlab.vm import procfs
from bufferlab.vm.guest import Guest

_HUGE_PAGE = 2 * MIB
_LEAST_ORDINARY_MEMORY = 96 * MIB


def check(settings: Settings, kernel: Kernel) -> None:
    """Raises SettingError for a setting that this kernel cannot honour."""
    for lack, reason in kernel.lacks.items():
        name, _, value = lack.partition("=")
        if _asks_for(settings, name, value):
            raise SettingError(name, f"Linux {kernel.version} {reason}")
    if settings.huge_pages and settings.cache > settings.ram - _LEAST_ORDINARY_MEMORY:
        raise SettingError(
            "huge_pages",
            f"they cannot be swapped, so ram must be {format_size(_LEAST_ORDINARY_MEMORY)} "
            "more than the cache",
        )
    for name, _ in settings.bdflush:
        if name not in kernel.bdflush:
            raise SettingError("bdflush", f"{name} has no counterpart in Linux {kernel.version}")
        if both := dict(settings.sysctl).keys() & {"vm.bdflush", kernel.bdflush[name]}:
            raise SettingError("sysctl", f"{both.pop()} is also set by bdflush.{name}; remove one")


def _asks_for(settings: Settings, name: str, value: str) -> bool:
    if not value:
        return not settings.is_default(name)
    if "*" in value and settings.kernel_variant != STANDARD:
        return False  # A variant's config may add such switches.
    asked = getattr(settings, name)
    words = dict(asked) if isinstance(asked, tuple) else asked.split()
    return any(fnmatchcase(word, value) for word in words)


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
    """MariaDB falls back to small pages in silence."""
    memory = procfs.parse_meminfo(guest.read("/proc/meminfo"))
    taken = memory["HugePages_Total"] - memory["HugePages_Free"] + memory["HugePages_Rsvd"]
    if taken * _HUGE_PAGE < settings.cache:
        require("huge_pages", "true", f"only {taken} in use")


def bdflush_sysctls(kernel: Kernel, wanted: Mapping[str, str], current: str) -> dict[str, str]:
    """`current` is /proc/sys/vm/bdflush, where the kernel has it."""
    if not (fields := current.split()):
        return {str(kernel.bdflush[name]): value for name, value in wanted.items()}
    for name, value in wanted.items():
        fields[int(kernel.bdflush[name])] = value
    return {"vm.bdflush": " ".join(fields)}


def set_sysctls(guest: Guest, values: Mapping[str, str]) -> None:
    for name, value in values.items():
        set_file(guest, "/proc/sys/" + name.replace(".", "/"), value, name)


def set_file(guest: Guest, path: str, value: str, setting: str) -> None:
    """The kernel may drop or round a value in silence, so the file is read back."""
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
