"""What the cells of a question show: the size to use, its gain, and the what-ifs' gains."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from bufferlab.advice.objections import Unjudged, objection_to, sort_out
from bufferlab.base.errors import LabError
from bufferlab.model.question import Question
from bufferlab.report import groups as g
from bufferlab.report.choice import choose_cache, margin_of
from bufferlab.report.groups import Group, Measure
from bufferlab.results.store import Results
from bufferlab.stats.intervals import Interval


@dataclass(frozen=True)
class Gain:
    cell: Group
    """The one that was changed."""
    baseline: Group
    """The one that it is set against, in pairs."""
    measure: Measure
    """What they are compared by."""

    @property
    def times(self) -> Interval | None:
        """How many times better, or None with one repetition."""
        return self.cell.gain_over(self.baseline, self.measure)

    @property
    def value(self) -> float:
        times = self.times
        return (
            times.value
            if times
            else self.cell.merit(self.measure) / self.baseline.merit(self.measure)
        )

    @property
    def is_shown(self) -> bool:
        """Whether the difference, in either direction, is more than the noise."""
        return bool((times := self.times) and not times.low <= 1 <= times.high)


@dataclass(frozen=True)
class Verdict:
    question: Question
    """What was asked."""
    sweep: Sequence[Group]
    """The sizes that were measured, from the smallest."""
    chosen: Group
    """Today's, unless another is better by more than the margin."""
    today: Group | None
    """If that is known, and was measured."""
    measure: Measure
    """What the sizes were ranked by."""
    size_matters: bool
    """Otherwise every size is within the margin of the best."""
    is_shown: bool
    """Whether the chosen size is within that margin by more than the noise."""
    what_ifs: Sequence[Gain]
    """The largest gain first."""
    unjudged: Sequence[Unjudged]
    """The cells that get no verdict."""

    @property
    def gain(self) -> Gain | None:
        """Over today's value or, where that is unknown, over the worst size."""
        measure = measure_for(self.sweep)
        worst = min(self.sweep, key=lambda group: group.merit(measure))
        if (baseline := self.today or worst) is self.chosen or not self.size_matters:
            return None
        return Gain(self.chosen, baseline, measure_for([self.chosen, baseline]))

    @property
    def widest_doubt(self) -> Gain | None:
        """Of the gaps between two sizes, the one that may be largest, unless all are shown to be
        within the margin.
        """
        gains = (Gain(*pair, self.measure) for pair in itertools.permutations(self.sweep, 2))
        highs = {(x.times.high if x.times else math.inf, x.value): x for x in gains}
        most = max(highs, default=(1, 1))
        return highs[most] if most[0] > 1 / (1 - margin_of(self.measure)) else None


class NoVerdict(LabError):
    """The cells do not allow a choice."""


def measure_for(groups: Sequence[Group]) -> Measure:
    """Gives the latency if all hold their load, and otherwise how much they could sustain."""
    if (measure := g.ranking(groups)) is g.LATENCY_P99:
        return measure
    return g.CAPACITY if all(group.values(g.CAPACITY) for group in groups) else measure


def verdict_on(question: Question, results: Results) -> Verdict:
    groups = g.groups_of(results)
    sound, unjudged = sort_out(question, results, groups)
    sweep = [group for group in sound if group.cell.name in question.sizes]
    lost = [each for each in unjudged if each.name in question.sizes]
    if todays := [each for each in lost if each.name == question.today]:
        raise NoVerdict(f"today's size gave no result: {todays[0].why}")
    if not sweep or (lost and not sweep[1:]):
        why = f". With {lost[0].name}, {lost[0].why}" if lost else ""
        raise NoVerdict(f"too few sizes gave a result to choose from{why}")
    sweep.sort(key=lambda group: group.cell.settings.cache)
    choice = choose_cache(sweep)
    measure = g.ranking([group for group in sweep if group.holds_the_load] or sweep)
    enough = (1 - margin_of(measure)) * choice.best.merit(measure)

    def is_as_good(group: Group) -> bool:
        return group.holds_the_load == choice.best.holds_the_load and group.merit(measure) >= enough

    today = next((group for group in sweep if group.cell.name == question.today), None)
    chosen = today if today and is_as_good(today) else choice.group
    pairs = []
    for other in (group for group in sound if group not in sweep):
        baseline = _baseline_of(other, question, sweep) or chosen
        if objection := objection_to(other, baseline):
            unjudged.append(objection)
        else:
            pairs.append((other, baseline))
    common = measure_for([group for pair in pairs for group in pair] or sweep)
    gains = sorted((Gain(*pair, common) for pair in pairs), key=lambda gain: -gain.value)
    is_shown = choice.is_shown and chosen.cell.settings.cache >= choice.group.cell.settings.cache
    matters = not all(map(is_as_good, sweep))
    return Verdict(question, sweep, chosen, today, measure, matters, is_shown, gains, unjudged)


def _baseline_of(what_if: Group, question: Question, sweep: Sequence[Group]) -> Group | None:
    named = (x for x in sweep if x.cell.name == question.against.get(what_if.cell.name))
    alike = (x for x in sweep if x.cell.settings.cache == what_if.cell.settings.cache)
    return next(itertools.chain(named, alike), None)
