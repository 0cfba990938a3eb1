"""What all logs of servers share: their entries, and the things that a session does."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from bufferlab.base.sizes import MIB
from bufferlab.inputs.dump import opened

ENTRY_MAX = 16 * MIB
_LINES_LOOKED_AT = 200
_CUT_SHORT = "?\n"  # Replaces an unfinished last entry. Every reader finds it unknown.
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d):(\d\d):(\d\d)(\.\d+)?")


class Logged(NamedTuple):
    """One thing that a session did."""

    session: str
    """The server's name for it, which a later one may get again."""
    event: Literal["start", "sent", "done", "finished", "error", "unusable", "unknown", "end"]
    """A statement that was only `sent` may be followed by its `error`, or by `finished`. A line
    that the reader cannot account for is `unknown`."""
    text: str = ""
    """The statement as it was sent, or why it is `unusable`."""
    database: str = ""
    """Empty if the log does not say."""
    role: str = ""
    """The same."""
    bound: str = ""
    """Its bound values, as `bound.py` spells them after a statement."""
    line: int = 0
    """Of the log, on which the entry begins."""
    time: float = 0
    """When the entry was written, in seconds. 0 if the log does not say."""
    tick: float = 1
    """How much later that may have been, since a log cuts its times off."""
    took: float | None = None
    """The statement's seconds, if the log says."""
    transaction: str = ""
    """The server's name for the one that the statement was in, if the log says."""
    rows: int | None = None
    """How many it changed, if the log says."""


def time_in(text: str) -> tuple[float, float]:
    """Gives the last time in a line's prefix, which is the server's own, with its tick."""
    *_, (day, hours, minutes, seconds, part) = [("",) * 5, *_TIME.findall(text)]
    if not (start := _start_of(day)):
        return 0, 1
    whole = start + 3600 * int(hours) + 60 * int(minutes) + int(seconds)
    return (whole + float(part), 10.0 ** (1 - len(part))) if part else (whole, 1)


@lru_cache(16)
def _start_of(day: str) -> int:
    try:
        return (date.fromisoformat(day) - date(1970, 1, 1)).days * 86_400
    except ValueError:
        return 0


@dataclass(frozen=True)
class LogFormat:
    name: str
    """As the server's manual calls it."""
    sign: re.Pattern[str]
    """Matches a line that only such a log has."""
    read: Callable[[Iterable[str]], Iterator[Logged]]
    """Takes its lines. Raises ValueError, with a fix and no text of the log, if they cannot be
    replayed."""


def format_of(path: Path, known: Iterable[LogFormat]) -> LogFormat | None:
    with opened(path) as (lines, _):
        head = [line[:4096] for line in as_text(islice(lines, _LINES_LOOKED_AT))]
    return next((each for each in known if any(map(each.sign.match, head))), None)


def as_text(lines: Iterable[bytes]) -> Iterator[str]:
    """A statement may hold any bytes, and goes to the server as it came."""
    for line in lines:
        ending = line[:-2] + b"\n" if line.endswith(b"\r\n") else line
        yield ending.decode(errors="surrogateescape")


def entries(lines: Iterable[str], begins_one: Callable[[str], object]) -> Iterator[tuple[int, str]]:
    """Joins each line that begins an entry with those that follow it, and gives its number too.

    An entry of over 16 MB is cut.
    """
    held, size, is_a_start, number, first = list[str](), 0, True, 0, 0
    for line in lines:
        number += is_a_start
        if is_a_start and begins_one(line):
            if held:
                yield first, "".join(held)
            held, size, first = [line], len(line), number
        elif not held:  # The end of an entry that is not here.
            held, size, first = [line], len(line), number
        elif size <= ENTRY_MAX:
            held.append(line)
            size += len(line)
        is_a_start = line.endswith("\n")
    if held:  # With no end of line, the server was still writing it.
        yield first, "".join(held) if is_a_start else _CUT_SHORT
