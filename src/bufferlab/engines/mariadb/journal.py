"""InnoDB's redo log, in the format of MariaDB 10.8 and later. Its mtr0types.h describes that."""

import math
from collections.abc import Iterator
from functools import cached_property

from bufferlab.engines.database import LOG_DIR
from bufferlab.engines.journal import Changes, Cleaner, Cycle, Journal
from bufferlab.stats.footprint import Page

_FILE = f"{LOG_DIR}/ib_logfile0"
_HEADER, _BLOCK = 12288, 4096
_STATUS = "SELECT variable_value FROM information_schema.GLOBAL_STATUS WHERE variable_name = '{}'"
# A record's first byte holds a flag, its type, and its length.
_SAME_PAGE, _TYPE, _LENGTH = 0x80, 0x70, 0x0F
_INIT_PAGE, _EXTENDED, _MEMSET = 0x10, 0x20, 0x40
_UNDO_INIT, _INSERTS, _DELETES = 2, range(4, 8), range(8, 10)  # Of the extended records.
_END_AND_CHECKSUM = 5


class InnoDBJournal(Journal):
    def position(self) -> int:
        return int(self.query(_STATUS.format("INNODB_LSN_FLUSHED"))[0][0])

    @cached_property
    def _capacity(self) -> int:
        return int(self.query("SELECT @@innodb_log_file_size")[0][0]) - _HEADER

    @cached_property
    def _first_position(self) -> int:
        return int.from_bytes(self._bytes_at(0, 16)[8:])

    def read(self, start: int, end: int) -> Changes | None:
        if end - start > self._capacity * 0.9:
            return None
        offset = (start - self._first_position) % self._capacity
        log = self._bytes_at(_HEADER + offset, min(end - start, self._capacity - offset))
        if len(log) < end - start:  # The file is a ring.
            log += self._bytes_at(_HEADER, end - start - len(log))
        return changes_in(log)

    def _bytes_at(self, offset: int, length: int) -> bytes:
        first, within = divmod(offset, _BLOCK)
        count = -(-(within + length) // _BLOCK)
        job = self.guest.attempt(f"dd if={_FILE} bs={_BLOCK} skip={first} count={count}")
        self.guest.require_success(job, "reading InnoDB's log")
        return bytes(job.stdout[within : within + length])

    def cycle(self) -> Cycle:
        names = "doublewrite flush_neighbors page_size io_capacity adaptive_flushing"
        listed = ", ".join(f"@@innodb_{name}" for name in f"{names} adaptive_flushing_lwm".split())
        doublewrite, neighbours, page, pace, adapts, percent = self.query(f"SELECT {listed}")[0]
        # These limits are those of the server's log_t::set_capacity.
        stalling = (0.9 - 48 * int(page) / self._capacity) * 0.9
        latest, drive = stalling * 7 / 8, self.guest.assembly.settings.drive_model
        cleaner = Cleaner(
            earliest=min(latest, 0.9 * float(percent) / 100) if adapts == "1" else latest,
            latest=latest,
            stalling=stalling,
            pages_a_second=float(pace),
            writes_neighbours=neighbours != "0" and bool(drive and drive.rpm),
        )
        copies = 1 if doublewrite in ("0", "OFF") else 2
        return Cycle(math.inf, self._capacity, cleaner, copies)


def changes_in(log: bytes) -> Changes:
    """Finds the pages that a stretch of the log changed.

    The log must begin with a mini-transaction. One that is cut off at its end is left out.
    """
    pages: list[Page] = []
    new, undo = set[Page](), set[Page]()
    for records in _mini_transactions(log):
        if _is_purge(records):
            continue  # It follows a transaction's change, and would count as a second one.
        pages += dict.fromkeys(page for page, _, _ in records)
        new.update(page for page, kind, _ in records if kind == _INIT_PAGE)
        undo.update(page for page, _, subtype in records if subtype == _UNDO_INIT)
    return Changes(pages, frozenset(new - undo))  # Undo pages are used again and again.


_Record = tuple[Page, int, int]
"""Its page, its type, and the subtype of an extended one."""


def _is_purge(records: list[_Record]) -> bool:
    """Says whether it only removes a row, or clears a row's transaction id."""
    return bool(
        records
        and (records[0][1] == _MEMSET or records[0][2] in _DELETES)
        and not any(subtype in _INSERTS for _, _, subtype in records)
    )


def _mini_transactions(log: bytes) -> Iterator[list[_Record]]:
    at, records = 0, list[_Record]()
    while at < len(log):
        if (first := log[at]) <= 1:
            yield records
            at, records = at + _END_AND_CHECKSUM, []
            continue
        length, body = first & _LENGTH, at + 1
        if not length:
            more, body = _number(log, body)
            length = more + 15
        at += 1 + length
        if first & _SAME_PAGE and not records:
            continue  # With no page before it, the flag marks a record about a file.
        if first & _SAME_PAGE:
            page = records[-1][0]
        else:
            space, body = _number(log, body)
            number, body = _number(log, body)
            page = space, number
        is_extended = first & _TYPE == _EXTENDED and body < len(log)
        records.append((page, first & _TYPE, log[body] if is_extended else -1))


def _number(log: bytes, at: int) -> tuple[int, int]:
    """Gives a number of one to five bytes, and where it ends. Its leading ones say how many."""
    more = min(4, 8 - (~int.from_bytes(log[at : at + 1]) & 0xFF).bit_length())
    value = int.from_bytes(log[at : at + more + 1]) & ((1 << (7 + 7 * more)) - 1)
    return value + sum(1 << (7 * n) for n in range(1, more + 1)), at + more + 1
