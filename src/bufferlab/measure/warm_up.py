"""Runs a workload on filled caches until its figures stop moving, within a bound.

Each step is half as long as all before it. The warm-up ends once the cache is in use, and the last
two steps agree in their mean latency, their misses and their disk reads.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from bufferlab.engines.steps import Step, Window
from bufferlab.measure import constants as c
from bufferlab.measure.failing import require_some_success
from bufferlab.measure.stream import Stream
from bufferlab.vm import drives


class Probe(NamedTuple):
    """What one step did."""

    transactions: int
    """How many it stands for."""
    requests: int
    """For pages, of the database's cache."""
    misses: float
    """Pages that came into that cache, from its files or from swap."""
    disk_reads: int
    """Of the data and of swap."""
    latency_mean_ms: float
    """Of its transactions, or of its batches of them."""
    latency_error_ms: float
    """The standard error of that."""


def agree(earlier: Probe, later: Probe) -> bool:
    def are_close(values: list[float], errors: list[float], least: float) -> bool:
        margin = max(c.STILL_WITHIN * max(values), 2 * math.hypot(*errors), least)
        return abs(values[0] - values[1]) <= margin

    both = earlier, later
    counts = (
        [(x.misses, x.transactions) for x in both],
        [(x.disk_reads, x.transactions) for x in both],
    )
    return are_close(
        [x.latency_mean_ms for x in both], [x.latency_error_ms for x in both], 0
    ) and all(
        are_close([n / of for n, of in pair], [math.sqrt(n) / of for n, of in pair], c.NEGLIGIBLE)
        for pair in counts
    )


@dataclass
class WarmUp:
    stream: Stream
    """What it runs."""
    pages: int
    """Of the data in use, those that the database's cache can keep in memory."""
    probes: list[Probe] = field(default_factory=list)
    """Its steps so far."""
    last: Window | None = None
    """The last of those."""

    @property
    def is_still(self) -> bool:
        return len(self.probes) > 1 and agree(*self.probes[-2:])

    @property
    def is_in_use(self) -> bool:
        """Whether misses have refilled the part of the cache that evicts, or need not."""
        misses = sum(probe.misses for probe in self.probes)
        requests = sum(max(probe.requests, probe.transactions) for probe in self.probes)
        evicting = self.stream.database.engine.turnover * self.pages
        return misses >= evicting or requests >= c.REQUESTS_A_PAGE * self.pages

    def run(self) -> None:
        stream, database = self.stream, self.stream.database
        settings = database.settings
        if stream.left is not None:  # Its window begins where it does, whatever the figures do.
            self._step(stream.run, stream.left // 2)
            drives.slow_down(database.guest, settings)
            self._step(stream.run, stream.left)
            return
        # On the host's clock, the bulk of it runs at the host's speed.
        if stream.can_batch or not database.guest.agent.virtual:
            self._until_still(stream.run_batched, 0)
            drives.slow_down(database.guest, settings)
        self._until_still(stream.run, settings.warmup_seconds * c.TRANSACTIONS_A_SECOND)

    def _until_still(self, run: Callable[[Step], Window], least: int) -> None:
        first = max(c.FIRST_STEP, 5 * self.stream.database.settings.clients)
        self._step(run, done := max(first, least))
        for _ in range(c.FURTHER_STEPS):
            while True:
                self._step(run, count := max(first, done // 2))
                done += count
                if self.is_in_use:
                    break
            if self.is_still:
                return

    def _step(self, run: Callable[[Step], Window], count: int) -> None:
        if not count:
            return
        database = self.stream.database
        self.last = window = run(Step(count))
        require_some_success(window)
        counts, latencies = window.counts, window.tally.latencies
        swapped = (counts["swap_in_pages"] + counts.get("zswap_loads", 0)) * 4096
        is_batched = self.stream.can_batch and run != self.stream.run
        self.probes.append(
            Probe(
                transactions=count if is_batched else window.transactions,
                requests=counts["db_logical_reads"],
                misses=counts["db_physical_reads"]
                + swapped / database.engine.page_size(database.settings),
                disk_reads=counts["data_reads"] + counts["swap_reads"],
                latency_mean_ms=latencies.mean_ms,
                latency_error_ms=latencies.error_ms,
            )
        )
