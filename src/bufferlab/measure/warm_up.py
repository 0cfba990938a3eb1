"""Runs a workload on filled caches until its figures stop moving, within a bound.

Each step is half as long as all before it. The warm-up ends once the cache is in use, and the last
two steps agree in their mean latency, their misses and their disk reads.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from bufferlab.engines.steps import Step, Window
from bufferlab.measure import constants as c
from bufferlab.measure.failing import require_some_success
from bufferlab.measure.stream import Stream
from bufferlab.vm.true_speed import begin_true_speed


class Probe(NamedTuple):
    """What one step did."""

    transactions: int
    """How many it stands for."""
    requests: int
    """For pages, of the database's cache. At least one for each transaction."""
    misses: float
    """Pages that came into that cache from its files or, if those were more, from swap."""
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
    def until_in_use(self) -> int:
        """How many more transactions, at the last step's rates, put the cache in use.

        It is once misses have refilled the part that evicts, or its pages were asked for often.
        """
        last, evicting = self.probes[-1], self.stream.database.engine.turnover * self.pages
        misses = evicting - sum(probe.misses for probe in self.probes)
        requests = c.REQUESTS_A_PAGE * self.pages - sum(probe.requests for probe in self.probes)
        steps = min(misses / max(last.misses, 1e-9), requests / last.requests)
        return max(0, math.ceil(steps * last.transactions))

    def run(self) -> None:
        stream, database = self.stream, self.stream.database
        settings = database.settings
        if stream.left is not None:  # A replay's window has a fixed start, steady or not.
            self._step(stream.left // 2)
            begin_true_speed(database.guest)
            self._step(stream.left)
            return
        first = max(c.FIRST_STEP, 5 * settings.clients)
        # The bulk of it runs in batches where it can, and on the host's clock at the host's speed.
        if stream.can_batch or not database.guest.agent.virtual:
            self._step(first, in_batches=True)
            while count := self.until_in_use:
                self._step(max(first, min(count, self._done)), in_batches=True)
        begin_true_speed(database.guest)
        self._until_still(first, max(first, settings.warmup_seconds * c.TRANSACTIONS_A_SECOND))

    @property
    def _done(self) -> int:
        return sum(probe.transactions for probe in self.probes)

    def _until_still(self, least: int, done: int) -> None:
        self._step(done)
        for _ in range(c.FURTHER_STEPS):
            while True:
                self._step(count := max(least, done // 2))
                done += count
                if not self.until_in_use:
                    break
            if self.is_still:
                return

    def _step(self, count: int, in_batches: bool = False) -> None:
        if not count:
            return
        database = self.stream.database
        run = self.stream.run_batched if in_batches else self.stream.run
        self.last = window = run(Step(count))
        require_some_success(window)
        counts, latencies = window.counts, window.tally.latencies
        swapped = (counts["swap_in_pages"] + counts.get("zswap_loads", 0)) * 4096
        is_batched = in_batches and self.stream.can_batch
        self.probes.append(
            Probe(
                transactions=count if is_batched else window.transactions,
                requests=max(counts["db_logical_reads"], count),
                misses=max(
                    counts["db_physical_reads"],
                    swapped / database.engine.page_size(database.settings),
                ),
                disk_reads=counts["data_reads"] + counts["swap_reads"],
                latency_mean_ms=latencies.mean_ms,
                latency_error_ms=latencies.error_ms,
            )
        )
