"""Works out the throughput over whole checkpoint cycles. docs/method.md describes how.

A window and a cycle differ in two things: how many pages are written for each transaction, and how
much log. A model of queues gives the throughput with each, and the window's own is scaled by their
ratio. So a window that already covers whole cycles is left nearly as it is.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.optimize import brentq

from bufferlab.engines.journal import Cycle
from bufferlab.model.settings import Settings
from bufferlab.stats.footprint import Footprint, Values
from bufferlab.stats.queueing import Station, throughput

_LONGEST = 1e9  # Transactions. A workload that logs nothing has no cycle.
_KERNEL = Cycle()
_DIRTY_RATIO = 0.2  # Of the memory: past that, Linux makes those who write wait.
_LEAST_FOR_WRITES = 1 / 3  # Of a disk's time: the deadline scheduler's share for them.
_QUANTILES = -np.log(1 - (np.arange(32) + 0.5) / 32)  # Of an exponential law with mean 1.


@dataclass(frozen=True)
class Costs:
    """Seconds of a CPU, and of each disk."""

    cpu: float = 0
    data: float = 0
    swap: float = 0
    log: float = 0


@dataclass(frozen=True)
class Writing:
    """The checkpoint after the window."""

    pages: float
    costs: Costs
    """For each page."""


@dataclass(frozen=True)
class Evidence:
    """What was measured. Counts and costs are the window's, for each transaction."""

    settings: Settings
    page_size: int
    cycle: Cycle
    footprint: Footprint
    tps: float
    transaction: Costs
    misses: float
    disk_reads: float
    disk_writes: float
    """In pages."""
    kernels_growth: float
    """Pages that the database wrote, and that the kernel has not yet."""
    log_bytes: float
    plain_log_bytes: float
    """Without the whole pages that follow a checkpoint."""
    image_bytes: float
    """Of one such page."""
    log_byte: Costs
    writing: Writing


@dataclass(frozen=True)
class Load:
    """What a transaction causes, beside its own work."""

    page_writes: float
    """By the database."""
    disk_writes: float
    seconds_a_write: float
    log_bytes: float
    transactions: float = 0
    """Of the cycle."""


@dataclass(frozen=True)
class LongRun:
    tps: float
    transactions: float
    """Of one cycle."""
    page_writes: float
    log_bytes: float


def estimate(evidence: Evidence) -> LongRun:
    model = _Model(evidence)
    tps = model.sustained()
    load = model.load_at(tps)
    return LongRun(tps, load.transactions, load.page_writes, load.log_bytes)


def _least(lower: float, upper: float, excess: "partial[float]") -> float:
    """Gives the least value between the two at which a falling excess is gone, or the upper."""
    if upper <= lower or excess(lower) <= 0:
        return lower
    return upper if excess(upper) >= 0 else float(brentq(excess, lower, upper, rtol=1e-12))


@dataclass(frozen=True)
class _Model:
    seen: Evidence

    def sustained(self) -> float:
        seen, clients = self.seen, self.seen.settings.clients

        def as_in_the_window(waiting: float) -> float:
            return throughput(clients, lambda _: self._stations(self._in_window, waiting))

        # What the CPUs and the disks do not explain is spent waiting: for the log, or for locks.
        waiting = _least(0, clients / seen.tps, partial(lambda w: as_in_the_window(w) - seen.tps))
        scale = seen.tps / as_in_the_window(waiting)
        return scale * throughput(
            clients, lambda rate: self._stations(self.load_at(rate * scale), waiting)
        )

    def _stations(self, load: Load, waiting: float) -> list[Station]:
        seen, window, settings = self.seen, self._in_window, self.seen.settings
        own, page = seen.transaction, seen.writing.costs
        cpu = own.cpu - page.cpu * window.page_writes
        cpu += seen.log_byte.cpu * (load.log_bytes - window.log_bytes)
        for_the_log = min(waiting, settings.clients * own.log) if load.log_bytes else 0
        drive = settings.drive_model
        at_once = (
            math.inf if drive and drive.queue_depth > 1 and settings.controller != "lsi" else 1
        )
        swap = max(0, own.swap - page.swap * window.page_writes)
        return [
            Station(max(cpu, own.cpu / 10), page.cpu * load.page_writes, settings.cpus),
            Station(self._reading, load.disk_writes * load.seconds_a_write, at_once, 1),
            Station(swap, page.swap * load.page_writes, at_once, 1),
            # Commits are written in groups, so each waits for the bytes of all.
            Station(
                for_the_log * max(0.1, 1 - seen.tps * seen.log_byte.log * window.log_bytes),
                seen.log_byte.log * load.log_bytes,
                math.inf,
                1,
            ),
            Station(waiting - for_the_log, servers=math.inf),
        ]

    @cached_property
    def _in_window(self) -> Load:
        seen = self.seen
        page_writes = max(0, seen.disk_writes + seen.kernels_growth)
        cycle = self._cycle_at(seen.tps)
        seconds = self._seconds_a_write(self._writes(cycle), self._dirty(cycle))
        if seen.disk_writes:
            seconds = min(seconds, seen.transaction.data / seen.disk_writes)
        return Load(page_writes, seen.disk_writes, seconds, seen.log_bytes)

    @cached_property
    def _reading(self) -> float:
        """Gives the data disk's seconds for a transaction's reads."""
        seen, window = self.seen, self._in_window
        rest = seen.transaction.data - window.disk_writes * window.seconds_a_write
        return max(0, rest) if seen.disk_reads else 0

    def load_at(self, tps: float) -> Load:
        seen = self.seen
        cycle = self._cycle_at(tps)
        if seen.cycle.oldest_change:
            writes = self._writes(cycle)
            total = float(writes.sum()) + seen.footprint.new_pages
            seconds = self._seconds_a_write(writes, self._dirty(cycle))
            return Load(total, total, seconds, self._log_bytes(cycle), cycle)

        # The kernel's cache gathers a page's writes for a while, and for longer if the disk lags.
        share = max(_LEAST_FOR_WRITES, 0.98 - tps * self._reading)
        gathered = _least(
            min(cycle, tps * _KERNEL.seconds),
            self._most_gathered,
            partial(lambda age: tps * math.prod(self._to_disk(max(cycle, age), age)) - share),
        )
        cycle = max(cycle, gathered)
        total = float(self._writes(cycle).sum()) + seen.footprint.new_pages
        return Load(total, *self._to_disk(cycle, gathered), self._log_bytes(cycle), cycle)

    def _to_disk(self, cycle: float, gathered: float) -> tuple[float, float]:
        """Gives the pages for each transaction, and the seconds for each page."""
        footprint = self.seen.footprint
        writes = np.minimum(self._writes(cycle), footprint.pages(gathered) / gathered)
        dirty = footprint.pages(max(gathered, min(cycle, self._stay)))
        return float(writes.sum()) + footprint.new_pages, self._seconds_a_write(writes, dirty)

    @cached_property
    def _most_gathered(self) -> float:
        seen, settings = self.seen, self.seen.settings
        room = settings.total_cache + _DIRTY_RATIO * max(0, settings.memory - settings.total_cache)
        return self._transactions_to_change(room / seen.page_size)

    def _transactions_to_change(self, pages: float) -> float:
        footprint = self.seen.footprint
        return _least(
            1,
            _LONGEST,
            partial(lambda n: pages - footprint.pages(n).sum() - footprint.new_pages * n),
        )

    def _cycle_at(self, tps: float) -> float:
        """Gives the transactions after which the time or the log calls for a checkpoint."""
        return min(self._cycle_by_log, max(1, tps * self.seen.cycle.seconds))

    @cached_property
    def _cycle_by_log(self) -> float:
        most = min(self.seen.cycle.log_bytes, 1e30)
        return _least(1, _LONGEST, partial(lambda n: most - n * self._log_bytes(n)))

    def _log_bytes(self, cycle: float) -> float:
        images = float(self.seen.footprint.pages(cycle).sum()) / cycle
        return self.seen.plain_log_bytes + self.seen.image_bytes * images

    @cached_property
    def _stay(self) -> float:
        """Gives the transactions for which a page that nobody asks for stays in the cache."""
        seen = self.seen
        pages = seen.settings.total_cache / seen.page_size
        return pages / max(seen.misses + seen.footprint.new_pages, pages / _LONGEST)

    def _writes(self, cycle: float) -> Values:
        """Gives each region's writes for a transaction: its changes that find the page clean."""
        footprint = self.seen.footprint
        if oldest := self.seen.cycle.oldest_change:
            ages = np.minimum(cycle * oldest * _QUANTILES, self._stay)
            return np.asarray(np.mean([footprint.rates(age) for age in ages], axis=0))
        age = min(cycle, self._stay)
        return (footprint.pages(age) + (cycle - age) * footprint.rates(age)) / cycle

    def _dirty(self, cycle: float) -> Values:
        age = min(cycle * (self.seen.cycle.oldest_change or 1), self._stay)
        return (
            self._writes(cycle) * age
            if self.seen.cycle.oldest_change
            else self.seen.footprint.pages(age)
        )

    def _seconds_a_write(self, writes: Values, dirty: Values) -> float:
        """Scales the measured time: the closer that changed pages lie, the less a head moves."""
        seen, drive = self.seen, self.seen.settings.drive_model
        measured = seen.writing.costs.data
        if not (drive and drive.rpm and writes.any()):
            return measured
        track = drive.outer_track_sectors * 512
        transfer = min(measured, seen.cycle.copies * seen.page_size / track * 60 / drive.rpm)
        then = seen.footprint.pages(self._transactions_to_change(seen.writing.pages))
        ratio = self._moving(writes, dirty, track) / max(self._moving(then, then, track), 0.01)
        return transfer + (measured - transfer) * ratio

    def _moving(self, writes: Values, dirty: Values, track: int) -> float:
        """Gives the share of writes that cost as much as one of a page that lies alone."""
        seen = self.seen
        density = np.clip(dirty / seen.footprint.spans, 1e-9, 1)
        if seen.cycle.oldest_change:
            alone = 1 - density if seen.cycle.writes_neighbours else np.ones_like(density)
        else:  # In the disk's order, the head waits for the gap to pass.
            alone = np.minimum(1, (1 / density - 1) * seen.page_size / track)
        return float((writes * alone).sum() / max(writes.sum(), 1e-12))
