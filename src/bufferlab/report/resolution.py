"""How far one more event would move a figure: the least that its repetitions are taken to vary."""

from collections.abc import Sequence

from bufferlab.measure.shares import LAYERS
from bufferlab.model.metrics import METRICS
from bufferlab.model.record import Figures, number, number_if_any
from bufferlab.model.settings import Settings
from bufferlab.stats.intervals import grain

_DISKS = ("data", "swap", "log", "engine")
# For each share, the columns that count the events that it is a share of.
_SHARE_OF = {
    **dict.fromkeys(("db_hit_ratio", *(f"share_{x}" for x in LAYERS)), ("db_logical_reads",)),
    "page_hit_ratio": ("page_hits", "page_misses"),
    "getblk_hit_ratio": ("getblk_hits", "getblk_misses"),
    "cpu_busy_ratio": ("cpu_busy_ticks", "cpu_idle_ticks"),
    "late_ratio": ("modelled_requests",),
}
# For each sum, the columns that count the events that it adds up.
_SUM_OF = {
    **{f"{d}_{way}_bytes": (f"{d}_{way}s",) for d in _DISKS for way in ("read", "write")},
    **{f"{disk}_busy_us": (f"{disk}_reads", f"{disk}_writes") for disk in _DISKS},
}
_BY_UNIT = {"count": 1, "kB": 4, "bytes": 4096}
_MOST_OF_A_FLAG = 0.5  # No yes-or-no has a larger standard deviation.
_CHOSEN = {"transactions", *Settings().numbers()}  # The experiment fixes these.


def step_of(column: str, per: str, rows: Sequence[Figures]) -> float:
    """Gives the step of a column in these rows, or of its quotient by the column `per`."""
    rows = [row for row in rows if row.get(column) is not None and (not per or row.get(per))]
    if not rows or column in _CHOSEN:
        return 0
    return _step(column, rows) / (min(abs(number(row, per)) for row in rows) if per else 1)


def _step(column: str, rows: Sequence[Figures]) -> float:
    counters = _SHARE_OF.get(column) or _SUM_OF.get(column, ())
    events = sum(number_if_any(row, name) or 0 for row in rows for name in counters)
    if column in _SHARE_OF:
        return len(rows) / events if events else 0
    if events:
        return sum(number(row, column) for row in rows) / events
    metric = METRICS.get(column)
    if metric and metric.is_timing:
        return 0
    if metric and metric.unit in _BY_UNIT:
        return _BY_UNIT[metric.unit]
    if metric and all(row[column] in (0, 1) for row in rows):
        return _MOST_OF_A_FLAG
    return grain([number(row, column) for row in rows])
