"""Decides each claim from the intervals of its tests."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bufferlab.base.names import fold
from bufferlab.model.claims import EVERY_CELL, Bound, Claim
from bufferlab.model.profile import Profile, load_profile
from bufferlab.report.causes import what_differs
from bufferlab.report.failures import fail_alike, failed_share, failures_in_words
from bufferlab.report.groups import ANY_HOST, TPS, Group, exact_measure, groups_of
from bufferlab.results.store import Results
from bufferlab.stats.intervals import LEVEL, Interval, shared_by

REPRODUCED = "reproduced"
CONTRADICTED = "contradicted"
INCONCLUSIVE = "inconclusive"
NOT_TESTABLE = "not testable"
ON_A_STAND_IN = {REPRODUCED: "holds on the stand-in", CONTRADICTED: "does not hold on the stand-in"}
OUTCOMES = (REPRODUCED, CONTRADICTED, *ON_A_STAND_IN.values(), INCONCLUSIVE, NOT_TESTABLE)


def wording(outcome: str, stand_in: str) -> str:
    """Words an outcome.

    What a stand-in shows is a finding about the stand-in, and not about the paper.
    """
    return ON_A_STAND_IN.get(outcome, outcome) if stand_in else outcome


@dataclass(frozen=True)
class Finding:
    bound: Bound
    """The test."""
    cell: str
    """The one that it was applied to."""
    interval: Interval
    """What was found."""


@dataclass(frozen=True)
class Verdict:
    claim: Claim
    """What was decided."""
    outcome: str
    """One of OUTCOMES."""
    evidence: list[str]
    """A line for each test."""
    counters: tuple[str, ...] = ()
    """What else changed between the cells that contradict it."""
    is_shaky: bool = False
    """It rests on a repetition that was unsteady, or late."""
    findings: tuple[Finding, ...] = ()
    """The evidence, as numbers."""

    @property
    def wording(self) -> str:
        return wording(self.outcome, self.claim.stand_in)


def verdicts(results: Results) -> list[Verdict]:
    """Decides each claim.

    From the kind of host that has the most repetitions, since kinds are never pooled.
    """
    found = groups_of(results)
    kinds = [x.host_kind for x in found for _ in x.records if x.host_kind != ANY_HOST]
    kind = max(sorted(set(kinds)), key=kinds.count, default="")
    measured = {x.cell.number: x for x in found if x.host_kind in (kind, ANY_HOST)}
    groups = [
        measured.get(cell.number, Group(cell, kind, cell.name)) for cell in results.experiment.cells
    ]
    return [decide(_on_its_machine(claim, results), groups) for claim in results.experiment.claims]


def _on_its_machine(claim: Claim, results: Results) -> Claim:
    """Marks a claim as tested on a stand-in, where it is.

    The default profile has the papers' machine. Any other only stands in for it.
    """
    machines = {Profile(**image["profile"]).machine for image in results.images.values()}
    if claim.published and not claim.stand_in and (others := machines - {load_profile().machine}):
        return claim.model_copy(update={"stand_in": f"the {min(others)} machine"})
    return claim


def decide(claim: Claim, groups: Sequence[Group]) -> Verdict:
    if claim.not_testable:
        return Verdict(claim, NOT_TESTABLE, [claim.not_testable])
    # Where two names fold alike, the one that is spelt so is meant.
    by_name = {fold(x.cell.name): x for x in groups} | {x.cell.name: x for x in groups}
    named = {name: by_name.get(name) or by_name.get(fold(name)) for name in claim.cells_named}
    if absent := [name for name, group in named.items() if not group]:
        return Verdict(claim, NOT_TESTABLE, [f"this run has no cell {', '.join(absent)}"])
    cases = [
        (bound, group, named.get(bound.over or bound.minus))
        for bound in claim.test
        for group in groups
        if bound.cell == EVERY_CELL or group is named[bound.cell]
        if group is not named.get(bound.over or bound.minus)
    ]
    # "In every cell" says nothing of a cell in which the event never happens.
    empty = [case for case in cases if case[0].cell == EVERY_CELL and _never_happened(*case[:2])]
    empty = empty if len(empty) < len(cases) else []
    cases = [case for case in cases if case not in empty]
    if not cases:
        return Verdict(claim, NOT_TESTABLE, ["this run has no other cell to compare"])
    for bound, group, baseline in cases:
        if reason := _lacks_cycles(bound, [x for x in (group, baseline) if x]):
            return Verdict(claim, NOT_TESTABLE, [reason])
        clocks = {x.cell.settings.clock for x in (group, baseline) if x}
        if len(clocks) > 1 and exact_measure(bound.measure).noise:
            reason = f"{bound.measure} is a timing, and {group.name} is on another clock"
            return Verdict(claim, NOT_TESTABLE, [f"{reason} than {bound.over or bound.minus}"])
        if baseline and "failed_" not in bound.measure and not fail_alike(group, baseline):
            worse = max(group, baseline, key=failed_share)
            reason = f"{worse.name} did other work than the cell that it is set against"
            return Verdict(claim, INCONCLUSIVE, [f"{reason}: {failures_in_words(worse)}"])
    # That every case holds needs no correction. Any one can contradict, so those share the 5%.
    strict = shared_by(len(cases))
    outcomes, evidence, counters, findings = set(), [], [], []
    for bound, group, baseline in cases:
        interval, outcome = _interval(bound, group, baseline, LEVEL), INCONCLUSIVE
        if interval and interval.lies_within(bound.at_least, bound.at_most):
            outcome = REPRODUCED
        elif interval := _interval(bound, group, baseline, strict):
            outside = interval.lies_within(bound.at_least, bound.at_most) is False
            outcome = CONTRADICTED if outside else INCONCLUSIVE
        outcomes.add(outcome)
        evidence.append(f"{_describe(bound, group, interval)}: {wording(outcome, claim.stand_in)}")
        if interval:
            findings.append(Finding(bound, group.cell.name, interval))
        if outcome == CONTRADICTED and baseline:
            counters.append(what_differs(group, baseline))
    evidence += [f"{b.measure} at {x.cell.name} has no event, and is left out" for b, x, _ in empty]
    used = {x.name: x for _, *pair in cases for x in pair if x}.values()
    if unsteady := sum(x.unsteady for x in used):
        evidence.append(f"Repetitions behind this that were not steady: {unsteady}.")
    if late := sum(x.late for x in used):
        evidence.append(f"Repetitions behind this in which the host was too slow: {late}.")
    overall = next(each for each in (CONTRADICTED, INCONCLUSIVE, REPRODUCED) if each in outcomes)
    causes, is_shaky = tuple(dict.fromkeys(counters)), bool(unsteady + late)
    return Verdict(claim, overall, evidence, causes, is_shaky, tuple(findings))


def _lacks_cycles(bound: Bound, groups: Sequence[Group]) -> str:
    measure, timed = exact_measure(bound.measure), (x for x in groups if x.values(TPS))
    lacking = [x for x in timed if not x.estimates and len(x.values(measure)) < len(x.records)]
    if not (lacking and re.search(r"\b(sustained_|cycle_)", bound.measure)):
        return ""
    return (
        f"{bound.measure} needs a whole checkpoint cycle, and {lacking[0].name} held none; set "
        "checkpoint_cycles = 1 in place of its length, or claim a figure of the window, such as tps"
    )


def _never_happened(bound: Bound, group: Group) -> bool:
    """Says whether a ratio had no event at all.

    A ratio of 0 over 0 is stored as empty, unlike one that a repetition did not reach.
    """
    return {record["results"].get(bound.measure, 0) for record in group.records} == {None}


def _is_exact(bound: Bound, group: Group, baseline: Group | None) -> bool:
    """Says whether equal values may decide it, with no allowance for one event more or less.

    They may where it says "never", "always" or "the same", which no wide interval could show, and
    where the count is a fixed one.
    """
    measure = exact_measure(bound.measure)
    if baseline is None:
        return bound.at_most == 0 or bound.at_least == measure.most
    samples = group.against(baseline, measure)
    no_change = 1 if bound.over else 0
    if no_change in (bound.at_least, bound.at_most) and samples.before == samples.after:
        return True
    never_vary = len(set(samples.before)) == len(set(samples.after)) == 1
    return never_vary and (group.is_fixed(measure) or baseline.is_fixed(measure))


def _interval(bound: Bound, group: Group, baseline: Group | None, level: float) -> Interval | None:
    measure = exact_measure(bound.measure)
    if _is_exact(bound, group, baseline):
        measure = replace(measure, step=lambda _: 0)
    if baseline is None:
        alone = group.estimate(measure, level)
        return measure.interval(alone) if alone and alone.half_width is not None else None
    samples = group.against(baseline, measure)
    if bound.over:
        return samples.ratio(level)
    if not (found := samples.difference(level)):
        return None
    span = measure.most - measure.least
    return Interval.around(found.change, found.half_width).clipped(-span, span)


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def _describe(bound: Bound, group: Group, interval: Interval | None) -> str:
    against = (
        f" over {bound.over}" if bound.over else f" minus {bound.minus}" if bound.minus else ""
    )
    ours = "has too few usable repetitions" + (", or only zeros" if bound.over else "")
    if interval:
        ours = "is {} ({} to {})".format(*map(_number, interval))
    limits = (("at least", bound.at_least), ("at most", bound.at_most))
    wanted = " and ".join(f"{words} {limit:g}" for words, limit in limits if limit is not None)
    return f"{bound.measure} at {group.cell.name}{against} {ours}; wanted {wanted}"
