"""Why a cell of a question gets no verdict: it failed, or did not measure what was asked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bufferlab.model.experiment import varied_settings
from bufferlab.model.question import LONGER, Question
from bufferlab.report import groups as g
from bufferlab.report.failures import comparable, fails_more, failures_in_words
from bufferlab.report.groups import Group
from bufferlab.report.page.findings import SWAP_READS_THAT_MATTER
from bufferlab.report.proof import is_behind_for_order
from bufferlab.report.windows import length_of
from bufferlab.results.store import Results

_VARIABLES = {
    "checkpoint": re.compile(
        "checkpoint|wal_size|bgwriter|full_page|log_file|io_capacity|dirty_pages|adaptive_flush|"
        "flush_(neighbors|sync)|doublewrite"
    ),
    "vacuum": re.compile("vacuum|purge"),
}
_EVIDENCE = {
    "checkpoint": ("whole_cycles", "whole checkpoint cycle"),
    "vacuum": ("vacuum_seconds", "vacuum or purge"),
}
_OF_THE_DISKS = {"cache", "ram", "disk_speed", "drive", "controller"}
"""The settings that gain only by fewer or quicker requests."""
_REQUESTS = [f"{disk}_{way}" for disk in ("data", "log", "swap") for way in ("reads", "writes")]


@dataclass(frozen=True)
class Unjudged:
    name: str
    """The cell's."""
    why: str
    """A sentence, without its capital and its full stop."""
    has_failed: bool = False
    """Whether the cell failed, or its transactions did."""


def split_rankable(
    question: Question, results: Results, groups: Sequence[Group]
) -> tuple[list[Group], list[Unjudged]]:
    """Gives the cells that may be ranked, and the others."""
    timed = {group.cell.name: group for group in groups if group.values(g.TPS)}
    sizes = comparable([group for name, group in timed.items() if question.size_of(name)])
    unjudged = []
    for name in (cell.name for cell in results.experiment.cells):
        if failures := results.failures_of(name):
            unjudged.append(Unjudged(name, f"it failed: {failures[0]['cause']}", True))
        elif not (group := timed.get(name)):
            unjudged.append(Unjudged(name, "it has no measurement", True))
        elif question.size_of(name) and group not in sizes:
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
    name = what_if.cell.name.removesuffix(LONGER)
    if fails_more(what_if, baseline):
        return Unjudged(name, failures_in_words(what_if), True)
    if behind := next(filter(is_behind_for_order, (baseline, what_if)), None):
        why = f"{behind.cell.name} fell behind by keeping the log's order"
        return Unjudged(name, f"{why}, so a gain would be the replay's and not your server's")
    if cannot_differ(what_if, baseline):
        why = f"neither it nor {baseline.cell.name} missed or used a disk"
        return Unjudged(name, f"{why}, so it has nothing to gain")
    for kind in work_in_question(what_if, baseline):
        column, what = _EVIDENCE[kind]
        for group, whose in ((what_if, "its"), (baseline, f"{baseline.cell.name}'s")):
            if not all(row.get(column) for row in group.rows):
                why = f"{whose} window of {length_of([group])} held no {what}"
                return Unjudged(name, f"{why}, so it cannot show what that changes")
    return None


def cannot_differ(one: Group, other: Group) -> bool:
    """Says whether they differ only in memory and disks, and neither needed those.

    Their speeds may still differ, steadily: Linux may keep a client on its server's CPU in all of
    one's repetitions, and in none of the other's.
    """
    if set(varied_settings([one.cell.settings, other.cell.settings])) - _OF_THE_DISKS:
        return False
    rows = [*one.rows, *other.rows]
    return all(row.get(name) == 0 for row in rows for name in ("db_physical_reads", *_REQUESTS))


def work_in_question(what_if: Group, baseline: Group) -> list[str]:
    """Gives the kinds of housekeeping whose settings the what-if changes."""
    ours, theirs = what_if.cell.settings, baseline.cell.settings
    changed = [variable for variable, _ in set(ours.options) ^ set(theirs.options)]
    changed += ["log_file"] if ours.log_file != theirs.log_file else []
    return [kind for kind, words in _VARIABLES.items() if any(map(words.search, changed))]
