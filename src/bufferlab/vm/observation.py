"""Watches a job in the guest, with every counter over the same window."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from bufferlab.base.errors import LabError
from bufferlab.model.record import Figures, Record
from bufferlab.model.settings import Settings
from bufferlab.vm import ring, sampling, traces
from bufferlab.vm.agent import Job
from bufferlab.vm.counters import Snapshot, snapshot, with_ratios
from bufferlab.vm.guest import Guest
from bufferlab.vm.line import Silence

SAMPLE_SECONDS = 1.0
_WARM_UP_SAMPLE_SECONDS = 20.0  # A sample costs as much as a transaction.
_SERIES_AT_MOST = 400
EACH_SECOND = (
    *("data_reads", "data_writes", "data_read_bytes", "data_write_bytes", "log_write_bytes"),
    *("swap_reads", "swap_in_pages", "swap_out_pages", "cpu_busy_ticks"),
)
_GAPS_AT_MOST = 30  # Times the mean one between arrivals.
# A transaction may rightly take minutes, so the deadline is on doing nothing at all.
IDLE_SECONDS = 180
# An idle engine still writes now and then, so one request is not enough.
_SIGNS_OF_WORK = ("data_reads", "data_writes", "swap_reads", "swap_writes", "log_writes")
STALL_SECONDS = 1
_LAST_ROWS_SECONDS = 0.1
FULLY_USED = 0.85
"""The share of what CPUs or a disk can do, from which they are the limit."""
LONGEST_SECONDS = 48 * 3600


@dataclass
class Observation:
    seconds: float = 0
    """On the chosen clock."""
    wall_seconds: float = 0
    """On the host's."""
    counts: dict[str, int] = field(default_factory=dict)
    """Over the window, by the column's name."""
    levels: dict[str, int] = field(default_factory=dict)
    """Memory, at the window's end."""
    series: list[dict[str, float]] = field(default_factory=list)
    """The kernel's and the disks' counts since the window began, and memory, as time passed."""
    by_second: list[tuple[int, ...]] = field(default_factory=list)
    """In a window, the counts that EACH_SECOND names."""
    traces: dict[str, bytes] = field(default_factory=dict)
    """With `trace`, each as a gzipped CSV file."""
    samples: bytes | None = None
    """With `hotspots`, as the emulator wrote them."""

    def files(self) -> Record:
        """Gives the parts of a record that are stored as files of their own."""
        if self.samples is None:
            return {"traces": self.traces}
        return {"traces": self.traces, "samples": self.samples}

    def columns(self, settings: Settings, busy_at_most: int) -> Figures:
        """Gives what every workload's row has. It can keep at most that many CPUs busy."""
        counts = with_ratios(self.counts)
        capacity = min(busy_at_most, settings.cpus)
        busy_cpus = (counts["cpu_busy_ratio"] or 0) * settings.cpus
        return {
            "seconds": self.seconds,
            "wall_seconds": self.wall_seconds,
            **counts,
            **self.levels,
            "cpu_limited": busy_cpus >= FULLY_USED * capacity,
            **({"host_load": os.getloadavg()[0]} if settings.clock == "host" else {}),
        }


def observe(
    guest: Guest,
    job: Job,
    before: Snapshot,
    began: float,
    until: Callable[[], bool] = lambda: False,
    measured: bool = True,
    done: Callable[[], int] = lambda: 0,
    rate: float | None = None,
) -> Observation:
    """Watches a job from `before` until it ends, or until `until` holds.

    `done` gives the transactions so far, which arrive at that rate if there is one.
    """
    # At a low rate, a sound workload looks as idle as a hung one.
    watch = _Watch(guest, job, before, began, measured, done, _GAPS_AT_MOST / rate if rate else 0)
    if not (measured and guest.assembly.settings.trace):
        return watch.until(until)[0]
    with ring.reading(guest.folder, before.traced) as reader:

        def drain_and_look() -> bool:
            reader.drain()  # On the virtual clock that is between turns, so no host is too slow.
            return until()

        window, last = watch.until(drain_and_look)
        # The guest has yet to hear of the last requests that QEMU counted.
        guest.agent.wait_until(lambda: False, _LAST_ROWS_SECONDS)
        window.traces = traces.cut(reader, before, last)
    return window


@dataclass
class _Watch:
    guest: Guest
    job: Job
    before: Snapshot
    began: float
    is_measured: bool
    done: Callable[[], int]
    longest_pause: float

    def until(self, has_ended: Callable[[], bool]) -> tuple[Observation, Snapshot]:
        guest, agent, began = self.guest, self.guest.agent, self.began
        if is_sampled := self.is_measured and guest.assembly.settings.hotspots:
            sampling.start(guest)
        every = SAMPLE_SECONDS if self.is_measured else _WARM_UP_SAMPLE_SECONDS
        found, last, done, stride = Observation(), self.before, 0, 1
        wall, stalled = time.monotonic(), agent.stopwatch.stalled
        now = last_active = began
        ended = False
        while not ended:
            due = began + every * (len(found.by_second) + 1) - agent.now()
            ended = agent.wait_until(lambda: has_ended() or self.job.status is not None, due)
            now, previous, last = agent.now(), last, snapshot(guest)
            step = last.since(previous)
            found.by_second.append(tuple(step[name] for name in EACH_SECOND))
            if ended or len(found.by_second) % stride == 0:
                sample = {"time": round(now - began, 3), **last.since(self.before), **last.levels}
                found.series.append(sample)
            if len(found.series) == _SERIES_AT_MOST:
                found.series, stride = found.series[1::2], 2 * stride
            is_computing = step["cpu_busy_ticks"] > step["cpu_idle_ticks"] / 10
            is_waiting = sum(step[name] for name in _SIGNS_OF_WORK) > 2 * every
            if is_computing or is_waiting or self.done() > done:
                last_active, done = now, self.done()
            if (
                now - last_active > IDLE_SECONDS + self.longest_pause
                or now - began > LONGEST_SECONDS
            ):
                raise Silence(
                    f"the workload hung: no disk or CPU work for {now - last_active:.0f} s"
                )
        stalled = agent.stopwatch.stalled - stalled
        if self.is_measured and not agent.virtual and stalled > STALL_SECONDS:
            raise LabError(
                f"the host stopped the guest for {stalled:.0f} s of a window on the host's clock",
                hint='repeat the command; with clock = "virtual", a pause does no harm',
            )
        found.seconds, found.wall_seconds = now - began, time.monotonic() - wall
        found.counts, found.levels = last.since(self.before), last.levels
        found.samples = sampling.stop(guest) if is_sampled else None
        return found, last
