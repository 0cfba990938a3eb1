"""What kind of computer a result was measured on."""

import os
import platform
import re
from functools import cache
from pathlib import Path

from bufferlab.base import tools
from bufferlab.base.files import digest_of


@cache
def describe_host() -> dict[str, str | int]:
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M)
    version = tools.run(["qemu-system-i386", "--version"], what="QEMU").splitlines()[0]
    alike: dict[str, str | int] = {
        "cpu": model[1] if model else platform.machine(),
        "cores": os.cpu_count() or 1,
        "qemu": version.removeprefix("QEMU emulator version "),
    }
    return {
        **alike,
        "name": platform.node(),
        "system": f"{platform.system()} {platform.release()}",
        # Timings are pooled only between hosts of one kind.
        "kind": digest_of(alike)[:8],
    }
