"""All that `compare` finds, before it is put in words."""

from collections.abc import Sequence
from dataclasses import dataclass

from bufferlab.report import gate, hotspots
from bufferlab.report.compare import Change, cautions, changes, paired_groups, unlike_parts
from bufferlab.report.gate import Judgement
from bufferlab.report.hotspots import Hotspot
from bufferlab.results.store import Results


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
    changes: Sequence[Change]
    """Of each measure in each cell."""
    threshold: float | None
    """The share by which B may be worse, if it is to be judged."""
    judgements: Sequence[Judgement]
    """Then, one for each cell and chosen measure."""
    grown: dict[str, list[Hotspot]]
    """By the cell's name, the functions that take more instructions."""

    @property
    def fails(self) -> bool:
        return any(judgement.fails for judgement in self.judgements)


def compare_runs(
    before: Results, after: Results, names: Sequence[str] = (), threshold: float | None = None
) -> Comparison:
    if threshold is not None:
        gate.require_comparable(before, after)
    pairs = paired_groups(before, after)
    measures = [gate.measure_named(name, pairs) for name in dict.fromkeys(names)]
    grown = {
        first.name: hotspots.grown(
            hotspots.instructions_of(before, first), hotspots.instructions_of(after, second)
        )
        for first, second in pairs
        if first.cell.settings.hotspots and second.cell.settings.hotspots
    }
    return Comparison(
        before=before,
        after=after,
        unlike=unlike_parts(before, after, pairs),
        cautions=list(cautions(before, after)),
        changes=changes(pairs, measures),
        threshold=threshold,
        judgements=[] if threshold is None else gate.judge(pairs, measures, threshold),
        grown=grown,
    )
