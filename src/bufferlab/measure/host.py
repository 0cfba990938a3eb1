"""What kind of computer a result was measured on."""

import os
import platform
import re
from pathlib import Path

from bufferlab.base.files import digest_of
from bufferlab.model.image import Image


def describe_host(image: Image) -> dict[str, str | int]:
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M)
    alike: dict[str, str | int] = {
        "cpu": model[1] if model else platform.machine(),
        "cores": os.cpu_count() or 1,
        "qemu": image.manifest["qemu_version"],
    }
    return {
        **alike,
        "name": platform.node(),
        "system": f"{platform.system()} {platform.release()}",
        # Timings on the host's clock are pooled only between hosts of one kind.
        "kind": digest_of(alike)[:8],
    }
