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
SAMPLES_BEFORE_THINNING = 300
# A transaction may rightly take minutes, so the deadline is on doing nothing at all.
IDLE_SECONDS = 180
# An idle engine still writes now and then, so one request is not enough.
_SIGNS_OF_WORK = ("data_reads", "data_writes", "swap_reads", "swap_writes", "log_writes")
STALL_SECONDS = 1
_LAST_ROWS_SECONDS = 0.1
_CPU_LIMIT = 0.85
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
            "cpu_limited": busy_cpus >= _CPU_LIMIT * capacity,
            **({"host_load": os.getloadavg()[0]} if settings.clock == "host" else {}),
        }


def observe(
    guest: Guest,
    job: Job,
    before: Snapshot,
    began: float,
    until: Callable[[], bool] = lambda: False,
    measured: bool = True,
) -> Observation:
    """Watches a job from `before` until it ends, or until `until` holds."""
    settings = guest.assembly.settings
    if not (measured and settings.trace):
        return _watch(guest, job, before, began, until, measured)[0]
    with ring.reading(guest.folder, before.traced) as reader:

        def drain_and_look() -> bool:
            reader.drain()  # On the virtual clock that is between turns, so no host is too slow.
            return until()

        window, last = _watch(guest, job, before, began, drain_and_look, measured)
        # The guest has yet to hear of the last requests that QEMU counted.
        guest.agent.wait_until(lambda: False, _LAST_ROWS_SECONDS)
        window.traces = traces.cut(reader, before, last)
    return window


def _watch(
    guest: Guest,
    job: Job,
    before: Snapshot,
    began: float,
    until: Callable[[], bool],
    measured: bool,
) -> tuple[Observation, Snapshot]:
    settings, series = guest.assembly.settings, list[dict[str, float]]()
    if is_sampled := measured and settings.hotspots:
        sampling.start(guest)
    # At a low rate, a sound workload looks as idle as a hung one.
    length = settings.seconds or (settings.length_in_transactions or 0) / (settings.rate or 1)
    idle_at_most = IDLE_SECONDS + (2 * length if measured and settings.rate else 0)
    every = SAMPLE_SECONDS if measured else _WARM_UP_SAMPLE_SECONDS
    last = before
    agent, wall, stalled = guest.agent, time.monotonic(), guest.agent.stopwatch.stalled
    now = last_active = began
    ended = False
    while not ended:
        interval = every * (1 + len(series) // SAMPLES_BEFORE_THINNING) ** 2
        ended = agent.wait_until(lambda: until() or job.status is not None, interval)
        now, previous, last = agent.now(), last, snapshot(guest)
        series.append({"time": round(now - began, 3), **last.since(before), **last.levels})
        step = last.since(previous)
        is_computing = step["cpu_busy_ticks"] > step["cpu_idle_ticks"] / 10
        if is_computing or sum(step[name] for name in _SIGNS_OF_WORK) > 2 * interval:
            last_active = now
        if now - last_active > idle_at_most or now - began > LONGEST_SECONDS:
            raise Silence(f"the workload hung: no disk or CPU work for {now - last_active:.0f} s")
    stalled = agent.stopwatch.stalled - stalled
    if measured and not agent.virtual and stalled > STALL_SECONDS:
        raise LabError(
            f"the host stopped the guest for {stalled:.0f} s of a window on the host's clock",
            hint='repeat the command; with clock = "virtual", a pause does no harm',
        )
    took = time.monotonic() - wall
    found = Observation(now - began, took, last.since(before), last.levels, series)
    found.samples = sampling.stop(guest) if is_sampled else None
    return found, last
