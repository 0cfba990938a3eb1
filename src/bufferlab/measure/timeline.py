"""A row for each second of a window, and what those rows add up to."""

import itertools
import math
import statistics
from collections.abc import Sequence

from bufferlab.engines.steps import Window
from bufferlab.model.record import Figures, number, number_if_any
from bufferlab.vm.observation import EACH_SECOND, Observation

HOUSEKEEPING = ("checkpoint", "vacuum")
# In seconds. A remainder this short, at the end of a window or of a poll, joins the row before.
_SLIVER = 0.1


def timeline_of(seen: Observation) -> list[Figures]:
    count = max(1, math.ceil(seen.seconds - _SLIVER))
    rows: list[Figures] = []
    for second in range(count):
        is_last = second == count - 1
        parts = seen.by_second[second : None if is_last else second + 1]
        counts = {name: sum(part[n] for part in parts) for n, name in enumerate(EACH_SECOND)}
        length = seen.seconds - second if is_last else 1.0
        unknown = dict.fromkeys(("transactions", "latency_p99_ms"))
        rows.append(
            {
                "second": second + 1,
                "length": length,
                **unknown,
                **counts,
                **dict.fromkeys(HOUSEKEEPING),
            }
        )
    if isinstance(seen, Window):
        _add_transactions(rows, seen)
    return rows


def _add_transactions(rows: list[Figures], window: Window) -> None:
    for row, (count, slowest) in zip(rows, window.tally.by_second(len(rows)), strict=True):
        row |= {"transactions": count, "latency_p99_ms": slowest}
        row |= dict.fromkeys(HOUSEKEEPING, 0) if window.looks else {}
    for second, row in enumerate(rows) if (during := window.tally.during) else ():
        row["during"] = int(during[0] < second + number(row, "length") and during[1] > second)
    for then, now in itertools.pairwise(window.looks):
        first = min(int(then.time + _SLIVER), len(rows) - 1)
        for row in rows[first : max(first + 1, math.ceil(now.time - _SLIVER))]:
            row |= {name: 1 for name in HOUSEKEEPING if getattr(now.server, name)}


def housekeeping_columns(rows: Sequence[Figures]) -> Figures:
    """Says for how long each kind of work went on, and how slow the slowest were meanwhile."""

    def slowest(name: str, goes_on: bool) -> float | None:
        found = (number_if_any(x, "latency_p99_ms") for x in rows if bool(x[name]) == goes_on)
        known = [each for each in found if each is not None]
        return statistics.fmean(known) if known else None

    columns: Figures = {}
    for name in HOUSEKEEPING if rows[0][HOUSEKEEPING[0]] is not None else ():
        columns[f"{name}_seconds"] = sum(number(row, name) for row in rows)
        columns[f"{name}_p99_ms"] = slowest(name, True)
        columns[f"no_{name}_p99_ms"] = slowest(name, False)
    return columns
