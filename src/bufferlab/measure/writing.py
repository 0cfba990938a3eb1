"""How many pages a long run writes for each transaction, and what each costs the disk."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq

from bufferlab.engines.journal import Cleaner, Cycle
from bufferlab.measure.evidence import Evidence
from bufferlab.stats.footprint import Values

LONGEST = 1e9  # Transactions. A workload that logs nothing has no cycle.
_KERNEL = Cycle()
_DIRTY_RATIO = 0.2  # Of the memory: past that, Linux makes those who write wait.
_NEARLY_ALL = 0.9  # Of the pages that may change, whose number is an estimate.
_QUANTILES = -np.log(1 - (np.arange(32) + 0.5) / 32)  # Of an exponential law with mean 1.


@dataclass(frozen=True)
class Load:
    """What a transaction causes, beside its own work."""

    page_writes: float
    """By the database."""
    disk_writes: float
    """Those of them that reach the disk."""
    seconds_a_write: float
    """The data disk's time for one."""
    log_bytes: float
    """Whole pages included."""
    transactions: float = 0
    """Of the cycle."""


def least(lower: float, upper: float, excess: Callable[[float], float]) -> float:
    """Gives the least value between the two at which a falling excess is gone, or the upper."""
    if upper <= lower or excess(lower) <= 0:
        return lower
    return upper if excess(upper) >= 0 else float(brentq(excess, lower, upper, rtol=1e-12))


@dataclass(frozen=True)
class Writer:
    """An engine's way of writing, applied to the pages that a workload changes."""

    seen: Evidence
    """What was measured."""

    def load_at(self, tps: float, disk_share: float = 1) -> Load:
        """Gives the load at that throughput, if a checkpoint gets that share of the disk's time."""
        cycle = min(self._cycle_by_log, max(1, tps * self.seen.cycle.seconds))
        if cleaner := self.seen.cycle.cleaner:
            return self._by_a_cleaner(cleaner, cycle, tps)
        # The kernel's cache gathers a page's writes for a while, and for longer if the disk lags.
        gathered = least(
            min(cycle, max(1, tps * _KERNEL.seconds)),
            self._most_gathered,
            lambda age: tps * math.prod(self._to_disk(max(cycle, age), age)) - disk_share,
        )
        cycle = max(cycle, gathered)
        total = self._with_new_pages(self._by_checkpoints(cycle))
        writes, seconds = self._to_disk(cycle, gathered)
        drive = self.seen.settings.drive_model
        if writes and self._stay < cycle and drive and drive.rpm and drive.spindles == 1:
            # The background writer sends what it evicts straight to the disk, for as long as that
            # has time. Each such page waits half a turn.
            seconds = max(seconds, min(30 / drive.rpm, disk_share / (tps * writes)))
        return Load(total, writes, seconds, self._log_bytes(cycle), cycle)

    def _by_a_cleaner(self, cleaner: Cleaner, cycle: float, tps: float) -> Load:
        seen, footprint, stay = self.seen, self.seen.footprint, self._stay_as_seen

        def writes(lag: float) -> Values:
            """Gives the writes for old age, which comes at a random time, and for eviction."""
            ages = np.minimum(lag * _QUANTILES, stay)
            aged = np.mean([footprint.pages(age) for age in ages], axis=0) / lag
            return np.asarray(aged + math.exp(-stay / lag) * footprint.rates(stay))

        earliest, latest = cycle * cleaner.earliest, cycle * cleaner.latest
        # Only evictions keep it awake. Otherwise it sleeps until it must write.
        wanted = cleaner.pages_a_second / tps if stay < latest else 0
        is_seen = stay < self._stay or seen.disk_writes > self._with_new_pages(writes(latest))
        if footprint.transactions > earliest and is_seen:
            wanted = seen.disk_writes  # It is at work already, at the pace that its disk allows.
        lag = least(earliest, latest, lambda each: self._with_new_pages(writes(each)) - wanted)
        found = writes(lag)
        seconds = self._seconds_a_write(found, found * min(lag, stay))
        total = self._with_new_pages(found)
        return Load(total, total, seconds, self._log_bytes(cycle), cycle)

    def _by_checkpoints(self, cycle: float) -> Values:
        """Gives each region's writes for a transaction: its changes that find the page clean."""
        footprint, age = self.seen.footprint, min(cycle, self._stay)
        return (footprint.pages(age) + (cycle - age) * footprint.rates(age)) / cycle

    def _to_disk(self, cycle: float, gathered: float) -> tuple[float, float]:
        """Gives the pages for each transaction, and the seconds for each page."""
        footprint = self.seen.footprint
        writes = np.minimum(self._by_checkpoints(cycle), footprint.pages(gathered) / gathered)
        dirty = footprint.pages(max(gathered, min(cycle, self._stay)))
        return self._with_new_pages(writes), self._seconds_a_write(writes, dirty)

    def _with_new_pages(self, writes: Values) -> float:
        return float(writes.sum()) + self.seen.footprint.new_pages

    @cached_property
    def _stay(self) -> float:
        """The transactions for which a page that nobody asks for stays in the cache."""
        seen, footprint = self.seen, self.seen.footprint
        pages = seen.settings.total_cache / seen.page_size

        def room_left(stay: float) -> float:
            """Takes away the pages changed in that time, and those that only missed."""
            others = max(0, seen.misses - float(footprint.rates(stay).sum())) + footprint.new_pages
            return pages - float(footprint.pages(stay).sum()) - others * stay

        longest = pages / max(seen.misses + footprint.new_pages, pages / LONGEST)
        shortest = least(1, longest, lambda n: float(footprint.rates(n).sum()) - seen.misses)
        return least(shortest, self._stay_in_its_share(longest), room_left)

    def _stay_in_its_share(self, longest: float) -> float:
        """Goes by the file that changes most: it cannot hold more changed pages than cached ones.

        The rest of the cache may be taken by pages that neither change nor miss, as an index's.
        """
        footprint = self.seen.footprint
        files, changed = footprint.files, footprint.pages(longest)
        busiest = max(np.unique(files), key=lambda file: changed[files == file].sum(), default=0)
        own, cached = files == busiest, self.seen.cached_pages.get(int(busiest), math.inf)
        if cached > _NEARLY_ALL * footprint.spans[own].sum():
            return longest
        return least(1, longest, lambda n: cached - footprint.pages(n)[own].sum())

    @cached_property
    def _stay_as_seen(self) -> float:
        """A shorter one, if the window wrote more for its misses than that would.

        InnoDB drops a page that is not soon used again from the middle of its list.
        """
        seen = self.seen
        evicted = min(seen.disk_writes, seen.misses + seen.footprint.new_pages)
        return least(
            1, self._stay, lambda n: self._with_new_pages(seen.footprint.rates(n)) - evicted
        )

    @cached_property
    def _most_gathered(self) -> float:
        settings = self.seen.settings
        room = settings.total_cache + _DIRTY_RATIO * max(0, settings.memory - settings.total_cache)
        return self._transactions_to_change(room / self.seen.page_size)

    def _transactions_to_change(self, pages: float) -> float:
        footprint = self.seen.footprint
        return least(
            1, LONGEST, lambda n: pages - footprint.pages(n).sum() - footprint.new_pages * n
        )

    @cached_property
    def _cycle_by_log(self) -> float:
        most = min(self.seen.cycle.log_bytes, 1e30)
        return least(1, LONGEST, lambda n: most - n * self._log_bytes(n))

    def _log_bytes(self, cycle: float) -> float:
        images = float(self.seen.footprint.pages(cycle).sum()) / cycle
        return self.seen.plain_log_bytes + self.seen.image_bytes * images

    def _seconds_a_write(self, writes: Values, dirty: Values) -> float:
        """Scales the measured time: the closer that changed pages lie, the less a head moves."""
        seen, drive = self.seen, self.seen.settings.drive_model
        measured = seen.page.data
        if not (drive and drive.rpm and writes.any()):
            return measured
        track = drive.outer_track_sectors * 512
        transfer = min(measured, seen.cycle.copies * seen.page_size / track * 60 / drive.rpm)
        ratio = self._moving(writes, dirty, track) / self._moving_as_measured
        return transfer + (measured - transfer) * ratio

    @cached_property
    def _moving_as_measured(self) -> float:
        drive = self.seen.settings.drive_model
        assert drive
        then = self.seen.footprint.pages(self._transactions_to_change(self.seen.pages_flushed))
        return max(self._moving(then, then, drive.outer_track_sectors * 512), 0.01)

    def _moving(self, writes: Values, dirty: Values, track: int) -> float:
        """Gives the share of writes that cost as much as one of a page that lies alone."""
        seen = self.seen
        density = np.clip(dirty / seen.footprint.spans, 1e-9, 1)
        if cleaner := seen.cycle.cleaner:
            alone = 1 - density if cleaner.writes_neighbours else np.ones_like(density)
        else:  # In the disk's order, the head waits for the gap to pass.
            alone = np.minimum(1, (1 / density - 1) * seen.page_size / track)
        return float((writes * alone).sum() / max(writes.sum(), 1e-12))
