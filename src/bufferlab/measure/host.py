"""What kind of computer a result was measured on."""

import os
import platform
import re
from pathlib import Path

from bufferlab.base import tools
from bufferlab.base.files import digest_of
from bufferlab.model.image import Image
from bufferlab.model.machine import load_machine


def describe_host(image: Image) -> dict[str, str | int]:
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M)
    if not (version := image.manifest.get("qemu_version")):  # An old image runs on the host's.
        program = load_machine(image.profile.machine).qemu
        version = tools.run([program, "--version"], what="QEMU").splitlines()[0]
    alike: dict[str, str | int] = {
        "cpu": model[1] if model else platform.machine(),
        "cores": os.cpu_count() or 1,
        "qemu": version.removeprefix("QEMU emulator version "),
    }
    return {
        **alike,
        "name": platform.node(),
        "system": f"{platform.system()} {platform.release()}",
        # Timings on the host's clock are pooled only between hosts of one kind.
        "kind": digest_of(alike)[:8],
    }
