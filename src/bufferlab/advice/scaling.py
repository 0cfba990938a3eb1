"""Shrinks a server's memory to suit a dump that is only a sample of its database."""

from dataclasses import dataclass

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import MIB, largest_unit
from bufferlab.engines.configuration import usable_cache

FIXED_MEMORY = 160 * MIB
"""What Linux and an idle server take, however large the database is."""


@dataclass(frozen=True)
class Scale:
    share: float = 1
    """The dump's size over the whole database's."""

    @classmethod
    def of(cls, sample: int, full_size: int | None) -> "Scale":
        if not full_size:
            return cls()
        if full_size < sample:
            cause = (
                f"--full-size {largest_unit(full_size)} is less than the dump's {sample // MIB} MB"
            )
            raise BadInput(cause, hint="give the whole database's size, with its indexes")
        return cls(sample / full_size)

    def ram(self, size: int) -> int:
        fixed = min(size, FIXED_MEMORY)
        return fixed + round((size - fixed) * self.share / MIB) * MIB

    def cache(self, size: int) -> int:
        return usable_cache(round(size * self.share))

    def assumption(self, full_size: int, ram: int) -> str:
        return (
            f"The dump stands for {self.share:.2%} of a database of {largest_unit(full_size)}. "
            f"So the lab's RAM ({self.ram(ram) // MIB}M), caches and buffers were that share "
            "of yours, but for "
            f"{FIXED_MEMORY // MIB}M that Linux and the server always take. That assumes that the "
            "sample holds the same share of the rows in use, and that the traffic spreads over "
            "them as it does over all. A sample's writes fall on fewer pages, and so cost less."
        )
