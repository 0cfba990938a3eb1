"""How many guests this host, or this container, has room for."""

import os
from pathlib import Path

import psutil

from bufferlab.base.sizes import MIB

_QEMUS_OWN_MEMORY = 512 * MIB


def _limits(name: str) -> list[list[int]]:
    """Gives those that this process's control group, and each above it, sets."""
    group = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    files = (Path("/sys/fs/cgroup", place, name) for place in (Path(group), *Path(group).parents))
    texts = (file.read_text() for file in files if file.exists())
    return [[int(word) for word in text.split()] for text in texts if "max" not in text]


def usable_cores() -> int:
    quotas = (quota // period for quota, period in _limits("cpu.max"))
    return max(1, min([len(os.sched_getaffinity(0)), *quotas]))


def guests_that_fit(ram: int) -> int:
    memory = min([psutil.virtual_memory().available, *(most for (most,) in _limits("memory.max"))])
    return max(1, memory // (ram + _QEMUS_OWN_MEMORY))
