"""Works out the throughput over whole checkpoint cycles. docs/method.md describes how.

A window and a cycle differ in two things: how many pages are written for each transaction, and how
much log. A model of queues gives the throughput with each, and the window's own is scaled by their
ratio.
"""

import math
from dataclasses import dataclass
from functools import cached_property

from bufferlab.measure.crowding import displaced_reads
from bufferlab.measure.evidence import Evidence
from bufferlab.measure.writing import Load, Writer, least
from bufferlab.stats.queueing import Station, throughput

_LEAST_FOR_WRITES = 1 / 3  # Of a disk's time: the deadline scheduler's share for them.
_LEAST_CPU = 1e-6  # Seconds. On the host's clock, a short window may see no tick at all.
_WRITING_THREADS = 2  # InnoDB's cleaner, and the one that completes its writes.


@dataclass(frozen=True)
class LongRun:
    tps: float
    """The sustained throughput."""
    load: Load
    """What each transaction then causes."""
    log_pressure: float
    """From 1 up, the log fills faster than a cleaner frees it, and clients wait for that."""


def estimate(seen: Evidence) -> LongRun:
    model = _Model(seen, Writer(seen))
    tps = model.in_the_background()
    load = model.load_at(tps)
    pressure = model.log_pressure(load)
    return LongRun(min(tps, model.with_stalls(load)) if pressure > 1 else tps, load, pressure)


@dataclass(frozen=True)
class _Model:
    seen: Evidence
    """What was measured."""
    writer: Writer
    """Says what a long run writes."""

    def in_the_background(self) -> float:
        """Gives the throughput if no client has to wait for the writing itself."""
        seen, clients = self.seen, self.seen.settings.clients

        def as_in_the_window(waiting: float) -> float:
            return throughput(clients, lambda _: self._stations(self._in_window, waiting))

        # What the CPUs and the disks do not explain is spent waiting: for the log, or for locks.
        waiting = least(0, clients / seen.tps, lambda each: as_in_the_window(each) - seen.tps)
        scale = seen.tps / as_in_the_window(waiting)
        return scale * throughput(
            clients, lambda rate: self._stations(self.load_at(rate * scale), waiting)
        )

    def load_at(self, tps: float) -> Load:
        return self.writer.load_at(tps, max(_LEAST_FOR_WRITES, 0.98 - tps * self._reading))

    def log_pressure(self, load: Load) -> float:
        """Sets the log of a cleaner's pause and its next batch against the room that it leaves."""
        seen = self.seen
        if not (cleaner := seen.cycle.cleaner):
            return 0
        evicted_within = seen.settings.total_cache / seen.page_size / max(seen.misses, 1e-9)
        if evicted_within < load.transactions * cleaner.earliest * 2:
            return 0  # It is always at work then, and no change grows old.
        seconds = 1 + seen.tps * load.disk_writes * load.seconds_a_write
        return seen.tps * seconds / (load.transactions * (cleaner.stalling - cleaner.latest))

    def with_stalls(self, load: Load) -> float:
        """Gives the throughput if all wait for each write. They spin, and so take the CPUs too."""
        seen, settings = self.seen, self.seen.settings
        slowed = max(1, (settings.clients + _WRITING_THREADS) / (_WRITING_THREADS * settings.cpus))
        each = max(load.seconds_a_write, seen.page.cpu * slowed)
        return 1 / (1 / seen.tps + max(0, load.page_writes - self._in_window.page_writes) * each)

    def _stations(self, load: Load, waiting: float) -> list[Station]:
        seen, window, settings = self.seen, self._in_window, self.seen.settings
        own, page, drive = seen.transaction, seen.page, settings.drive_model
        cpu = own.cpu - page.cpu * window.page_writes
        cpu += seen.log_byte.cpu * (load.log_bytes - window.log_bytes)
        is_parallel = drive and drive.queue_depth > 1 and settings.controller != "lsi"
        at_once = math.inf if is_parallel else 1
        reads = displaced_reads(seen, load)
        cpu += page.cpu * reads  # A page's way up through the kernel costs about as its way down.
        reading = self._reading + (reads * drive.random_read_ms / 1000 if drive else 0)
        swap = max(0, own.swap - page.swap * window.page_writes)
        # Commits are written in groups, so each waits for the bytes of all.
        for_the_log = min(waiting, settings.clients * own.log)
        commit = for_the_log * max(0.1, 1 - seen.tps * seen.log_byte.log * window.log_bytes)
        return [
            Station(max(cpu, own.cpu / 10, _LEAST_CPU), page.cpu * load.page_writes, settings.cpus),
            Station(reading, load.disk_writes * load.seconds_a_write, at_once, 1),
            Station(swap, page.swap * load.page_writes, at_once, 1),
            Station(commit, seen.log_byte.log * load.log_bytes, math.inf, 1),
            Station(waiting - for_the_log, servers=math.inf),
        ]

    @cached_property
    def _in_window(self) -> Load:
        seen = self.seen
        seconds = self.writer.load_at(seen.tps).seconds_a_write
        if seen.disk_writes:
            seconds = min(seconds, seen.transaction.data / seen.disk_writes)
        page_writes = max(0, seen.disk_writes + seen.kernels_growth)
        return Load(page_writes, seen.disk_writes, seconds, seen.log_bytes)

    @cached_property
    def _reading(self) -> float:
        """The data disk's seconds for a transaction's reads."""
        seen, window = self.seen, self._in_window
        rest = seen.transaction.data - window.disk_writes * window.seconds_a_write
        return max(0, rest) if seen.disk_reads else 0
