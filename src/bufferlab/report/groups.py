"""Repetitions that may be pooled, and the measures that the report takes of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from bufferlab.measure.shares import LAYERS
from bufferlab.measure.workloads import workload_of
from bufferlab.model.experiment import Cell
from bufferlab.model.metrics import LATE_AT_MOST, METRICS, metric_named
from bufferlab.results.store import Record, Results
from bufferlab.results.table import Row
from bufferlab.stats.intervals import Estimate, estimate

ANY_HOST = "any host"


@dataclass(frozen=True)
class Measure:
    label: str
    """With its unit."""
    of: Callable[[Row], float | None]
    decimals: int = 1
    most: float | None = None
    better: str = ""

    def show(self, found: Estimate | None, *, interval: bool = True) -> str:
        if found is None:
            return "none"
        mean = f"{found.mean:,.{self.decimals}f}"
        if found.half_width is None or not interval:
            return mean
        return f"{mean} ± {found.half_width:,.{self.decimals}f}"


# A unit's scale for people, its name then, and its decimals.
_READABLE = {
    "ratio": (100, "%", 2), "count": (1, "", 0), "bytes": (1e-3, "kB", 1), "kB": (1, "kB", 0),
    "s": (1, "s", 2), "times": (1, "", 2), "a second": (1, "", 1),
}  # fmt: skip
_EACH = {"transactions": ("a transaction", 2), "queries": ("a query", 4)}


def exact_measure(name: str, scale: float = 1) -> Measure:
    """A column of cells.csv, or one over another, in the file's own units."""
    top, _, bottom = name.partition("/")

    def of(row: Row) -> float | None:
        above, below = row.get(top), row.get(bottom) if bottom else 1
        return None if above is None or not below else above * scale / below

    return Measure(name, of)


def readable_measure(name: str) -> Measure:
    """The same, labelled and scaled as its metric's declaration says."""
    top, _, bottom = name.partition("/")
    if not (metric := metric_named(top)) or (bottom and bottom not in _EACH):
        return replace(exact_measure(name), decimals=3)
    scale, unit, decimals = _READABLE.get(metric.unit, (1, metric.unit, 1))
    each, decimals = _EACH.get(bottom, ("", decimals))
    label = " ".join(filter(None, [metric.label, each, unit and f"({unit})"]))
    most = 100 if unit == "%" and not bottom else None
    return Measure(label, exact_measure(name, scale).of, decimals, most, metric.better)


TPS = readable_measure("tps")
SECONDS = readable_measure("seconds")
LATENCY_P95 = readable_measure("latency_p95_ms")
DB_HITS = readable_measure("db_hit_ratio")
PAGE_HITS = readable_measure("page_hit_ratio")
DATA_READS = readable_measure("data_reads/transactions")
DATA_WRITES = readable_measure("data_writes/transactions")
SWAP_READS = readable_measure("swap_reads/transactions")
SHARES = {layer: readable_measure(f"share_{layer}") for layer in LAYERS}


@dataclass
class Group:
    """One cell on one kind of host. On the virtual clock, all hosts are of one kind."""

    cell: Cell
    host_kind: str
    name: str
    records: list[Record] = field(default_factory=list)

    def values(self, measure: Measure) -> list[float]:
        asked = self.cell.settings.numbers()
        found = (measure.of(asked | record["results"]) for record in self.records)
        return [value for value in found if value is not None]

    def estimate(self, measure: Measure) -> Estimate | None:
        return estimate(self.values(measure))

    def mean(self, measure: Measure) -> float:
        found = self.estimate(measure)
        return found.mean if found else 0.0

    def show(self, measure: Measure) -> str:
        return measure.show(self.estimate(measure))

    @property
    def has_transactions(self) -> bool:
        return workload_of(self.cell.settings).speed == "tps"

    @property
    def late(self) -> int:
        """How many repetitions the host showed through in."""
        return sum(share > LATE_AT_MOST for share in self.values(exact_measure("late_ratio")))

    @property
    def steady(self) -> str:
        if not self.has_transactions or not self.cell.settings.warmup_seconds:
            return "not checked"
        count = sum(bool(record["results"].get("steady")) for record in self.records)
        return f"{count} of {len(self.records)}"


def printed_measures(groups: Sequence[Group]) -> list[Measure]:
    """The figures that the cells' own commands printed."""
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
    for repetition in done:
        cell, kind, record = repetition.cell, kinds[repetition.key], results.records[repetition.key]
        name = f"{cell.name} on {kind}" if are_unlike and kind != ANY_HOST else cell.name
        groups.setdefault((kind, cell.number), Group(cell, kind, name)).records.append(record)
    return [groups[key] for key in sorted(groups)]
