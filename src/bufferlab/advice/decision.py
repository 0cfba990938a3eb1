"""What the cells of a question show: the size to use, its gain, and the what-ifs' gains."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from bufferlab.advice.objections import Unjudged, cannot_differ, objection_to, split_rankable
from bufferlab.base.errors import LabError
from bufferlab.model.question import LONGER, Question
from bufferlab.report import groups as g
from bufferlab.report.cache_choice import choose_cache, margin_of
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
    """Today's, unless another is better by more than the margin. The longest run of it."""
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
    pairs: Sequence[tuple[Group, Group]] = ()
    """Each what-if that ran soundly, with the cell that it is set against."""
    never_missed: bool = False
    """The chosen size never missed, so it stands even if another's average was better."""

    @property
    def as_today(self) -> Group:
        """The cell that is most like the user's server."""
        return self.today or self.chosen

    @property
    def today_and_chosen(self) -> list[Group]:
        """Today's cell, if it is known and is another, and then the chosen one."""
        is_another = self.today is not self.chosen
        return [self.today, self.chosen] if self.today and is_another else [self.chosen]

    @property
    def is_withheld(self) -> bool:
        """Whether it would keep a size that was still getting worse."""
        return self.chosen is self.today and self.chosen.is_worsening

    @property
    def gain(self) -> Gain | None:
        """Over today's value or, where that is unknown, over the worst size."""
        measure = measure_for(self.sweep)
        worst = min(self.sweep, key=lambda group: group.merit(measure))
        baseline, cell = self.today or worst, self.chosen
        if not self.today:  # Both windows must be of one length.
            cell = next(x for x in self.sweep if x.cell.settings.cache == cell.cell.settings.cache)
        if baseline is cell or not (self.size_matters or baseline.is_worsening):
            return None
        return Gain(cell, baseline, measure_for([cell, baseline]))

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
    """Gives the latency if all hold their load, and otherwise how much they could do."""
    if (measure := g.ranking(groups)) is g.LATENCY_P99:
        return measure
    return g.CAPACITY if all(group.values(g.CAPACITY) for group in groups) else measure


def verdict_on(question: Question, results: Results) -> Verdict:
    sound, unjudged = split_rankable(question, results, g.groups_of(results))
    longer = {x.cell.name.removesuffix(LONGER): x for x in sound if x.cell.name.endswith(LONGER)}
    sweep = [group for group in sound if group.cell.name in question.sizes]
    _require_sizes(question, sweep, unjudged)
    sweep.sort(key=lambda group: group.cell.settings.cache)
    # The trials chose which sizes ran for longer, and those alone then decide.
    deciding = [longer[x.cell.name] for x in sweep if x.cell.name in longer] or sweep
    today = next((x for x in deciding if x.cell.name.removesuffix(LONGER) == question.today), None)
    choice, good = choose_cache(deciding), _good_enough(deciding)
    chosen, never_missed, measure = choice.group, False, _ranked_by(deciding)
    if today and today in good:
        lasting = (x for x in good[good.index(today) :] if not x.is_worsening)
        chosen = next(lasting, today)
    elif today and (never_missed := _needs_no_more(today, choice.best, measure)):
        chosen = today
    elif not today:
        chosen = next((x for x in deciding if cannot_differ(x, chosen)), chosen)
    never_missed = never_missed or cannot_differ(chosen, choice.best)
    is_shown = choice.is_shown and chosen.cell.settings.cache >= choice.group.cell.settings.cache
    matters = good != deciding or _good_enough(sweep) != sweep
    tried = next(x for x in sweep if x.cell.settings.cache == chosen.cell.settings.cache)
    pairs = [
        (other, _baseline_of(other, question, sweep) or tried)
        for other in sound
        if other not in sweep and not other.cell.name.endswith(LONGER)
        if other.cell.settings.during == tried.cell.settings.during
    ]
    gains = _gains(pairs, longer, unjudged)
    return Verdict(
        question, sweep, chosen, today, measure, matters, is_shown, gains, unjudged, pairs,
        never_missed,
    )  # fmt: skip


def _needs_no_more(today: Group, best: Group, measure: Measure) -> bool:
    """Says whether today's cache never missed, and a larger one looks better only by noise."""
    gain = best.gain_over(today, measure)
    return (
        set(today.values(g.exact_measure("db_physical_reads"))) == {0}
        and best.cell.settings.cache > today.cell.settings.cache
        and today.holds_the_load == best.holds_the_load
        and not (gain and gain.low > 1)
    )


def _require_sizes(question: Question, sweep: Sequence[Group], unjudged: list[Unjudged]) -> None:
    lost = [each for each in unjudged if question.size_of(each.name)]
    if todays := [each for each in lost if each.name.removesuffix(LONGER) == question.today]:
        raise NoVerdict(f"today's size gave no result: {todays[0].why}")
    if later := [each for each in lost if each.name.endswith(LONGER) and each.has_failed]:
        raise NoVerdict(
            f"the longer run of {question.size_of(later[0].name)} gave no result: {later[0].why}"
        )
    if not sweep or (lost and not sweep[1:]):
        why = f". With {lost[0].name}, {lost[0].why}" if lost else ""
        raise NoVerdict(f"too few sizes gave a result to choose from{why}")


def _ranked_by(sizes: Sequence[Group]) -> Measure:
    return g.ranking([group for group in sizes if group.holds_the_load] or sizes)


def _good_enough(sizes: Sequence[Group]) -> list[Group]:
    best, measure = choose_cache(sizes).best, _ranked_by(sizes)
    enough = (1 - margin_of(measure)) * best.merit(measure)
    alike = (group for group in sizes if group.holds_the_load == best.holds_the_load)
    return [x for x in alike if x.merit(measure) >= enough or cannot_differ(x, best)]


def _gains(
    pairs: Sequence[tuple[Group, Group]], longer: dict[str, Group], unjudged: list[Unjudged]
) -> list[Gain]:
    """Judges each what-if by its longest run, and adds the others to `unjudged`."""
    judged, failed = [], {each.name for each in unjudged}
    for what_if, baseline in (x for x in pairs if x[0].cell.name + LONGER not in failed):
        if what_if.cell.name in longer and baseline.cell.name in longer:
            what_if, baseline = longer[what_if.cell.name], longer[baseline.cell.name]
        if objection := objection_to(what_if, baseline):
            unjudged.append(objection)
        else:
            judged.append((what_if, baseline))
    common = measure_for([group for pair in judged for group in pair])
    return sorted((Gain(*pair, common) for pair in judged), key=lambda gain: -gain.value)


def _baseline_of(what_if: Group, question: Question, sweep: Sequence[Group]) -> Group | None:
    named = (x for x in sweep if x.cell.name == question.against.get(what_if.cell.name))
    alike = (x for x in sweep if x.cell.settings.cache == what_if.cell.settings.cache)
    return next(itertools.chain(named, alike), None)
