"""The ring and its cutting, with a file standing in for the guest."""

import gzip
import struct
from collections import Counter

import pytest

from bufferlab.base.errors import LabError
from bufferlab.vm import ring, traces
from bufferlab.vm.counters import Snapshot

ROWS = 1 << 19


def write(folder, start, rows, more=0):
    with (folder / ring.FILE).open("wb") as file:
        file.truncate(ring.BYTES)
        file.write(struct.pack("<I", (start + len(rows) + more) % 2**32))
        for number, row in enumerate(rows, start):
            file.seek(8 + number % ROWS * 48)
            file.write(struct.pack("<4Q4I", *row))


def page(position, hit):
    return ring.Row(position, position, 7, 12, hit, 8, 65, 1)


def counted(hits, misses, **data2):
    disks = Counter({("data2", name): count for name, count in data2.items()})
    return Snapshot({"page_hits": hits, "page_misses": misses}, {}, disks, 0)


def cut(folder, start, before, after):
    with ring.reading(folder, start) as reader:
        packed = traces.cut(reader, before, after)
    return {name: gzip.decompress(text).decode().split()[1:] for name, text in packed.items()}


def test_only_the_windows_rows_are_kept_where_the_ring_and_its_count_wrap(tmp_path):
    request = ring.Row(5, 8, 1000, 99, ring.DISK_WRITE, 0, 4, 300)
    write(tmp_path, 2**32 - 2, [page(9, 1), page(10, 0), request, page(11, 1), page(12, 1)])
    before = counted(6, 4, writes=1, write_bytes=8 * 512)
    after = counted(7, 5, writes=2, write_bytes=308 * 512)
    assert cut(tmp_path, 2**32 - 2, before, after) == {
        "pages": ["10,8:65,12,7,0", "11,8:65,12,7,1"],
        "blocks": ["5,sde,write,1000,300,99"],
    }


@pytest.mark.parametrize(
    ("after", "more", "cause"),
    [
        (counted(2, 0), 0, "has 1 page_hits, and the window's counters have 2"),
        (counted(0, 1), 0, "has 0 page_misses"),
        (counted(1, 0, reads=1, read_bytes=512), 0, "0 reads of the data2 disk"),
        (counted(1, 0), ROWS, "faster than it was read"),
    ],
)
def test_a_trace_that_lacks_a_row_fails(tmp_path, after, more, cause):
    write(tmp_path, 0, [page(0, 1)], more)
    with pytest.raises(LabError, match=cause):
        cut(tmp_path, 0, counted(0, 0), after)
