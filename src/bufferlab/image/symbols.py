"""Names the functions that the emulator's samples fell in, from the image's own files."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import cxxfilt
from elftools.common.exceptions import ELFError

from bufferlab.base import tools
from bufferlab.base.files import scratch_folder
from bufferlab.image import toolbox
from bufferlab.model.image import Image
from bufferlab.vm.elf import MAGIC, PAGE, Elf
from bufferlab.vm.sampling import Place, checksums

KERNEL, UNNAMED, _NO_FILE = "kernel", "[unnamed]", "[no-file]"
_Pages = dict[tuple[int, int], tuple[Elf, int]]
"""By its checksums, the file and the address of each page of code."""


class Frame(NamedTuple):
    binary: str
    """A file's name, or `kernel`."""
    function: str
    """Or UNNAMED."""


def frames_at(places: Iterable[Place], image: Image) -> list[Frame]:
    kernel = _kernel(image.artifact("kernel_symbols"))
    pages = _pages_on(image.artifact("engine"), image.artifact("system"))

    def frame_at(place: Place) -> Frame:
        binary, function = _NO_FILE, ""
        if kernel.holds(place.address):
            binary, function = KERNEL, kernel.function_at(place.address)
        elif place.page in pages:
            file, start = pages[place.page]
            binary, function = file.name, file.function_at(start + place.address % PAGE)
        return Frame(binary, _readable(function) or UNNAMED)

    return list(map(frame_at, places))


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
