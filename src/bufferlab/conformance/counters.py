"""Checks of the kernel's counters, on reads whose right answer is known."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from bufferlab.conformance.expect import NotApplicable, expect, expect_between
from bufferlab.model.machine import DEVICE_NAMES
from bufferlab.vm import procfs, storage, tuning
from bufferlab.vm.counters import snapshot
from bufferlab.vm.guest import Guest

PAGE = 4096
PAGES = 3000
_FILE = "/data2/known"
_DEFAULT_READ_AHEAD = 32 * PAGE
_DIRECT_BLOCKS, _BLOCKS_AN_INDIRECT = 12, PAGE // 4


def _make_cold(guest: Guest, role: str = "data2", pages: int = PAGES) -> None:
    """Empties the kernel's caches.

    Unmounting drops the caches on any kernel; 2.4 has no drop_caches.
    """
    device, kind, _ = storage.mounted(guest, role)
    guest.run(
        f"bufferlab-probe write /{role}/known {PAGE} {pages}; "
        f"{storage.unmount(role)}; {storage.mount(role, kind, device=device)}; "
        # Looking the file up reads its folder and its inode: keep that out of the counts.
        f": </{role}/known"
    )


def _over(guest: Guest, script: str) -> dict[str, int]:
    before = snapshot(guest)
    guest.run(script)
    return snapshot(guest).since(before)


def _pages(counts: dict[str, int]) -> tuple[int, int]:
    return counts["page_hits"], counts["page_misses"]


@contextmanager
def _without_read_ahead(guest: Guest) -> Iterator[None]:
    """Turns read-ahead off for a while.

    The checks share a guest, so the kernel's defaults are put back.
    """
    if names := guest.assembly.kernel.read_ahead_sysctls:
        defaults = {n: guest.read(f"/proc/sys/{n.replace('.', '/')}").strip() for n in names}
        turn_off = partial(tuning.set_sysctls, guest, dict.fromkeys(defaults, "0"))
        restore = partial(tuning.set_sysctls, guest, defaults)
    else:
        turn_off = partial(_set_disk_read_ahead, guest, 0)
        restore = partial(_set_disk_read_ahead, guest, _DEFAULT_READ_AHEAD)
    turn_off()
    try:
        yield
    finally:
        restore()


def _set_disk_read_ahead(guest: Guest, size: int) -> None:
    guest.run(f"bufferlab-probe read-ahead /dev/{DEVICE_NAMES['data2']} {size}")


def _cold_then_warm(guest: Guest, bytes_a_call: int) -> dict[str, int]:
    _make_cold(guest)
    cold = _over(guest, f"bufferlab-probe read {_FILE} {bytes_a_call}")
    expect("hits and misses of a cold read", _pages(cold), (0, PAGES))
    warm = _over(guest, f"bufferlab-probe read {_FILE} {bytes_a_call}")
    expect("hits and misses of a reread", _pages(warm), (PAGES, 0))
    expect("bytes that QEMU read for a reread", warm["data_read_bytes"], 0)
    return cold


def cold_read_misses_and_reread_hits(guest: Guest) -> str:
    cold = _cold_then_warm(guest, 4 * PAGE)
    expect_between("disk requests with read-ahead", cold["data_reads"], 1, PAGES // 5)
    return f"{PAGES} misses in {cold['data_reads']} disk requests, then {PAGES} hits"


def the_same_with_read_ahead_off(guest: Guest) -> str:
    with _without_read_ahead(guest):
        cold = _cold_then_warm(guest, PAGE)
    expect_between("disk requests without read-ahead", cold["data_reads"], PAGES // 3, 2 * PAGES)
    return f"{PAGES} misses in {cold['data_reads']} disk requests, then {PAGES} hits"


def two_cpus_lose_no_count(guest: Guest) -> str:
    rounds = 10
    _make_cold(guest)
    readers = "".join(
        f"(for round in {'x ' * rounds}; do bufferlab-probe read {_FILE} {PAGE} {PAGES} {cpu}; "
        f"done) & reader{cpu}=$!; "
        for cpu in (0, 1)
    )
    counts = _over(guest, readers + "wait $reader0; wait $reader1")
    expect(
        "hits and misses of two racing readers", _pages(counts), ((2 * rounds - 1) * PAGES, PAGES)
    )
    return f"{counts['page_misses']} misses and {counts['page_hits']} hits"


def each_page_of_a_read_counts_once(guest: Guest) -> str:
    size, pages = 3000, 100
    _make_cold(guest, pages=pages)
    starts = range(0, pages * PAGE, size)
    touched = sum((min(at + size, pages * PAGE) - 1) // PAGE - at // PAGE + 1 for at in starts)
    counts = _over(guest, f"bufferlab-probe read {_FILE} {size}")
    expect("hits and misses of unaligned reads", _pages(counts), (touched - pages, pages))
    return f"{len(starts)} reads of {size} bytes counted {touched} pages"


def written_pages_are_hits(guest: Guest) -> str:
    script = f"bufferlab-probe write {_FILE} {PAGE} 200; : <{_FILE}"
    guest.run(script)
    counts = _over(guest, f"bufferlab-probe read {_FILE} {PAGE}")
    expect("hits and misses of pages that never came from the disk", _pages(counts), (200, 0))
    return "200 hits"


def getblk_follows_the_indirect_blocks(guest: Guest) -> str:
    """Checks getblk's count for a cold file.

    Without read-ahead, ext2 maps a page at a time, and calls getblk for each level above it.
    """
    if storage.mounted(guest, "data2")[1] != "ext2":
        raise NotApplicable("this filesystem has extents, and no indirect blocks")
    with _without_read_ahead(guest):
        _make_cold(guest)
        counts = _over(guest, f"bufferlab-probe read {_FILE} {PAGE}")
    doubly_indirect = PAGES - _DIRECT_BLOCKS - _BLOCKS_AN_INDIRECT
    blocks = 1 + 1 + -(-doubly_indirect // _BLOCKS_AN_INDIRECT)
    calls = _BLOCKS_AN_INDIRECT + 2 * doubly_indirect
    found = counts["getblk_hits"], counts["getblk_misses"]
    expect("getblk's hits and misses", found, (calls - blocks, blocks))
    return f"{calls} calls, of which {blocks} missed: one for each indirect block"


def misses_agree_with_qemu(guest: Guest) -> str:
    _make_cold(guest)
    counts = _over(guest, f"bufferlab-probe read {_FILE} {16 * PAGE}")
    missed = (counts["page_misses"] + counts["getblk_misses"]) * PAGE
    expect("bytes that QEMU read", counts["data_read_bytes"], missed)
    return f"{missed} bytes by both"


def direct_reads_count_no_pages(guest: Guest) -> str:
    _make_cold(guest)
    counts = _over(guest, f"bufferlab-probe direct {_FILE} {4 * PAGE}")
    expect("hits and misses of O_DIRECT reads", _pages(counts), (0, 0))
    expect_between("bytes read", counts["data_read_bytes"], PAGES * PAGE, (PAGES + 8) * PAGE)
    return f"no page counted, while QEMU read {counts['data_read_bytes']} bytes"


def each_disk_counts_only_its_own(guest: Guest) -> str:
    _make_cold(guest, "data1", 50)
    before = procfs.parse_bufferlab(guest.read("/proc/bufferlab"))
    expect("the counted devices", sorted(before), ["8:49", "8:65"])
    guest.run(
        f"bufferlab-probe write /scratch/known {PAGE} 50; "
        f"bufferlab-probe read /scratch/known {PAGE}; "
        f"bufferlab-probe read /engine/opt/bufferlab/replay {PAGE}; rm /scratch/known"
    )
    expect(
        "counts after other disks", procfs.parse_bufferlab(guest.read("/proc/bufferlab")), before
    )
    guest.run(f"bufferlab-probe read /data1/known {PAGE}")
    after = procfs.parse_bufferlab(guest.read("/proc/bufferlab"))
    expect("sde1's counts after reading sdd1", after["8:65"], before["8:65"])
    expect("sdd1's misses", after["8:49"]["page_misses"] - before["8:49"]["page_misses"], 50)
    return "sdc and sdf1 counted nothing; sdd1 counted on its own line"


def the_module_reports_what_proc_does(guest: Guest) -> str:
    if guest.attempt("[ -e /proc/modules ]").status:
        raise NotApplicable("this kernel loads no modules")
    _make_cold(guest)
    counts = _over(
        guest,
        f"insmod /lib/modules/bufferlab.*o; bufferlab-probe read {_FILE} {PAGE}; "
        f"bufferlab-probe read {_FILE} {PAGE} 7; rmmod bufferlab",
    )
    logged = re.findall(r"bufferlab: (8:65 .*)", guest.run("dmesg"))
    expect("whether rmmod logged sde1", bool(logged), True)
    found = procfs.parse_bufferlab(logged[-1])["8:65"]
    for name in procfs.CACHE_COUNTERS:  # A patch may have added pairs of its own.
        expect(f"the {name} that rmmod logged", found[name], counts[name])
    expect("its hits and misses", _pages(counts), (7, PAGES))
    return str(logged[-1])


# Packer runs these, on every image that it builds. They hold under any caching policy, so that
# a user's patch to read-ahead or to ext2 fails the build only if it breaks the counting.
SELF_TEST = (
    two_cpus_lose_no_count,
    each_page_of_a_read_counts_once,
    direct_reads_count_no_pages,
    the_module_reports_what_proc_does,
)
CHECKS = (
    cold_read_misses_and_reread_hits,
    the_same_with_read_ahead_off,
    written_pages_are_hits,
    getblk_follows_the_indirect_blocks,
    misses_agree_with_qemu,
    each_disk_counts_only_its_own,
    *SELF_TEST,
)
