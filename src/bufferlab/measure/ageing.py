"""Runs a workload on filled caches, until they hold what they would in a long run.

A fill knows which ranges of a table are hot, but not which of their pages. Hot rows that lie
scattered come in only as they are used, and misses keep falling until they have.

Newly loaded data also cost more work at first, as their indexes' full pages split.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from bufferlab.engines.database import Database
from bufferlab.engines.replay import Window
from bufferlab.measure.stream import Stream
from bufferlab.model.settings import Settings

_LEAST_STEP, _HURRIED_STEP, MOST_AT_ONCE = 460, 1000, 5000
# For each transaction that takes as long as a miss.
_MANY_MISSES, _FEW_MISSES, _NEXT_TO_NO_MISSES = 0.3, 0.05, 0.01
_LEAST_FALL = 0.05
# The lab's own hot rows are not scattered, so only a gross fall is looked for there.
_SMALL_FALL, _GROSS_FALL = 0.125, 0.75
MOST_FOR_A_PAGE = 4  # Transactions, for each page of the cache.
_MOST_FOR_BRIEF_ONES = 4  # Times as many. Each costs the host little.
_MOST_FOR_EASING = 50_000


class Step(NamedTuple):
    transactions: int
    """How many it ran."""
    misses: float
    """Pages that came into the database's cache, from its files or from swap."""
    disk_reads: int
    """Requests to the data disks."""
    requests: int = 0
    """For pages, of the database's cache."""
    length: float = 1
    """A transaction's time with no miss, as a share of a random read's. At most 1."""


def age_caches(stream: Stream, sample: Window | None) -> None:
    """Ages the caches. The sample that filled them shows how much work a transaction was then."""
    database, steps = stream.database, list[Step]()
    settings, engine, pages = database.settings, database.engine, pages_in_memory(database)
    wanted = misses_to_show_a_fall(pages, _GROSS_FALL if stream.can_hurry else _SMALL_FALL)
    changes_the_data = sample and stream.left is None and not stream.can_hurry
    first = [_step_of(database, sample.transactions, sample.counts)] if sample else []
    while stream.left_for_ageing != 0 and (
        not is_aged(steps, pages, wanted) or (changes_the_data and is_easing([*first, *steps]))
    ):
        done = sum(step.transactions for step in steps)
        count = next_step(stream, done)
        count = min(count, stream.left_for_ageing or count)
        counts = stream.age(count).counts
        length = 1 if stream.can_hurry else _length_of(settings, count, counts)
        steps.append(_step_of(database, count, counts)._replace(length=length))
        # Where it is cheap, ageing goes on until the cache evicts changed pages at its steady rate.
        if stream.can_hurry and counts["db_physical_reads"] > _FEW_MISSES * count:
            wanted = engine.turnover * pages


def pages_in_memory(database: Database) -> int:
    settings = database.settings
    return min(settings.total_cache, settings.memory) // database.engine.page_size(settings)


def next_step(stream: Stream, done: int) -> int:
    """Gives how many transactions to run at once, after so many."""
    if stream.can_hurry:
        return min(_HURRIED_STEP, pages_in_memory(stream.database) // 8)
    return min(max(_LEAST_STEP, done // 2), MOST_AT_ONCE)


def is_aged(steps: Sequence[Step], pages: int, wanted_misses: float) -> bool:
    if not steps:
        return False
    done, rate = sum(step.transactions for step in steps), steps[-1].misses / steps[-1].transactions
    length = steps[-1].length
    most = MOST_FOR_A_PAGE * pages * min(1 / length, _MOST_FOR_BRIEF_ONES)
    if rate < _NEXT_TO_NO_MISSES * length or done >= most:
        return True
    misses = sum(step.misses for step in steps)
    if is_falling(steps, min(1, misses / pages)):
        return False
    is_costly_to_tell = done >= pages // 2 and rate < _MANY_MISSES * length
    return rate < _FEW_MISSES * length or misses >= wanted_misses or is_costly_to_tell


def is_falling(steps: Sequence[Step], turned_over: float) -> bool:
    """Gives a fall the benefit of the doubt: to go on costs time, but to stop costs the result.

    Only that share of the cache has been replaced, so only that share of a fall can have come.
    """
    counts = attrgetter("misses"), attrgetter("disk_reads")
    return any(_falls(steps, count, _LEAST_FALL * turned_over, errors=1) for count in counts)


def is_easing(steps: Sequence[Step]) -> bool:
    """Says whether a transaction still asks for fewer and fewer pages."""
    is_early = sum(step.transactions for step in steps) < _MOST_FOR_EASING
    return is_early and _falls(steps, attrgetter("requests"), _LEAST_FALL, errors=2)


def _falls(
    steps: Sequence[Step], count: Callable[[Step], float], share: float, errors: int
) -> bool:
    """Says whether the later half of the steps counted less than the quarter before it.

    The fall must exceed that share, and so many standard errors.
    """
    done, so_far = sum(step.transactions for step in steps), 0
    earlier, later = list[Step](), list[Step]()
    for step in steps:
        so_far += step.transactions
        if so_far - step.transactions / 2 > done / 2:
            later.append(step)
        elif so_far > done / 4:
            earlier.append(step)
    if not (earlier and later):
        return False
    before, after = (Step(*map(sum, zip(*part, strict=True))) for part in (earlier, later))
    was, now = count(before), count(after)
    fall = was / before.transactions - now / after.transactions
    error = math.sqrt(was / before.transactions**2 + now / after.transactions**2)
    least = max(share * was / before.transactions, _NEXT_TO_NO_MISSES * steps[-1].length)
    return fall > max(errors * error, least)


def misses_to_show_a_fall(pages: int, share: float = _SMALL_FALL) -> float:
    """Gives how many misses it takes to notice that they will fall by that share.

    After m misses, m / pages of the whole fall has come. `_falls` sees 3/8 of that, with an error
    of √(6/m).
    """
    return float(min(pages, (math.sqrt(6) * 8 / 3 * pages / share) ** (2 / 3)))


def _step_of(database: Database, transactions: int, counts: Mapping[str, int]) -> Step:
    swapped = (counts["swap_in_pages"] + counts.get("zswap_loads", 0)) * 4096
    misses = counts["db_physical_reads"] + swapped / database.engine.page_size(database.settings)
    return Step(transactions, misses, counts["data_reads"], counts["db_logical_reads"])


def _length_of(settings: Settings, transactions: int, counts: Mapping[str, int]) -> float:
    """Sets a transaction's time against a miss's. One miss in 100 can halve a look-up's speed."""
    if not (settings.cpu_speed and (drive := settings.drive_model)):
        return 1
    microseconds = counts["instructions"] / settings.mips + counts["log_busy_us"]
    return min(1, microseconds / transactions / (1000 * drive.random_read_ms))
