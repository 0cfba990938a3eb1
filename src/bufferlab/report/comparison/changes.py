"""What changed between two runs, and whether it is more than noise."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bufferlab.base.errors import BadInput
from bufferlab.model.metrics import METRICS
from bufferlab.model.record import ImageUsed
from bufferlab.report import groups as g
from bufferlab.report.failures import FAILED_SHARE, fail_alike
from bufferlab.report.groups import Group, Measure
from bufferlab.results.method import in_words
from bufferlab.results.store import Results
from bufferlab.stats.comparisons import Difference, holm
from bufferlab.stats.intervals import LEVEL


@dataclass(frozen=True)
class Change:
    before: Group
    """The cell in the first run."""
    after: Group
    """The same in the second."""
    measure: Measure
    """What is compared."""
    test: Difference | None
    """None with too few repetitions."""
    adjusted_p: float
    """After Holm's correction over the whole table."""

    @property
    def is_significant(self) -> bool:
        return self.adjusted_p < 1 - LEVEL

    @property
    def direction(self) -> str:
        if not (self.test and self.is_significant and self.measure.better):
            return ""
        if not (self.measure is FAILED_SHARE or fail_alike(self.before, self.after)):
            return ""
        return "better" if (self.test.change > 0) == (self.measure.better == "more") else "worse"


def paired_groups(before: Results, after: Results) -> list[tuple[Group, Group]]:
    """Cells pair by name; two runs of one cell each pair whatever they are called."""
    first, second = g.groups_of(before), g.groups_of(after)
    if len(first) == len(second) == 1:
        return [(first[0], second[0])]
    by_name: dict[str, list[Group]] = {}
    for group in second:
        by_name.setdefault(group.cell.name, []).append(group)
    pairs = []
    for group in first:
        candidates = by_name.get(group.cell.name, [])
        alike = [other for other in candidates if other.host_kind == group.host_kind]
        pairs += [(group, other) for other in alike or candidates]
    if not (pairs or before.failures or after.failures):
        raise BadInput(
            f"{before.folder} and {after.folder} have no measured cell of the same name",
            hint="compare two runs of one experiment file",
        )
    return pairs


def _measures_for(group: Group) -> list[Measure]:
    if not group.has_transactions:
        return [
            g.SECONDS,
            *g.printed_measures([group]),
            g.PAGE_HITS,
            g.readable_measure("data_reads"),
        ]
    compared = (metric for metric in METRICS.values() if metric.compared)
    named = (f"{m.name}/transactions" if m.unit == "count" else m.name for m in compared)
    paced = [g.LATENCY_P99, g.CAPACITY] if group.cell.settings.rate else []
    return [*map(g.readable_measure, named), *paced, FAILED_SHARE]


def changes(pairs: list[tuple[Group, Group]], only: Sequence[Measure] = ()) -> list[Change]:
    cases = [
        (first, second, measure, second.against(first, measure).difference())
        for first, second in pairs
        for measure in only or _measures_for(first)
        if any(first.values(measure) + second.values(measure))
    ]
    adjusted = holm([test.p_value if test else 1.0 for *_, test in cases])
    return [Change(*case, p) for case, p in zip(cases, adjusted, strict=True)]


def cautions(before: Results, after: Results) -> Iterator[str]:
    aspects: dict[str, Callable[[Group], object]] = {
        "used different accelerators": lambda x: x.cell.settings.accelerator,
        "ran their workloads differently": lambda x: [
            getattr(x.cell.settings, name) for name in ("clients", "access", "connection")
        ],
    }
    pairs = paired_groups(before, after)
    methods = [{in_words(x["method"]) for x in run.images.values()} for run in (before, after)]
    if methods[0] != methods[1]:
        both = " against ".join(f"({'; '.join(sorted(each))})" for each in methods)
        yield f"the two runs used different methods, so timings differ for that alone: {both}"
    elif _drives_changed(before, after):
        yield "a drive's figures changed between the two runs, under the same name"
    if any(len({x.host_kind for x in pair} - {g.ANY_HOST}) > 1 for pair in pairs):
        yield "the two runs ran on unlike hosts, so timings may differ for that alone"
    for words, aspect in aspects.items():
        if any(aspect(first) != aspect(second) for first, second in pairs):
            yield f"the two runs {words}"
    if any(_ran_other_streams(*pair) for pair in pairs):
        yield "the two runs ran different workloads, or had different seeds"
    paired = {group.name for pair in pairs for group in pair}
    paired |= {failure["cell"] for run in (before, after) for failure in run.failures.values()}
    if alone := sorted({x.name for run in (before, after) for x in g.groups_of(run)} - paired):
        yield f"in one run only, and left out: {', '.join(alone)}"


def _drives_changed(*runs: Results) -> bool:
    names = {tuple(cell.settings.disk_speed for cell in run.experiment.cells) for run in runs}
    figures = {tuple(x["method"].get("drives") for x in run.images.values()) for run in runs}
    return len(names) == 1 < len(figures)


def _ran_other_streams(first: Group, second: Group) -> bool:
    """Says whether the two ran other transactions, in the repetitions that both have."""
    ours, theirs = (
        {x["key"].partition("-")[2]: x["results"].get("workload_sha256") for x in group.records}
        for group in (first, second)
    )
    return any(sha and theirs.get(number) not in (None, sha) for number, sha in ours.items())


def unlike_parts(before: Results, after: Results, pairs: list[tuple[Group, Group]]) -> list[str]:
    def hashes(run: Results, part: str) -> set[str]:
        return {image["hashes"][part] for image in run.images.values()}

    parts = [p for p in ("kernel", "system", "engine") if hashes(before, p) != hashes(after, p)]
    later = {cell.name: cell for cell in after.experiment.cells}
    cells = [(x, later[x.name]) for x in before.experiment.cells if x.name in later]
    settings = {
        name
        for first, second in cells or [(x.cell, y.cell) for x, y in pairs]
        for name, value in first.settings
        if value != getattr(second.settings, name)
    }
    return unlike_methods(before, after) + [f"the {part}" for part in parts] + sorted(settings)


def unlike_methods(before: Results, after: Results) -> list[str]:
    """Names the parts of the lab itself that differ. With any, digits differ for that alone."""
    aspects: dict[str, Callable[[ImageUsed], object]] = {
        "the lab's measuring code": lambda image: image["method"]["code"],
        "the emulator": lambda x: (x["method"]["qemu"], x["hashes"].get("emulator_source")),
    }
    return [
        name
        for name, of in aspects.items()
        if set(map(of, before.images.values())) != set(map(of, after.images.values()))
    ]
