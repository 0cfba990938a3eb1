"""A CPU, as a file like those of images/cpus/ describes it. docs/cpu.md explains the model."""

import tomllib
from collections.abc import Mapping
from functools import cache
from typing import Annotated

from pydantic import Field

from bufferlab.base.paths import RESOURCES
from bufferlab.model.figures import FileOfFigures
from bufferlab.model.setting_types import switch

_FOLDER = RESOURCES / "images" / "cpus"
SHIPPED_CPUS = sorted(path.stem for path in _FOLDER.glob("*.toml"))
EVENTS = {
    "l1i_misses": "l1i_miss_cycles",
    "lines_from_l3": "l3_cycles",
    "lines_from_memory": "memory_cycles",
    "lines_prefetched": "prefetched_cycles",
    "tlb_misses": "tlb_miss_cycles",
    "kernel_entries": "kernel_entry_cycles",
    "address_space_switches": "switch_cycles",
    "copied_bytes": "copied_byte_cycles",
}
"""What the emulator counts, in the order of its CPUEvent, and the figure that each costs."""
_LINES_A_KB, _PARTS_OF_AN_INSTRUCTION = 16, 1024
_Cycles = Annotated[float, Field(ge=0, le=100_000)]


class Cpu(FileOfFigures):
    """Its fields are a CPU file's keys."""

    mhz: Annotated[int, Field(ge=20, le=10_000)]
    instructions_a_cycle: Annotated[float, Field(ge=0.1, le=10)]
    l1i_kb: Annotated[int, Field(ge=1, le=1024)]
    l2_kb: Annotated[int, Field(ge=16, le=2**16)]
    l3_kb: Annotated[int, Field(ge=0, le=2**21)] = 0
    tlb_entries: Annotated[int, Field(ge=4, le=2**16)]
    tlb_survives_a_switch: Annotated[bool, switch] = False

    l1i_miss_cycles: _Cycles
    l3_cycles: _Cycles
    memory_cycles: _Cycles
    prefetched_cycles: _Cycles
    tlb_miss_cycles: _Cycles
    kernel_entry_cycles: _Cycles
    switch_cycles: _Cycles
    copied_byte_cycles: _Cycles

    @property
    def mips(self) -> int:
        """Its speed while nothing stalls it."""
        return round(self.mhz * self.instructions_a_cycle)

    @property
    def for_emulator(self) -> str:
        """The sizes and costs of CPUModel, in QEMU's include/system/cpu-model.h."""
        lines = (size * _LINES_A_KB for size in (self.l1i_kb, self.l2_kb, self.l3_kb))
        a_cycle = _PARTS_OF_AN_INSTRUCTION * self.mips / self.mhz
        costs = (round(getattr(self, figure) * a_cycle) for figure in EVENTS.values())
        return ":".join(map(str, [*lines, self.tlb_entries, +self.tlb_survives_a_switch, *costs]))

    def columns(self, work: int, events: Mapping[str, int]) -> dict[str, int]:
        """`work` is the time that the CPUs ran, in instructions that nothing stalls."""
        misses = sum(count for name, count in events.items() if name.startswith("lines_"))
        return {"cpu_cycles": work * self.mhz // self.mips, "l2_misses": misses, **events}


@cache
def shipped_cpu(name: str) -> Cpu:
    return Cpu.read(tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8")))
