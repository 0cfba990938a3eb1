"""Decides each claim from the intervals of its tests."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bufferlab.base.names import fold
from bufferlab.model.claims import EVERY_CELL, Bound, Claim
from bufferlab.report.causes import what_differs
from bufferlab.report.groups import ANY_HOST, Group, exact_measure, groups_of
from bufferlab.results.store import Results
from bufferlab.stats.comparisons import difference
from bufferlab.stats.intervals import LEVEL, Interval, estimate

REPRODUCED = "reproduced"
CONTRADICTED = "contradicted"
INCONCLUSIVE = "inconclusive"
NOT_TESTABLE = "not testable"
OUTCOMES = (REPRODUCED, CONTRADICTED, INCONCLUSIVE, NOT_TESTABLE)


@dataclass(frozen=True)
class Verdict:
    claim: Claim
    outcome: str
    evidence: list[str]
    counters: tuple[str, ...] = ()
    """What else changed between the cells that contradict it."""


def verdicts(results: Results) -> list[Verdict]:
    """From the kind of host that has the most repetitions, since kinds are never pooled."""
    found = groups_of(results)
    kinds = [x.host_kind for x in found for _ in x.records if x.host_kind != ANY_HOST]
    kind = max(sorted(set(kinds)), key=kinds.count, default="")
    measured = {x.cell.number: x for x in found if x.host_kind in (kind, ANY_HOST)}
    groups = [
        measured.get(cell.number, Group(cell, kind, cell.name)) for cell in results.experiment.cells
    ]
    return [decide(claim, groups) for claim in results.experiment.claims]


def decide(claim: Claim, groups: Sequence[Group]) -> Verdict:
    if claim.not_testable:
        return Verdict(claim, NOT_TESTABLE, [claim.not_testable])
    by_name = {fold(group.cell.name): group for group in groups}
    if absent := [name for name in claim.cells_named if fold(name) not in by_name]:
        return Verdict(claim, NOT_TESTABLE, [f"this run has no cell {', '.join(absent)}"])
    cases = [
        (bound, group, by_name.get(fold(bound.over or bound.minus)))
        for bound in claim.test
        for group in (groups if bound.cell == EVERY_CELL else [by_name[fold(bound.cell)]])
        if group is not by_name.get(fold(bound.over or bound.minus))
    ]
    if not cases:
        return Verdict(claim, NOT_TESTABLE, ["this run has no other cell to compare"])
    # Any one case can contradict the claim, so the cases share the 5% between them.
    level = 1 - (1 - LEVEL) / len(cases)
    outcomes, evidence, counters = set(), [], []
    for bound, group, baseline in cases:
        interval = _interval(bound, group, baseline, level)
        holds = interval.lies_within(bound.at_least, bound.at_most) if interval else None
        outcomes.add(outcome := {True: REPRODUCED, False: CONTRADICTED, None: INCONCLUSIVE}[holds])
        evidence.append(f"{_describe(bound, group, interval)}: {outcome}")
        if outcome == CONTRADICTED and baseline:
            counters.append(what_differs(group, baseline))
    overall = next(each for each in (CONTRADICTED, INCONCLUSIVE, REPRODUCED) if each in outcomes)
    return Verdict(claim, overall, evidence, tuple(dict.fromkeys(counters)))


def _interval(bound: Bound, group: Group, baseline: Group | None, level: float) -> Interval | None:
    measure = exact_measure(bound.measure)
    values = group.values(measure)
    if baseline is None:
        alone = estimate(values, level)
        if not alone or alone.half_width is None:
            return None
        return Interval.around(alone.mean, alone.half_width)
    sides = [baseline.values(measure), values]
    if bound.over:  # A ratio is a difference of logarithms.
        if any(value <= 0 for side in sides for value in side):
            return None
        sides = [[math.log(value) for value in side] for side in sides]
    if not (found := difference(sides[0], sides[1], level)):
        return None
    change = Interval.around(found.change, found.half_width)
    return change.as_ratio() if bound.over else change


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def _describe(bound: Bound, group: Group, interval: Interval | None) -> str:
    against = (
        f" over {bound.over}" if bound.over else f" minus {bound.minus}" if bound.minus else ""
    )
    ours = "has too few usable repetitions"
    if interval:
        ours = "is {} ({} to {})".format(*map(_number, interval))
    limits = (("at least", bound.at_least), ("at most", bound.at_most))
    wanted = " and ".join(f"{words} {limit:g}" for words, limit in limits if limit is not None)
    return f"{bound.measure} at {group.cell.name}{against} {ours}; wanted {wanted}"
