"""Reads the console's log to say why a guest failed. It never carries data."""

import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bufferlab.base.errors import EmulatorLost, LabError
from bufferlab.base.sizes import MIB


@dataclass(frozen=True)
class Fault:
    cause: str
    """What the console showed."""
    hint: str
    """What to try."""


_KILLED = r"(?:Out|Memory cgroup out) of [Mm]emory: Kill|VM: killing process"
_REFUSED = "__vm_enough_memory"
_NO_MEMORY = re.compile("out of memory|cannot allocate memory", re.I)
_BOOTED = re.compile(rb"Mounted root.*\n")
_SUSPECT_A_PATCH = "if you added a patch to kernel/, try without it, or debug it with --gdb"
# The likeliest root cause comes first.
_SIGNS = [
    (
        r"No MSG IN phase|(?:ABORT|RESET) operation started|scsi : aborting command",
        "a SCSI command was aborted",
        'QEMU\'s LSI controller stalled; on Linux 6.1, try controller = "virtio-scsi"',
    ),
    (
        r"Unable to mount root fs",
        "the guest's kernel panicked, with no root disk",
        "its SCSI driver did not find sda; see the troubleshooting table in docs/profiles.md",
    ),
    (
        r"Kernel panic",
        "the guest's kernel panicked",
        _SUSPECT_A_PATCH,
    ),
    (
        _KILLED,
        "the guest ran out of memory and killed a process",
        "use a smaller cache or fewer clients, or more ram, swap or memory_limit",
    ),
    (
        r"Oops: |kernel BUG at|BUG: (?:unable to handle|kernel NULL)",
        "the guest's kernel hit a bug",
        _SUSPECT_A_PATCH,
    ),
    (
        r"error, dev sd|I/O error: dev|Write-error on swap-device",
        "a disk of the guest failed",
        "check the host's free space under BUFFERLAB_HOME",
    ),
]


def _text_of(console_log: Path) -> str:
    return console_log.read_text(errors="replace") if console_log.exists() else ""


def find_fault(console_log: Path) -> Fault | None:
    text = _text_of(console_log)
    for pattern, cause, hint in _SIGNS:
        if match := re.search(rf"(?:{pattern})[^\r\n]{{0,120}}", text):
            if shutil.disk_usage(console_log.parent).free < 16 * MIB:
                return Fault("the host's disk is full", "free some space, then repeat the command")
            return Fault(f"{cause}: {match[0].strip()}", hint)
    return None


def lack_of_memory(error: LabError, console_log: Path) -> str:
    """Gives the guest's out-of-memory message, or empty if its kernel did not run out.

    A program's message alone is no proof.
    """
    text = _text_of(console_log)
    if isinstance(error, EmulatorLost):
        return ""
    if killed := re.search(rf"(?:{_KILLED}|deadlocked on memory)[^\r\n]{{0,120}}", text):
        return killed[0]
    # Linux 2.4 does not log a refusal, so there the server's own log must do.
    is_refused = _REFUSED in text or error.cause.startswith("starting ")
    said = _NO_MEMORY.search(error.log_tail) if is_refused else None
    return said[0] if said else ""


def copy_console(log: Path, target: Path, only_the_boot: bool = False) -> None:
    """Keeps the log. What follows the boot may quote a user's data."""
    with suppress(OSError):  # There may be none yet, and a full disk must not hide the first error.
        text = log.read_bytes()
        if only_the_boot and (booted := _BOOTED.search(text)):
            text = (
                text[: booted.end()] + b"bufferlab: the rest may hold your data, and is not kept\n"
            )
        target.write_bytes(text)
