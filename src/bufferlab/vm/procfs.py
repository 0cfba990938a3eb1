"""Parses the guest's /proc files, in the formats of Linux 6 and of 2.4."""

import re

from bufferlab.base.errors import LabError

CACHE_COUNTERS = ("getblk_hits", "getblk_misses", "page_hits", "page_misses")
_CPU_FIELDS = ("user", "nice", "system", "idle", "iowait", "irq", "softirq")
# Each is the sum of these lines of vmstat.
_VM_EVENTS = {
    "swap_read_ahead_pages": ("swap_ra",),
    "swap_read_ahead_hits": ("swap_ra_hit",),
    "major_faults": ("pgmajfault",),
    "refaults": ("workingset_refault_file", "workingset_refault_anon"),
    "scanned_pages": ("pgscan_file", "pgscan_anon"),
    "reclaimed_pages": ("pgsteal_file", "pgsteal_anon"),
    "zswap_loads": ("zswpin",),
    "zswap_stores": ("zswpout",),
}
_MEMORY_FIELDS = {
    "MemFree": "mem_free_kb",
    "Buffers": "buffers_kb",
    "Cached": "cached_kb",
    "Mapped": "mapped_kb",
    "Dirty": "dirty_kb",
    "PageTables": "page_tables_kb",
    "Slab": "slab_kb",
    "Hugetlb": "huge_pages_kb",
}


def parse_pairs(text: str) -> dict[str, dict[str, int]]:
    """Lines of a device and its `name=value` pairs."""
    return {
        device: {name: int(value) for name, value in re.findall(r"(\w+)=([0-9]+)", pairs)}
        for device, pairs in re.findall(r"^([0-9]+:[0-9]+) (.*)$", text, re.M)
    }


def parse_bufferlab(text: str) -> dict[str, dict[str, int]]:
    """Gives the counters by device, as in `8:65`."""
    devices = parse_pairs(text)
    if not devices or any(set(CACHE_COUNTERS) - set(counts) for counts in devices.values()):
        raise LabError(
            f"the guest's /proc/bufferlab is missing or malformed: {text[:100]!r}",
            hint="a kernel patch may have changed it; try without the patch",
        )
    return devices


def parse_activity(stat: str, vmstat: str) -> dict[str, int]:
    """Reads the CPUs' and the memory's activity.

    2.4 has no vmstat, keeps swap in /proc/stat, and counts I/O wait as idle.
    """
    lines = {
        name: [int(number) for number in numbers.split()]
        for name, numbers in re.findall(r"^(\w+)((?: +[0-9]+)+) *$", stat + "\n" + vmstat, re.M)
    }
    try:
        cpu = dict(zip(_CPU_FIELDS, lines["cpu"], strict=False))
        swap_in, swap_out = lines.get("swap") or (lines["pswpin"][0], lines["pswpout"][0])
        idle = cpu["idle"] + cpu.get("iowait", 0)
        return {
            "swap_in_pages": swap_in,
            "swap_out_pages": swap_out,
            "context_switches": lines["ctxt"][0],
            "cpu_busy_ticks": sum(cpu.values()) - idle,
            "cpu_idle_ticks": idle,
            **{
                ours: sum(lines[name][0] for name in names)
                for ours, names in _VM_EVENTS.items()
                if lines.keys() >= set(names)
            },
        }
    except (KeyError, ValueError) as error:
        raise LabError(f"cannot read the guest's /proc/stat and vmstat: {error!r}") from None


def parse_stalls(memory: str, io: str) -> dict[str, int]:
    """Reads /proc/pressure, where the kernel has it."""
    return {
        name: int(total)
        for name, text in (("memory_stall_us", memory), ("io_stall_us", io))
        for total in re.findall(r"^some .* total=([0-9]+)", text, re.M)
    }


def parse_meminfo(text: str) -> dict[str, int]:
    """Reads /proc/meminfo.

    The three-line table that 2.4 starts with does not match, and is passed over.
    """
    return {name: int(n) for name, n in re.findall(r"^(\w+): +([0-9]+)(?: kB)?$", text, re.M)}


def memory_levels(meminfo: str) -> dict[str, int]:
    """Gives the memory's columns.

    2.4 reports no Dirty, PageTables, Slab or Hugetlb; they are left out.
    """
    fields = parse_meminfo(meminfo)
    levels = {ours: fields[its] for its, ours in _MEMORY_FIELDS.items() if its in fields}
    return levels | {"swap_used_kb": fields.get("SwapTotal", 0) - fields.get("SwapFree", 0)}
