"""Why a cell of a question gets no verdict: it failed, or did not measure what was asked."""

from collections.abc import Sequence
from dataclasses import dataclass

from bufferlab.model.question import Question
from bufferlab.report import groups as g
from bufferlab.report.failures import comparable, fails_more, failures_in_words
from bufferlab.report.findings import SWAP_READS_THAT_MATTER
from bufferlab.report.groups import Group
from bufferlab.results.store import Results


@dataclass(frozen=True)
class Unjudged:
    name: str
    """The cell's."""
    why: str
    """A sentence, without its capital and its full stop."""
    has_failed: bool = False
    """Whether it did, or its transactions."""


def sort_out(
    question: Question, results: Results, groups: Sequence[Group]
) -> tuple[list[Group], list[Unjudged]]:
    """Gives the cells that may be ranked, and the others."""
    timed = {group.cell.name: group for group in groups if group.values(g.TPS)}
    sizes = comparable([group for name, group in timed.items() if name in question.sizes])
    unjudged = []
    for name in (cell.name for cell in results.experiment.cells):
        if failures := results.failures_of(name):
            unjudged.append(Unjudged(name, f"it failed: {failures[0]['cause']}", True))
        elif not (group := timed.get(name)):
            unjudged.append(Unjudged(name, "it has no measurement", True))
        elif name in question.sizes and group not in sizes:
            unjudged.append(Unjudged(name, failures_in_words(group), True))
        elif question.is_shrunk and group.mean(g.SWAP_READS) >= SWAP_READS_THAT_MATTER:
            why = (
                "the lab's shrunken server swapped, and yours may not: what each connection takes "
                "does not shrink with the data. Use a larger sample"
            )
            unjudged.append(Unjudged(name, why))
    left_out = {each.name for each in unjudged}
    return [group for group in groups if group.cell.name not in left_out], unjudged


def objection_to(what_if: Group, baseline: Group) -> Unjudged | None:
    name = what_if.cell.name
    if fails_more(what_if, baseline):
        return Unjudged(name, failures_in_words(what_if), True)
    changed = set(what_if.cell.settings.options) ^ set(baseline.cell.settings.options)
    if any("vacuum" in variable for variable, _ in changed):
        return Unjudged(name, "the lab runs no autovacuum, so it could not have made a difference")
    return None
