"""All that `compare` finds, before it is put in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bufferlab.report import hotspots
from bufferlab.report.comparison import gate
from bufferlab.report.comparison.changes import (
    Change,
    cautions,
    changes,
    paired_groups,
    unlike_parts,
)
from bufferlab.report.comparison.cpu_changes import CpuChange, cpu_change
from bufferlab.report.comparison.gate import Judgement
from bufferlab.report.failures import failed_share, failures_in_words
from bufferlab.report.groups import Group, groups_of
from bufferlab.report.hotspots import Growth
from bufferlab.report.statements import StatementChange, changed
from bufferlab.report.waits import LongerWait, longer_waits
from bufferlab.results.store import Results

Outcome = Literal["pass", "fail", "cannot tell"]


@dataclass(frozen=True)
class Comparison:
    before: Results
    """Run A."""
    after: Results
    """Run B."""
    unlike: Sequence[str]
    """The parts and the settings in which they differ."""
    cautions: Sequence[str]
    """What else may explain a difference."""
    failed: Sequence[str]
    """What failed in either, by cell."""
    changes: Sequence[Change]
    """Of each measure in each cell."""
    measures_named: Sequence[str]
    """As the user chose them, if they did."""
    threshold: float | None
    """The share by which B may be worse, if it is to be judged."""
    breakages: Sequence[str]
    """With a threshold: what fails B whatever its speed."""
    judgements: Sequence[Judgement]
    """With a threshold: one for each cell and chosen measure."""
    grown: dict[str, list[Growth]]
    """By the cell's name, the functions that take more instructions, the most first."""
    cpu: Sequence[CpuChange]
    """For each cell that has a model of a CPU."""
    waits: Sequence[LongerWait]
    """Those that grew, in each cell the most first."""
    statements: dict[str, list[StatementChange]]
    """By the cell's name."""
    pairs: Sequence[tuple[Group, Group]]
    """The cells that are compared."""

    @property
    def outcome(self) -> Outcome | None:
        if self.threshold is None:
            return None
        if self.breakages or any(each.fails for each in self.judgements):
            return "fail"
        return "cannot tell" if any(each.is_in_doubt for each in self.judgements) else "pass"


def compare_runs(
    before: Results, after: Results, names: Sequence[str] = (), threshold: float | None = None
) -> Comparison:
    if threshold is not None:
        gate.require_comparable(before, after)
    pairs = paired_groups(before, after)
    measures = [gate.measure_named(name, pairs) for name in dict.fromkeys(names) if pairs]
    whole = [pair for pair in pairs if not after.failures_of(pair[1].cell.name)]
    return Comparison(
        before=before,
        after=after,
        unlike=unlike_parts(before, after, pairs),
        cautions=list(cautions(before, after)),
        failed=[*_failed(before, "A"), *_failed(after, "B")],
        changes=changes(whole, measures),
        measures_named=names,
        threshold=threshold,
        breakages=[] if threshold is None else gate.breakages(before, after, pairs),
        judgements=[] if threshold is None else gate.judge(whole, measures, threshold),
        grown={
            first.name: hotspots.grown(before, first, after, second)
            for first, second in whole
            if first.cell.settings.hotspots and second.cell.settings.hotspots
        },
        cpu=[change for pair in whole if (change := cpu_change(*pair))],
        waits=[wait for pair in whole for wait in longer_waits(*pair)],
        statements={x.name: changed(before, x, after, y) for x, y in whole},
        pairs=whole,
    )


def _failed(run: Results, letter: str) -> list[str]:
    causes = {
        cell.name: failures[0]["cause"]
        for cell in run.experiment.cells
        if (failures := run.failures_of(cell.name))
    }
    counted = {x.cell.name: failures_in_words(x) for x in groups_of(run) if failed_share(x)}
    return [f"{name}: in {letter}, {what}" for name, what in (counted | causes).items()]
