"""Finds a dump's date: the one that it states, or else where its timestamps end."""

import re
import statistics
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import accumulate, groupby, pairwise
from operator import itemgetter

from bufferlab.model.dates import read_date

_STAMP = re.compile(
    rb"20[0-3]\d-[01]\d-[0-3]\d(?:[ T][0-2]\d:\d\d(?::\d\d(?:\.\d+)?)?(?:[+-]\d\d(?::\d\d)?)?)?"
)
_STATED = re.compile(
    rb"(?:\n-- Dump completed on|\n-- Started on|\n; Archive created at) ([-\d]+) +([:\d]+)"
)
_DAY = len("2026-03-10")
_SORTED_AT_ONCE = 100_000


@dataclass
class DateFinder:
    """Is shown a dump's text, part by part."""

    _stated: str = ""
    _unsorted: list[bytes] = field(default_factory=list)
    _counts: Counter[tuple[bytes, bool]] = field(default_factory=Counter)
    """By the day, and by whether a time of day came with it."""
    _latest: dict[bytes, bytes] = field(default_factory=dict)

    def see(self, text: bytes) -> None:
        if self._stated:
            return
        if stated := _STATED.search(b"\n" + text):
            with suppress(ValueError):
                self._stated = read_date((stated[1] + b" " + stated[2].zfill(8)).decode())
        self._unsorted += _STAMP.findall(text)
        if len(self._unsorted) > _SORTED_AT_ONCE:
            self._count()

    def found(self) -> tuple[str, str]:
        """Gives the date and where it comes from, or two empty texts."""
        if self._stated:
            return self._stated, "which the dump states"
        self._count()
        timed = sum(count for (_, has_time), count in self._counts.items() if has_time)
        # Bare dates are often birthdays and due dates, so they decide only where times are rare.
        wants_time = timed >= self._counts.total() / 10
        days, latest = Counter[date](), {}
        for (day, has_time), count in self._counts.items():
            with suppress(ValueError):
                if count and (has_time or not wants_time):
                    moment = read_date(self._latest[day].decode())
                    days[key := date.fromisoformat(day.decode())] += count
                    latest[key] = moment
        return (latest[last_day(days)], "where the dump's timestamps end") if days else ("", "")

    def _count(self) -> None:
        for day, group in groupby(sorted(self._unsorted), itemgetter(slice(_DAY))):
            stamps = list(group)
            bare = stamps.count(day)
            self._counts.update({(day, False): bare, (day, True): len(stamps) - bare})
            self._latest[day] = max(self._latest.get(day, b""), stamps[-1])
        self._unsorted.clear()


def last_day(counts: Mapping[date, int]) -> date:
    """Gives the day on which the data end.

    From the day by which nine tenths have come, goes on until the data thin out or break off.
    """
    days, largest = sorted(counts), sorted(counts.values(), reverse=True)
    # A few days may stand for "never", in any number of rows.
    most = largest[4] if len(days) > 10 else largest[0]
    passed = list(accumulate(min(counts[day], most) for day in days))
    start = next(index for index, count in enumerate(passed) if count >= 0.9 * passed[-1])
    recent = days[: start + 1][-30:]
    usual = statistics.median(counts[day] for day in recent)
    pause = 2 * max([timedelta(7), *(later - earlier for earlier, later in pairwise(recent))])
    end = days[start]
    for day in days[start + 1 :]:
        if day - end <= pause and counts[day] >= usual / 10:
            end = day
    return end
