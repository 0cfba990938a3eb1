"""What kind of computer a result was measured on."""

import os
import platform
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from bufferlab.base import tools
from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of
from bufferlab.base.paths import RESOURCES
from bufferlab.model.image import Image
from bufferlab.model.record import Host


def describe_host(image: Image) -> Host:
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M)
    cpu, cores = model[1] if model else platform.machine(), os.cpu_count() or 1
    qemu = image.manifest["qemu_version"]
    return Host(
        name=platform.node(),
        system=f"{platform.system()} {platform.release()}",
        cpu=cpu,
        cores=cores,
        qemu=qemu,
        kind=digest_of({"cpu": cpu, "cores": cores, "qemu": qemu})[:8],
        commit=commit_of(RESOURCES),
    )


@cache
def commit_of(clone: Path) -> str:
    """Gives empty for a folder that is no clone."""
    # Naming the folder keeps git from finding some other project's clone above an installed lab.
    command = ["git", "--git-dir=.git", "--no-optional-locks"]
    with suppress(LabError, OSError):
        commit, edits = (
            tools.run([*command, *words.split()], cwd=clone, what="git").strip()
            for words in ("rev-parse --short HEAD", "status --porcelain --untracked-files=no")
        )
        return f"{commit}-dirty" if edits else commit
    return ""
