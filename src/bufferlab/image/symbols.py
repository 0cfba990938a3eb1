"""Names the functions that the emulator's samples fell in, from the image's own files."""

import re
from collections import Counter
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import cxxfilt
from elftools.common.exceptions import ELFError

from bufferlab.base import tools
from bufferlab.base.files import scratch_folder
from bufferlab.image import toolbox
from bufferlab.model.image import Image
from bufferlab.vm.elf import MAGIC, PAGE, Elf
from bufferlab.vm.sampling import checksums, samples_in

_UNNAMED, _NO_FILE = "[unnamed]", "[no-file]"
_Pages = dict[tuple[int, int], tuple[Elf, int]]
"""By its checksums, the file and the address of each page of code."""


def folded(samples: bytes, image: Image) -> str:
    """Gives lines of `process;binary;function instructions`, the largest first."""
    kernel = _kernel(image.artifact("kernel_symbols"))
    pages = _pages_on(image.artifact("engine"), image.artifact("system"))
    counts = Counter[str]()
    for sample in samples_in(samples):
        binary, function = _NO_FILE, ""
        if kernel.holds(sample.address):
            binary, function = "kernel", kernel.function_at(sample.address)
        elif sample.page in pages:
            file, start = pages[sample.page]
            binary, function = file.name, file.function_at(start + sample.address % PAGE)
        frames = sample.task or _UNNAMED, binary, _readable(function) or _UNNAMED
        counts[";".join(re.sub(r"[;\s]", "_", frame) for frame in frames)] += sample.instructions
    ordered = sorted(counts.items(), key=lambda each: (-each[1], each[0]))
    return "".join(f"{stack} {count}\n" for stack, count in ordered)


@cache
def _readable(symbol: str) -> str:
    """Leaves out the parameters, and what the compiler adds to a copy of a function."""
    name = re.sub(r"\.(isra|part|constprop|cold|lto_priv|localalias)\b.*", "", symbol)
    with suppress(cxxfilt.InvalidName):
        name = cxxfilt.demangle(name).replace("(anonymous namespace)::", "")
    return re.sub(r"(?<!operator)\(.*", "", name)


@lru_cache(4)
def _kernel(vmlinux: Path) -> Elf:
    return Elf(vmlinux)


@lru_cache(4)
def _pages_on(*disks: Path) -> _Pages:
    pages: _Pages = {}
    for disk in disks:
        with scratch_folder("symbols") as folder:
            (folder / "disk").symlink_to(disk.absolute())
            (folder / "files").mkdir()
            command = [str(toolbox.program("debugfs")), "-R", "rdump / files", "disk"]
            tools.run(command, cwd=folder, what="debugfs")
            for path in filter(_is_a_binary, sorted((folder / "files").rglob("*"))):
                with suppress(ELFError):
                    file = Elf(path)
                    pages |= {checksums(page): (file, at) for at, page in file.code_pages()}
    return pages


def _is_a_binary(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC
