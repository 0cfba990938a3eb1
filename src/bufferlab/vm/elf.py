"""The code and the symbols of an ELF file."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from io import BytesIO
from pathlib import Path

import numpy as np
from elftools.elf.elffile import ELFFile

PAGE = 4096
MAGIC = b"\x7fELF"
_EXECUTABLE, _FUNCTION_KINDS, _UNTYPED = 1, (2, 10), 0
# pyelftools takes a minute over the symbols of an engine disk, so their tables are read at once.
_SYMBOL = {
    32: np.dtype([("name", "<u4"), ("value", "<u4"), ("size", "<u4"), ("info", "u1"), ("", "V3")]),
    64: np.dtype([("name", "<u4"), ("info", "u1"), ("", "V3"), ("value", "<u8"), ("size", "<u8")]),
}


class Elf:
    def __init__(self, path: Path) -> None:
        self.name, self._content = path.name, path.read_bytes()
        self._file = ELFFile(BytesIO(self._content))
        self.pointer_size = self._file.elfclass // 8
        self._loads = [each.header for each in self._file.iter_segments("PT_LOAD")]

    def code_pages(self) -> Iterator[tuple[int, bytes]]:
        """Gives each page of its code, with its address."""
        for load in (each for each in self._loads if each.p_flags & _EXECUTABLE):
            for at in range(load.p_offset // PAGE * PAGE, load.p_offset + load.p_filesz, PAGE):
                page = self._content[at : at + PAGE].ljust(PAGE, b"\0")
                yield load.p_vaddr - load.p_offset + at, page

    def holds(self, address: int) -> bool:
        code = (each for each in self._loads if each.p_flags & _EXECUTABLE)
        return any(0 <= address - each.p_vaddr < each.p_memsz for each in code)

    def bytes_at(self, address: int, count: int) -> bytes:
        start = next(self._file.address_offsets(address))
        return self._content[start : start + count]

    def address_of(self, name: str) -> int | None:
        symbols, names = self._symbols
        wanted, at = f"{name}\0".encode(), -1
        while (at := names.find(wanted, at + 1)) >= 0:
            for value in symbols["value"][symbols["name"] == at]:
                return int(value)
        return None

    def function_at(self, address: int) -> str:
        """Gives its name as the file spells it, or empty if the file does not name it."""
        starts, functions = self._functions
        if (index := bisect_right(starts, address) - 1) < 0:
            return ""
        size, at, names = int(functions["size"][index]), functions["name"][index], self._symbols[1]
        # A label in assembly has no size.
        is_inside = address < starts[index] + size if size else self._has_all_names
        return names[at : names.index(0, at)].decode(errors="replace") if is_inside else ""

    @cached_property
    def _has_all_names(self) -> bool:
        return any(self._file.iter_sections("SHT_SYMTAB"))

    @cached_property
    def _symbols(self) -> tuple[np.ndarray, bytes]:
        layout = _SYMBOL[self._file.elfclass]
        for table in self._file.iter_sections(
            "SHT_SYMTAB" if self._has_all_names else "SHT_DYNSYM"
        ):
            names = self._file.get_section(table["sh_link"]).data()
            return np.frombuffer(table.data(), layout), names
        return np.empty(0, layout), b""

    @cached_property
    def _functions(self) -> tuple[list[int], np.ndarray]:
        symbols = self._symbols[0]
        kinds, is_global = symbols["info"] & 0xF, symbols["info"] >> 4 > 0
        is_code = np.isin(kinds, _FUNCTION_KINDS) | ((kinds == _UNTYPED) & is_global)
        functions = symbols[is_code & (symbols["value"] > 0)]
        # Of several at one address the last is used, so the longest comes last.
        functions = functions[np.lexsort((functions["size"], functions["value"]))]
        return functions["value"].tolist(), functions
