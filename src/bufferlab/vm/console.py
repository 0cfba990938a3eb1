"""Reads the console's log to say why a guest failed. It never carries data."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from bufferlab.base.sizes import MIB


@dataclass(frozen=True)
class Fault:
    cause: str
    hint: str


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
        "if you added a patch to kernel/, try without it, or debug it with --gdb",
    ),
    (
        r"Out of [Mm]emory: Kill|VM: killing process",
        "the guest ran out of memory and killed a process",
        "use a smaller cache or fewer clients, or more ram or swap",
    ),
    (
        r"Oops: |kernel BUG at|BUG: (?:unable to handle|kernel NULL)",
        "the guest's kernel hit a bug",
        "if you added a patch to kernel/, try without it, or debug it with --gdb",
    ),
    (
        r"error, dev sd|I/O error: dev|Write-error on swap-device",
        "a disk of the guest failed",
        "check the host's free space under BUFFERLAB_HOME",
    ),
]


def find_fault(console_log: Path) -> Fault | None:
    text = console_log.read_text(errors="replace") if console_log.exists() else ""
    for pattern, cause, hint in _SIGNS:
        if match := re.search(rf"(?:{pattern})[^\r\n]{{0,120}}", text):
            if shutil.disk_usage(console_log.parent).free < 16 * MIB:
                return Fault("the host's disk is full", "free some space, then repeat the command")
            return Fault(f"{cause}: {match[0].strip()}", hint)
    return None
