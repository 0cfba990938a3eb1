"""Chooses how long each window of a question is, so that the answer comes in about its minutes.

It goes by what guests counted, and never by the host's clock, so each host makes the same plan.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bufferlab.advice.decision import Verdict
from bufferlab.advice.draft import Draft, Values
from bufferlab.advice.objections import work_in_question
from bufferlab.measure.constants import CAPACITY_SHARE
from bufferlab.model.question import LONGER
from bufferlab.model.record import Record, number, number_if_any
from bufferlab.model.settings import Settings
from bufferlab.report.groups import Group

TRIAL_SECONDS, LONGER_SECONDS, CYCLES = 60, 600, 2
PILOT_TRANSACTIONS, LEAST_TRANSACTIONS = 500, 1000
_TRIALS_SHARE, _LONGER_SHARE = 0.35, 0.5
_WORTH_REPEATING = 1.5
# One core of the host in docs/measurements.md.
_INSTRUCTIONS_A_SECOND, _REQUESTS_A_SECOND = 3.5e8, 10_000


@dataclass(frozen=True)
class Pace:
    """What the costliest and the fastest of some repetitions did."""

    setting_up: float
    """The host's seconds for all but the window."""
    each: float
    """The host's seconds for one transaction."""
    tps: float
    """Of the window."""
    new_pages: float
    """How many pages the data grew by, for each transaction."""

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Pace":
        return cls(*map(max, zip(*map(_paced, records), strict=True)))


def _paced(record: Record) -> tuple[float, float, float, float]:
    row, boot = record["results"], record["whole_boot"]
    disks = ("data", "log", "swap")
    requests = sum(number(row, f"{disk}_{what}") for disk in disks for what in ("reads", "writes"))
    window = number(row, "instructions") / _INSTRUCTIONS_A_SECOND + requests / _REQUESTS_A_SECOND
    whole = boot["instructions"] / _INSTRUCTIONS_A_SECOND + boot["requests"] / _REQUESTS_A_SECOND
    count, added = number(row, "transactions"), number_if_any(row, "db_new_pages") or 0
    return whole - window, window / count, number(row, "tps"), max(0, added) / count


@dataclass(frozen=True)
class Budget:
    minutes: float
    """For all of the question."""
    jobs: int
    """How many guests run side by side."""
    settings: Settings
    """Of the cells."""
    in_the_log: Callable[[int], int] | None = None
    """Counts a replay's transactions. Past the number that it is given, it may estimate."""

    def length(self, seconds: float, pace: Pace, share: float, cells: int) -> Values:
        """Gives the settings for windows of so many seconds, or for the longest that it allows."""
        rate, turns = self.settings.rate, math.ceil(cells / self.jobs)
        # How many run for each of the window's: in a replay's warm-up, or to find the capacity.
        extra = 1 + 1 / CAPACITY_SHARE if rate else 2 if self.in_the_log else 1
        spare = self.minutes * 60 * share / turns - pace.setting_up
        most = max(LEAST_TRANSACTIONS, int(float(f"{spare / pace.each / extra:.2g}")))
        if self.in_the_log:
            most = min(most, math.ceil(seconds * (rate or pace.tps)))
            most = min(most, int(self.in_the_log(math.ceil(most * extra) + 1) / extra))
            if not rate or most < rate:
                return {"transactions": most}
        if rate:
            return {"seconds": max(1, int(min(seconds, most / rate)))}
        return {"seconds": int(seconds), "max_transactions": most}


def pilot_of(draft: Draft) -> Draft:
    """Gives a short run of the smallest and the largest size."""
    sizes = [cell for cell in draft.cells if cell["name"] in draft.question["sizes"]]
    fixed = draft.fixed | {"transactions": PILOT_TRANSACTIONS}
    return Draft("A short run, to plan by", fixed, [sizes[0], sizes[-1]])


def with_trials(draft: Draft, pace: Pace, budget: Budget) -> Draft:
    """Gives every cell one window of a minute, or as much of one as there is time for."""
    length = budget.length(TRIAL_SECONDS, pace, _TRIALS_SHARE, len(draft.cells))
    comment = (
        f"The windows are planned for --minutes {budget.minutes:g} and --jobs {budget.jobs}.\n"
        f"On one core, a transaction should take about {pace.each * 1000:.2g} ms, and all else "
        f"of a cell {pace.setting_up:.0f} s."
    )
    return replace(draft, fixed=draft.fixed | length, comment=comment)


def with_longer_runs(draft: Draft, verdict: Verdict, budget: Budget) -> Draft:
    """Adds the cells that decide, for two cycles or ten minutes, if that shows much more."""
    groups = _deciding(verdict)
    records = [record for group in groups for record in group.records]
    pace, cycle = Pace.of(records), max(map(_cycle_seconds, records))
    by_cycles = CYCLES * cycle < LONGER_SECONDS
    # One more cycle is allowed for, to reach the start of the first.
    seconds = math.ceil((CYCLES + 1) * cycle) if by_cycles else LONGER_SECONDS
    length = budget.length(seconds, pace, _LONGER_SHARE, len(groups))
    count = min(
        length.get("transactions") or length.get("max_transactions") or math.inf,
        length.get("seconds", math.inf) * pace.tps,
    )
    if count < _WORTH_REPEATING * max(number(x["results"], "transactions") for x in records):
        return draft
    if by_cycles and not budget.in_the_log and count >= seconds * pace.tps:
        most = length.get("max_transactions") or round(2 * count)
        length = {"checkpoint_cycles": CYCLES, "max_transactions": most}
    names = {group.cell.name for group in groups}
    again = (x | {"name": x["name"] + LONGER} | length for x in draft.cells if x["name"] in names)
    return replace(draft, cells=[*draft.cells, *again])


def _deciding(verdict: Verdict) -> list[Group]:
    """Gives today's size and the choice, and the what-ifs that only a long window can judge."""
    groups = verdict.today_and_chosen
    if verdict.gain is None or not verdict.today:  # So that a size has another to be set against.
        groups += verdict.sweep[verdict.sweep.index(verdict.chosen) + 1 :][:1]
    for what_if, baseline in verdict.pairs:
        groups += [what_if, baseline] if work_in_question(what_if, baseline) else []
    return list({group.cell.name: group for group in groups}.values())


def _cycle_seconds(record: Record) -> float:
    row, limits = record["results"], record.get("cycle_limits")
    if not (limits and row.get("db_changed_rows") and row.get("db_log_bytes")):
        return math.inf
    by_log = limits["log_bytes"] / number(row, "db_log_bytes") * number(row, "seconds")
    return min(by_log, limits["seconds"] or math.inf)
