"""The files of one log, read as one: in the order of their times, with their lines numbered on."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from bufferlab.inputs.dump import opened
from bufferlab.replay.landmarks import DUMP_SIGN
from bufferlab.replay.server_log import LogFormat, as_text

_EVENTS_LOOKED_AT, _LINES_AT_ONCE = 1000, 100
_HINTS = b"synchronize_seqscans", b"/*!40100 WITH", b"/*!32311 LOCAL"


@dataclass
class LogFiles:
    paths: Sequence[Path]
    """The oldest first."""
    starts: list[int] = field(default_factory=list)
    """How many lines come before each file that has been reached."""
    share_read: float = 0
    """Of all their bytes."""

    @classmethod
    def in_order(cls, paths: Sequence[Path], kind: LogFormat) -> "LogFiles":
        def first_time(path: Path) -> float:
            with opened(path) as (lines, _), suppress(ValueError):
                events = islice(kind.read(as_text(lines)), _EVENTS_LOOKED_AT)
                return next((each.time for each in events if each.time), 0)
            return 0

        return cls(sorted(paths, key=first_time) if paths[1:] else paths)

    def lines(self) -> Iterator[bytes]:
        sizes, count = [path.stat().st_size for path in self.paths], 0
        self.starts = []
        for number, path in enumerate(self.paths):
            self.starts.append(count)
            with opened(path) as (lines, stored):
                while block := list(islice(lines, _LINES_AT_ONCE)):
                    done = sum(sizes[:number]) + os.lseek(stored.fileno(), 0, os.SEEK_CUR)
                    self.share_read = done / max(1, sum(sizes))
                    count += sum(line.endswith(b"\n") for line in block)
                    yield from block

    def line_of_a_dump(self) -> int:
        """Gives about the line on which a dump's own statements first show, or 0."""
        count = 0
        for path in self.paths:
            with opened(path) as (lines, _):
                while block := b"".join(islice(lines, _LINES_AT_ONCE)):
                    count += block.count(b"\n")
                    is_likely = any(hint in block for hint in _HINTS)
                    if is_likely and DUMP_SIGN.search(block.decode("latin-1")):
                        return count
        return 0

    def place_of(self, line: int) -> tuple[Path, int]:
        """Gives the file that has a line of the whole, and its number there."""
        number = max(0, sum(start < line for start in self.starts) - 1)
        return self.paths[number], line - self.starts[number]
