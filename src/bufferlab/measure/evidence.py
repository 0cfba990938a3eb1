"""All that the estimate of a long run rests on."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from bufferlab.engines.journal import Cycle
from bufferlab.model.settings import Settings
from bufferlab.stats.footprint import Footprint


@dataclass(frozen=True)
class Costs:
    """What something takes, in seconds."""

    cpu: float = 0
    """Added up over the CPUs."""
    data: float = 0
    """Of the data disks."""
    swap: float = 0
    """Of the swap disk."""
    log: float = 0
    """Of the log disk."""


@dataclass(frozen=True)
class PageCache:
    """The kernel's cache under the database's. All is in bytes."""

    size: float
    """The memory that it can have."""
    data_in_use: float
    """The parts of the data files that the workload reads."""
    windows_log: float
    """The log that it held at the window's end."""


@dataclass(frozen=True)
class Evidence:
    """Counts and costs are the window's, for each transaction, unless they say otherwise."""

    settings: Settings
    """The cell's."""
    page_size: int
    """In bytes."""
    cycle: Cycle
    """When the engine writes."""
    footprint: Footprint
    """Which pages the workload changes."""
    tps: float
    """The throughput while all the clients were at work."""
    transaction: Costs
    """What one transaction cost."""
    misses: float
    """Of the database's cache."""
    disk_reads: float
    """Requests to the data disks."""
    disk_writes: float
    """In pages."""
    kernels_growth: float
    """Pages that the database wrote, and that the kernel has not yet."""
    log_bytes: float
    """With the whole pages that follow a checkpoint."""
    plain_log_bytes: float
    """Without those."""
    image_bytes: float
    """The size of one such page in the log."""
    log_byte: Costs
    """What one more byte of log costs."""
    pages_flushed: float
    """By the checkpoint after the window."""
    page: Costs
    """What each of those cost."""
    page_cache: PageCache | None = None
    """Where the log would crowd the data out of it, and was kept from doing so."""
    cached_pages: Mapping[int, int] = field(default_factory=dict)
    """Of each file, in the database's cache at the end, if the engine tells."""

    @property
    def cycle_as_in_the_window(self) -> float:
        """The transactions that a cycle would hold at the window's own speed and rate of log."""
        by_log = self.cycle.log_bytes / self.log_bytes if self.log_bytes else math.inf
        return min(by_log, self.tps * self.cycle.seconds)
