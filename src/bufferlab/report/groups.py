"""Repetitions that may be pooled, and the measures that the report takes of them."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from bufferlab.base.rates import rate_decimals
from bufferlab.measure.shares import LAYERS
from bufferlab.model.experiment import Cell
from bufferlab.model.metrics import LATE_AT_MOST, METRICS, metric_named
from bufferlab.model.record import Drift, Figures, Record, number_if_any
from bufferlab.report.resolution import step_of
from bufferlab.results.migration import ESTIMATED, steadiness
from bufferlab.results.ranking import Measured, holds, ranking_column, throughput_column
from bufferlab.results.store import Results
from bufferlab.stats.comparisons import Samples
from bufferlab.stats.intervals import LEVEL, TIMING_NOISE, Estimate, Interval, estimate, shared_by
from bufferlab.stats.stopping import inflation

ANY_HOST = "any host"
_NAMES_AT_MOST = 8
_MANY_EVENTS = 32  # Two Poisson counts with this mean are equal once in twenty times.


@dataclass(frozen=True)
class Measure:
    label: str
    """With its unit."""
    of: Callable[[Figures], float | None]
    """Takes it from a row, or gives None."""
    decimals: int = 1
    """How many to show."""
    least: float = -math.inf
    """Where its intervals must end."""
    most: float = math.inf
    """The same, above."""
    better: str = ""
    """`more`, `less` or empty."""
    noise: float = 0
    """The least share by which it is taken to vary."""
    is_timing: bool = False
    """A small time or rate is shown with more decimals."""
    step: Callable[[Sequence[Figures]], float] = lambda _: 0
    """What one more event would add to it, in these rows."""
    name: str = ""
    """As a claim or `--measure` spells it."""

    def decimals_for(self, value: float) -> int:
        return max(self.decimals, rate_decimals(value) if self.is_timing else 0)

    def interval(self, found: Estimate) -> Interval:
        return Interval.around(found.mean, found.half_width or 0).clipped(self.least, self.most)

    def show(self, found: Estimate | None, *, interval: bool = True) -> str:
        if found is None:
            return "none"
        ends, decimals = self.interval(found), self.decimals_for(found.mean)
        if self.is_timing and interval and found.half_width and found.mean < 1:
            decimals = min(decimals + 2, max(decimals, rate_decimals(found.half_width) - 1))
        mean, low, high = (f"{end:,.{decimals}f}" for end in ends)
        if found.half_width is None or not interval:
            return mean
        if ends != Interval.around(found.mean, found.half_width):
            return f"{mean} ({low} to {high})"
        return f"{mean} ± {found.half_width:,.{decimals}f}"


# A unit's scale for people, its name then, and its decimals.
_READABLE = {
    "ratio": (100, "%", 2), "count": (1, "", 0), "bytes": (1e-3, "kB", 1), "kB": (1, "kB", 0),
    "s": (1, "s", 2), "times": (1, "", 2), "a second": (1, "", 1),
}  # fmt: skip
_EACH = {"transactions": ("a transaction", 2), "queries": ("a query", 4)}


def exact_measure(name: str, scale: float = 1) -> Measure:
    """Gives a column of cells.csv, or one over another, in the file's own units."""
    top, _, bottom = name.partition("/")

    def of(row: Figures) -> float | None:
        above, below = number_if_any(row, top), number_if_any(row, bottom) if bottom else 1
        return None if above is None or not below else above * scale / below

    metrics = [metric for metric in map(metric_named, (top, bottom)) if metric]
    return Measure(
        name,
        of,
        least=-math.inf if any(metric.may_be_negative for metric in metrics) else 0,
        most=scale if not bottom and metrics and metrics[0].unit == "ratio" else math.inf,
        noise=TIMING_NOISE if any(metric.is_timing for metric in metrics) else 0,
        step=lambda rows: scale * step_of(top, bottom, rows),
        name=name,
    )


def readable_measure(name: str) -> Measure:
    """Gives such a measure, labelled and scaled as its metric's declaration says."""
    top, _, bottom = name.partition("/")
    if not (metric := metric_named(top)) or (bottom and bottom not in _EACH):
        return replace(exact_measure(name), decimals=3)
    scale, unit, decimals = _READABLE.get(metric.unit, (1, metric.unit, 1))
    each, decimals = _EACH.get(bottom, ("", decimals))
    label = " ".join(filter(None, [metric.label, each, unit and f"({unit})"]))
    scaled = exact_measure(name, scale)
    is_timing = metric.is_timing and not bottom
    return replace(
        scaled, label=label, decimals=decimals, better=metric.better, is_timing=is_timing
    )


TPS = readable_measure("tps")
SUSTAINED_TPS = readable_measure("sustained_tps")
SECONDS = readable_measure("seconds")
LATENCY_P95 = readable_measure("latency_p95_ms")
LATENCY_P99 = readable_measure("latency_p99_ms")
CAPACITY = readable_measure("capacity_tps")
DB_HITS = readable_measure("db_hit_ratio")
PAGE_HITS = readable_measure("page_hit_ratio")
DATA_READS = readable_measure("data_reads/transactions")
SWAP_READS = readable_measure("swap_reads/transactions")
SHARES = {layer: readable_measure(f"share_{layer}") for layer in LAYERS}


@dataclass
class Group:
    """One cell on one kind of host. On the virtual clock, all hosts are of one kind."""

    cell: Cell
    """What was run."""
    host_kind: str
    """The kind of host that it ran on."""
    name: str
    """The cell's, with that kind if the run has several."""
    records: list[Record] = field(default_factory=list)
    """Its repetitions."""
    inflation: float = 1
    """What its error rates are divided by, since a precision chose when it stopped."""
    estimates: str = ""
    """Says which of its figures are estimates. Empty if all were measured."""
    is_in_batches: bool = False
    """If it has one repetition, the intervals of its speeds come from the parts of that window."""

    @property
    def rows(self) -> list[Figures]:
        asked = self.cell.settings.numbers()
        return [asked | record["results"] for record in self.records]

    def values(self, measure: Measure) -> list[float]:
        return [x for x in map(measure.of, self._samples(measure)) if x is not None]

    def _samples(self, measure: Measure) -> list[Figures]:
        """Gives its rows or its batches. Those are scaled to the whole window's figure.

        A percentile of the whole is not the mean of its parts', nor is a rate.
        """
        if not (self.is_in_batches and len(rows := self.rows) == 1):
            return self.rows
        (row,), name = rows, measure.name
        column = name.removeprefix("sustained_")
        parts = [x[column] for x in self.records[0].get("batches", ()) if column in x]
        if not (any(parts) and (whole := number_if_any(row, name))):
            return rows
        scale, stream = whole / statistics.fmean(parts), row["workload_sha256"]
        return [
            row | {name: part * scale, "workload_sha256": f"{stream} {place}"}
            for place, part in enumerate(parts)
        ]

    def estimate(self, measure: Measure, level: float = LEVEL) -> Estimate | None:
        step = 0 if self.is_fixed(measure) else measure.step(self.rows)
        return estimate(self.values(measure), shared_by(self.inflation, level), measure.noise, step)

    def is_fixed(self, measure: Measure) -> bool:
        """Says whether it never varied, though it counts too many events to be equal by chance."""
        if len(values := set(self.values(measure))) != 1:
            return False
        value = values.pop()
        return min(abs(value), measure.most - value) >= _MANY_EVENTS * measure.step(self.rows)

    def against(self, baseline: "Group", measure: Measure) -> Samples:
        """Sets it against another: in pairs, where two or more repetitions ran the same stream in
        both.
        """
        theirs, ours = baseline._by_stream(measure), self._by_stream(measure)
        shared = [stream for stream in ours if stream in theirs]
        paired = len(shared) > 1
        return Samples(
            [theirs[stream] for stream in shared] if paired else baseline.values(measure),
            [ours[stream] for stream in shared] if paired else self.values(measure),
            paired,
            measure.noise,
            measure.step(baseline.rows + self.rows),
            max(baseline.inflation, self.inflation),
        )

    def _by_stream(self, measure: Measure) -> dict[str, float]:
        """Gives the values by their streams.

        Empty unless each repetition had a stream of its own: a command has none.
        """
        rows = self._samples(measure)
        found = [(str(row.get("workload_sha256", "")), measure.of(row)) for row in rows]
        known = [(stream, value) for stream, value in found if value is not None]
        return dict(known) if len(dict(known)) == len(known) else {}

    def mean(self, measure: Measure) -> float:
        found = self.values(measure)
        return statistics.fmean(found) if found else 0.0

    def show(self, measure: Measure) -> str:
        return measure.show(self.estimate(measure))

    @property
    def has_transactions(self) -> bool:
        return not self.cell.settings.command

    @property
    def holds_the_load(self) -> bool:
        """Whether it has a `rate`, and could reach that in every repetition."""
        return bool((rate := self.cell.settings.rate) and self.holds(rate))

    @property
    def falls_behind(self) -> bool:
        """Whether it has a `rate`, and could not hold it."""
        return bool(self.cell.settings.rate) and not self.holds_the_load

    def holds(self, rate: float) -> bool:
        return holds(rate, self.rows)

    def gain_over(
        self, baseline: "Group", measure: Measure, level: float = LEVEL
    ) -> Interval | None:
        """Gives how many times better it is. For a latency, that is the baseline's over its own."""
        first, second = (baseline, self) if measure.better == "less" else (self, baseline)
        return first.against(second, measure).ratio(level)

    def merit(self, measure: Measure) -> float:
        """Gives a figure that is larger for the better cell, in proportion."""
        mean = self.mean(measure)
        return 1 / max(mean, 1e-12) if measure.better == "less" else mean

    @property
    def late(self) -> int:
        """How many repetitions had too many disk requests that the host finished late."""
        return sum(share > LATE_AT_MOST for share in self.values(exact_measure("late_ratio")))

    @property
    def _steadiness(self) -> list[bool]:
        return [x for x in map(steadiness, self.records) if x is not None]

    @property
    def unsteady(self) -> int:
        return self._steadiness.count(False)

    @property
    def steady(self) -> str:
        found = self._steadiness
        return f"{sum(found)} of {len(found)}" if found else "not checked"

    @property
    def drifts(self) -> list[Drift]:
        """The figures that moved the same way in most repetitions, with their means there."""
        alike: dict[tuple[str, bool], list[Drift]] = {}
        for each in (drift for record in self.records for drift in record.get("drift", ())):
            alike.setdefault((each["figure"], each["last"] > each["first"]), []).append(each)
        return [
            Drift(
                figure=figure,
                first=statistics.fmean(x["first"] for x in found),
                last=statistics.fmean(x["last"] for x in found),
            )
            for (figure, _), found in alike.items()
            if 2 * len(found) > len(self.records)
        ]

    @property
    def is_worsening(self) -> bool:
        return any((x["last"] < x["first"]) == (x["figure"] == "tps") for x in self.drifts)


def _measured(groups: Sequence[Group]) -> Measured:
    return [(group.cell.settings, group.rows) for group in groups]


def throughput(groups: Sequence[Group]) -> Measure:
    """Gives the sustained throughput if all have one, and otherwise the window's."""
    is_sustained = throughput_column(_measured(groups)) == SUSTAINED_TPS.name
    return as_stored(SUSTAINED_TPS, groups) if is_sustained else TPS


def ranking(groups: Sequence[Group]) -> Measure:
    """Gives what tells those cells apart. All that hold one load tie in throughput."""
    are_tied = ranking_column(_measured(groups)) == LATENCY_P99.name
    return LATENCY_P99 if are_tied else throughput(groups)


def as_stored(measure: Measure, groups: Sequence[Group]) -> Measure:
    """Labels a figure as an estimate, where it is one."""
    if measure.name.startswith(ESTIMATED) and any(x.estimates for x in groups):
        return replace(measure, label=f"{measure.label} (estimated)")
    return measure


def printed_measures(groups: Sequence[Group]) -> list[Measure]:
    """Gives the figures that the cells' own commands printed."""
    columns = {name for group in groups for record in group.records for name in record["results"]}
    printed = (name for name in columns if name.startswith("out_") and name not in METRICS)
    return [readable_measure(name) for name in sorted(printed)]


def pool_of(cell: Cell, record: Record) -> str:
    return ANY_HOST if cell.settings.clock == "virtual" else str(record["host"]["kind"])


def groups_of(results: Results) -> list[Group]:
    done = [each for each in results.experiment.in_rounds() if each.key in results.records]
    kinds = {each.key: pool_of(each.cell, results.records[each.key]) for each in done}
    are_unlike = len(set(kinds.values()) - {ANY_HOST}) > 1
    groups: dict[tuple[str, int], Group] = {}
    estimates = results.estimates
    for repetition in done:
        cell, kind, record = repetition.cell, kinds[repetition.key], results.records[repetition.key]
        name = f"{cell.name} on {kind}" if are_unlike and kind != ANY_HOST else cell.name
        factor = inflation(results.experiment.least_of(cell), results.experiment.most_of(cell))
        group = groups.setdefault((kind, cell.number), Group(cell, kind, name, inflation=factor))
        group.records.append(record)
        group.estimates = estimates
        group.is_in_batches = bool(results.experiment.advice)
    return [groups[key] for key in sorted(groups)]


def names_of(groups: Sequence[Group]) -> str:
    names = [group.name for group in groups[:_NAMES_AT_MOST]]
    if len(groups) > _NAMES_AT_MOST:
        names.append(f"{len(groups) - _NAMES_AT_MOST} more")
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
