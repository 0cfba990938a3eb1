"""The kernel's counters and QEMU's, at one moment and over a window."""

from collections import Counter
from dataclasses import dataclass

from bufferlab.model.machine import DATA_DISKS, DEVICE_NAMES
from bufferlab.model.waits import column_of
from bufferlab.vm import drives, procfs, ring
from bufferlab.vm.guest import Guest

_FILES = (
    *("/proc/bufferlab", "/proc/stat", "/proc/vmstat", "/proc/meminfo"),
    *("/proc/pressure/memory", "/proc/pressure/io"),
)
_DISK_GROUPS = {"data": DATA_DISKS, "swap": ("swap",), "log": ("scratch",), "engine": ("engine",)}


@dataclass(frozen=True)
class Snapshot:
    totals: dict[str, int]
    """Counts that only grow."""
    levels: dict[str, int]
    """The memory's, at that moment."""
    disks: Counter[tuple[str, str]]
    """QEMU's counts, by a disk's role and their name."""
    traced: int
    """Where the trace's ring stood a little earlier."""

    def since(self, earlier: "Snapshot") -> dict[str, int]:
        return {name: total - earlier.totals[name] for name, total in self.totals.items()}


def snapshot(guest: Guest) -> Snapshot:
    traced = ring.written(guest.folder) if guest.assembly.settings.trace else 0
    ours, stat, vmstat, meminfo, *pressures = guest.agent.read_files(*_FILES)
    disks = drives.totals(guest)
    devices = () if guest.lacks_counters else procfs.parse_bufferlab(ours).values()
    totals = {name: sum(each.get(name, 0) for each in devices) for d in devices for name in d}
    totals |= procfs.parse_activity(stat, vmstat) | procfs.parse_stalls(*pressures)
    for group, roles in _DISK_GROUPS.items():
        for name in drives.REQUEST_COUNTS:
            totals[f"{group}_{name}"] = sum(disks[role, name] for role in roles)
    if guest.assembly.settings.drive_model:
        for name in ("modelled", "late"):
            totals[f"{name}_requests"] = sum(disks[role, name] for role in DEVICE_NAMES)
        for group, roles in _DISK_GROUPS.items():
            totals[f"{group}_busy_us"] = sum(disks[role, "busy_ns"] for role in roles) // 1000
    if done := guest.agent.line.work_done:
        settings = guest.assembly.settings
        totals |= {"instructions": done.instructions, "cpu_busy_us": done.work // settings.mips}
        totals |= cpu.columns(done.work, done.events) if (cpu := settings.cpu_model) else {}
        if guest.assembly.task_hooks and not settings.command:
            totals |= {column_of(wait): time // 1000 for wait, time in done.waits.items()}
    return Snapshot(totals, procfs.memory_levels(meminfo), disks, traced)


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def with_ratios(counts: dict[str, int]) -> dict[str, float | None]:
    ratios = {
        f"{cache}_hit_ratio": ratio(
            counts[f"{cache}_hits"], counts[f"{cache}_hits"] + counts[f"{cache}_misses"]
        )
        for cache in ("getblk", "page")
        if f"{cache}_hits" in counts
    }
    if "late_requests" in counts:
        ratios["late_ratio"] = ratio(counts["late_requests"], counts["modelled_requests"])
    busy = counts["cpu_busy_ticks"]
    return {**counts, **ratios, "cpu_busy_ratio": ratio(busy, busy + counts["cpu_idle_ticks"])}
