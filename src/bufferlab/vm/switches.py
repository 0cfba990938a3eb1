"""The user's own switches of the kernel: files in /sys, and words on its command line."""

import re
import shlex

from bufferlab.base.errors import LabError
from bufferlab.base.files import tail
from bufferlab.model.record import Record
from bufferlab.model.settings import Settings
from bufferlab.vm.guest import Guest


def apply(guest: Guest, settings: Settings) -> None:
    """Applies the switches, after the lab's own writes to /sys, so that the user's stand."""
    if settings.cmdline:
        _require_understood(guest, settings.cmdline)
    for name, value in settings.sysfs:
        path = shlex.quote(_path_of(name))
        job = guest.attempt(f"ls {path} && printf '%s\\n' {shlex.quote(value)} | cat >{path}")
        if job.status:
            raise LabError(
                f"sysfs.{name} = {value} was refused by the guest's kernel",
                hint=f"look at {path} in `bufferlab shell`",
                log_tail=tail(bytes(job.stderr)),
            )


def in_force(guest: Guest, settings: Settings) -> Record:
    """Reads the switches back for the record. A file in /sys seldom reads as it was written."""
    found: Record = {}
    if settings.sysfs:
        found["sysfs"] = {name: guest.read(_path_of(name)).strip() for name, _ in settings.sysfs}
    if settings.cmdline:
        found["cmdline"] = guest.read("/proc/cmdline").strip()
    return found


def _path_of(name: str) -> str:
    return "/sys/" + name.replace(".", "/")


def _require_understood(guest: Guest, cmdline: str) -> None:
    if not guest.read("/proc/cmdline").strip().endswith(cmdline):
        raise LabError("cmdline is too long for this kernel, which cut it", hint="shorten it")
    log = guest.run("dmesg")
    unknown = " ".join(re.findall(r'Unknown kernel command line parameters "(.*)"', log)).split()
    refused = re.findall(r"(?:invalid for parameter `|Malformed early option ')([^']*)'", log)
    for word in cmdline.split():
        if word in unknown or word.partition("=")[0] in refused:
            raise LabError(
                f"cmdline: the guest's kernel does not take {word}",
                hint="check the name and the value, and that the kernel's config has that feature",
            )
