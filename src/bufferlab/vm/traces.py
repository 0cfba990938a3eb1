"""Cuts a window's two traces out of the ring's rows, and checks them against its counters."""

import gzip
import io
from collections import Counter
from collections.abc import Iterable, Iterator

from bufferlab.base.errors import LabError
from bufferlab.model.machine import DEVICE_NAMES
from bufferlab.vm import ring
from bufferlab.vm.counters import Snapshot
from bufferlab.vm.drives import REQUEST_COUNTS
from bufferlab.vm.ring import Row

NAMES = ("pages", "blocks")
_OPERATIONS = {ring.DISK_READ: "read", ring.DISK_WRITE: "write"}
_ROLES = list(DEVICE_NAMES)


def cut(reader: ring.Reader, before: Snapshot, after: Snapshot) -> dict[str, bytes]:
    """Gives the window's traces, each as a gzipped CSV file."""
    requests = sorted(_requests(reader.rows(), before, after))
    return {
        "pages": _packed("time_ns,device,inode,page,hit", _pages(reader.rows(), before, after)),
        "blocks": _packed("time_ns,disk,op,sector,sectors,service_ns", requests),
    }


def _pages(rows: Iterable[Row], before: Snapshot, after: Snapshot) -> Iterator[tuple[object, ...]]:
    first, end = (each.totals["page_hits"] + each.totals["page_misses"] for each in (before, after))
    found = [0, 0]
    for row in rows:
        if row.kind not in _OPERATIONS and first <= row.position < end:
            found[row.kind] += 1
            yield row.time, f"{row.major}:{row.minor}", row.detail, row.place, row.kind
    for name, kind in (("page_misses", ring.PAGE_MISS), ("page_hits", ring.PAGE_HIT)):
        _require_equal(name, found[kind], after.since(before)[name])


def _requests(
    rows: Iterable[Row], before: Snapshot, after: Snapshot
) -> Iterator[tuple[int, str, str, int, int, int]]:
    found: Counter[tuple[str, str]] = Counter()
    for row in (row for row in rows if row.kind in _OPERATIONS):
        role, operation = _ROLES[row.minor], _OPERATIONS[row.kind]
        first, end = (each.disks[role, f"{operation}_bytes"] // 512 for each in (before, after))
        if first <= row.position < end:
            found[role, f"{operation}s"] += 1
            found[role, f"{operation}_bytes"] += row.length * 512
            yield row.time, DEVICE_NAMES[role], operation, row.place, row.length, row.detail
    for role in _ROLES:
        for field in REQUEST_COUNTS:
            counted = after.disks[role, field] - before.disks[role, field]
            _require_equal(f"{field} of the {role} disk", found[role, field], counted)


def _require_equal(what: str, traced: int, counted: int) -> None:
    if traced != counted:
        raise LabError(
            f"the trace has {traced} {what}, and the window's counters have {counted}",
            hint="repeat the command; if that fails too, a kernel patch may bypass the trace",
        )


def _packed(header: str, rows: Iterable[tuple[object, ...]]) -> bytes:
    packed = io.BytesIO()
    with io.TextIOWrapper(
        gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=6, mtime=0)
    ) as text:
        text.write(f"{header}\n")
        text.writelines(",".join(map(str, row)) + "\n" for row in rows)
    return packed.getvalue()
