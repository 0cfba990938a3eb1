"""PostgreSQL's write-ahead log, as pg_waldump prints it."""

import re
from collections.abc import Mapping

from bufferlab.base.sizes import KIB, MIB
from bufferlab.engines.database import CONTROL
from bufferlab.engines.journal import Changes, Cycle, Journal
from bufferlab.stats.footprint import Page

_SEGMENT = 16 * MIB
_SETTING = "(SELECT setting FROM pg_settings WHERE name = '{}')".format
_CACHED = (
    "SELECT relfilenode, COUNT(*) FROM bufferlab.pg_buffercache WHERE relforknumber = 0 GROUP BY 1"
)
_RECORD = re.compile(r"^rmgr: .*?len \(rec/tot\): *(\d+)/ *(\d+),.*? desc: (\S+)(.*)", re.M)
_BLOCK = re.compile(r"blkref #(\d+): rel \d+/\d+/(\d+) blk (\d+)( FPW)?")
_WITH_PAGE_HEADERS = 8192 / (8192 - 24)  # Those of the log's own pages.
_INTERLEAVED = 8  # Other clients' changes, between a writer's pruning and its own change.


class PostgresJournal(Journal):
    takes_new_files = True

    def position(self) -> int:
        return int(self.query("SELECT pg_current_wal_flush_lsn() - '0/0'")[0][0])

    def read(self, start: int, end: int) -> Changes | None:
        first, last = (f"{place >> 32:X}/{place & 0xFFFFFFFF:X}" for place in (start, end))
        job = self.guest.attempt(f"{CONTROL} client pg_waldump --start={first} --end={last}")
        # It also fails if the last record is not whole yet, which does no harm.
        return None if job.status and not job.stdout else changes_in(job.text)

    def cycle(self) -> Cycle:
        names = "checkpoint_timeout", "max_wal_size", "checkpoint_completion_target"
        seconds, most, spread = map(
            float, self.query(f"SELECT {', '.join(map(_SETTING, names))}")[0]
        )
        segments = max(1, int(most * MIB // _SEGMENT / (1 + spread)))
        return Cycle(seconds=seconds, log_bytes=segments * _SEGMENT)

    def reserve(self, log_bytes: int) -> None:
        count = int(min(log_bytes, 2 * self.cycle().log_bytes)) // _SEGMENT + 1
        self.guest.run(f"{CONTROL} client spare-logs {count}", timeout=3600)

    def uncache(self) -> None:
        self.guest.run(f"{CONTROL} client uncache-logs")

    def cached_pages(self) -> Mapping[int, int]:
        return {int(file): int(pages) for file, pages in self.query(_CACHED)}

    def filler_sql(self, log_bytes: int) -> str:
        text = f"repeat(repeat('x', {KIB}), {log_bytes // KIB})"
        return f"SELECT pg_logical_emit_message(true, 'bufferlab', {text})"


def changes_in(listing: str) -> Changes:
    """Finds the pages that the listed records changed.

    The maps of free space and of visibility are left out: they have a page for thousands.
    """
    pages: list[Page] = []
    new: set[Page] = set()
    pruned: list[tuple[Page, int]] = []
    clearings: list[tuple[int, int]] = []
    images = image_bytes = 0
    for plain, whole, action, rest in _RECORD.findall(listing):
        image_bytes += int(whole) - int(plain)
        for number, file, block, is_image in _BLOCK.findall(rest):
            page = int(file), int(block)
            images += bool(is_image)
            if action.startswith("PRUNE"):
                pruned.append((page, len(pages)))
                clearings.append((int(file), int(plain)))
                continue
            pages.append(page)
            if (action.endswith("+INIT") and number == "0") or (
                action.startswith("SPLIT") and number == "1"
            ):
                new.add(page)
    tidied = tuple(page for page, at in pruned if page not in pages[at : at + _INTERLEAVED])
    image_bytes = round(image_bytes * _WITH_PAGE_HEADERS)
    return Changes(pages, frozenset(new), images, image_bytes, tidied, tuple(clearings))
