"""Which statements take a cell's time, and which differ between two cells."""

import csv
import math
import statistics
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from scipy.special import ndtr

from bufferlab.base.rates import format_ms
from bufferlab.report.groups import Group
from bufferlab.results.store import Results
from bufferlab.stats.comparisons import Samples, significant
from bufferlab.stats.intervals import TIMING_NOISE

SHOWN = 5
HEADINGS = "statement", "share of the time", "calls", "mean", "99th percentile"
_LEAST_CHANGE, _MUCH_WORSE, _WIDTH = 0.03, 1.5, 120
_CALLS_TO_TELL = 30


class _Row(NamedTuple):
    """Of one repetition's statements.csv."""

    calls: float
    """Failed ones included."""
    seconds: float
    """Of them all."""
    p99_ms: float
    """Of one."""
    error_ms: float
    """The standard error of their mean."""
    plan: str
    """Only the costliest statements have one."""

    @property
    def mean_ms(self) -> float:
        return 1000 * self.seconds / self.calls


def _rows_of(results: Results, group: Group) -> dict[str, list[_Row]]:
    found: dict[str, list[_Row]] = {}
    for path in filter(Path.exists, (results.statements_path(x["key"]) for x in group.records)):
        with suppress(LookupError, ValueError, TypeError, csv.Error):  # Someone has edited it.
            for row in csv.DictReader(path.read_text(errors="replace").splitlines()):
                calls, seconds, p99, error = (float(row[name]) for name in _Row._fields[:-1])
                parsed = _Row(calls, seconds, p99, error, row["plan"])
                found.setdefault(row["statement"], []).append(parsed)
    return found


def shortened(statement: str) -> str:
    """Keeps its end too, since an ORM's statements differ after their long lists of columns."""
    half = _WIDTH // 2
    return statement if len(statement) <= _WIDTH else f"{statement[:half]}...{statement[-half:]}"


def costliest(results: Results, group: Group) -> list[list[str]]:
    """Gives the statements that took the most time, as rows for HEADINGS with the plan added."""
    rows = _rows_of(results, group)
    seconds = {name: sum(row.seconds for row in each) for name, each in rows.items()}
    return [
        [
            shortened(name),
            f"{seconds[name] / sum(seconds.values()):.0%}",
            f"{sum(row.calls for row in rows[name]) / len(group.records):,.0f}",
            format_ms(_mean_ms(rows[name])),
            format_ms(statistics.fmean(row.p99_ms for row in rows[name])),
            rows[name][0].plan,
        ]
        for name in sorted(seconds, key=lambda name: -seconds[name])[:SHOWN]
        if seconds[name]
    ]


def _mean_ms(rows: Sequence[_Row]) -> float:
    return statistics.fmean(row.mean_ms for row in rows)


@dataclass(frozen=True)
class StatementChange:
    statement: str
    """Without its values."""
    before_ms: float
    """Its mean."""
    after_ms: float
    """The same."""
    is_hidden_by_the_total: bool
    """It got much worse, although all statements together got better."""
    plan_before: str
    """Empty if none was taken."""
    plan_after: str
    """The same."""

    def in_words(self) -> str:
        way = "slower" if self.after_ms > self.before_ms else "faster"
        way = "much slower, although the total improved" if self.is_hidden_by_the_total else way
        words = f"from {format_ms(self.before_ms)} to {format_ms(self.after_ms)}."
        if self.plan_before and self.plan_after and self.plan_before != self.plan_after:
            words += f" Its plan went from {self.plan_before} to {self.plan_after}."
        return f'"{shortened(self.statement)}" got {way}: {words}'


def changed(before: Results, first: Group, after: Results, second: Group) -> list[StatementChange]:
    """Gives a few of the slower and of the faster, by the time that each adds or saves."""
    then, now = _rows_of(before, first), _rows_of(after, second)
    means = {x: (_mean_ms(then[x]), _mean_ms(now[x])) for x in then if x in now}
    added = {x: (new - old) * then[x][0].calls for x, (old, new) in means.items()}
    differing = significant({name: _p_value(then[name], now[name]) for name in means})
    shown = [
        StatementChange(
            name,
            old,
            new,
            new > _MUCH_WORSE * old and sum(added.values()) < 0,
            then[name][0].plan,
            now[name][0].plan,
        )
        for name, (old, new) in means.items()
        if name in differing and abs(new - old) > _LEAST_CHANGE * old
    ]
    shown.sort(key=lambda each: (not each.is_hidden_by_the_total, -abs(added[each.statement])))
    return slower_then_faster(shown, SHOWN)


def slower_then_faster(changes: Sequence[StatementChange], most: int) -> list[StatementChange]:
    """Gives the first `most` that got slower, and then the first `most` that got faster."""
    slower = [each for each in changes if each.after_ms > each.before_ms]
    return slower[:most] + [each for each in changes if each not in slower][:most]


def _p_value(then: Sequence[_Row], now: Sequence[_Row]) -> float:
    """Tests whether a statement's mean time changed, across repetitions.

    With one repetition, its calls are the samples. They are not independent, so their standard
    error is doubled.
    """
    old, new = ([row.mean_ms for row in rows] for rows in (then, now))
    if test := Samples(old, new, noise=TIMING_NOISE, step=0).difference():
        return test.p_value
    if min(then[0].calls, now[0].calls) < _CALLS_TO_TELL:
        return 1
    error = 2 * math.hypot(then[0].error_ms, now[0].error_ms)
    return 2 * float(ndtr(-abs(now[0].mean_ms - then[0].mean_ms) / max(error, 1e-6)))
