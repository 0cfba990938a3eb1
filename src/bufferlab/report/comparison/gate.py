"""Judges a change for `compare --fail-on`. A pass means "measured, and no worse"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bufferlab.base import names
from bufferlab.base.errors import BadInput
from bufferlab.model.metrics import METRICS, metric_named
from bufferlab.model.setting_types import read_percent
from bufferlab.report import groups as g
from bufferlab.report.comparison.changes import unlike_methods
from bufferlab.report.failures import fails_more, failures_in_words
from bufferlab.report.groups import Group, Measure
from bufferlab.results.store import Results
from bufferlab.stats.intervals import Interval, shared_by

Pairs = Sequence[tuple[Group, Group]]
_ANOTHER_RUN = "run the same experiment file on both sides"
DOUBT = 5
"""A pass rules out a loss of this many times the limit."""


@dataclass(frozen=True)
class Judgement:
    before: Group
    """The cell in the first run."""
    after: Group
    """The same in the second."""
    measure: Measure
    """It has a better direction."""
    ratio: Interval
    """After over before. All of a comparison's intervals hold together at 95%."""
    threshold: float
    """The share by which it may be worse."""

    @property
    def loss(self) -> Interval:
        """The share by which it is worse."""
        value, low, high = (end - 1 for end in self.ratio)
        return (
            Interval(value, low, high)
            if self.measure.better == "less"
            else Interval(-value, -high, -low)
        )

    @property
    def fails(self) -> bool:
        return self.loss.low > 0 and self.loss.value > self.threshold

    @property
    def is_in_doubt(self) -> bool:
        """Whether no loss is shown, yet one past the limit is likely or a large one possible."""
        value, _, most = self.loss
        return not self.fails and (value > self.threshold or most > DOUBT * self.threshold)

    @property
    def smallest_shown(self) -> float:
        """The loss that so many repetitions, with this noise, would just have shown."""
        value, low, high = self.ratio
        if not 0 < value < float("inf"):
            return 0
        return high / value - 1 if self.measure.better == "less" else 1 - low / value

    @property
    def verdict(self) -> str:
        if self.fails:
            return "FAILS"
        if fails_more(self.after, self.before):
            return "void: B failed more"
        if self.is_in_doubt:
            return "CANNOT TELL"
        if self.loss.low > 0:
            return "worse, within the limit"
        return "better" if self.loss.high < 0 else "no change shown"


def read_threshold(written: str) -> float:
    try:
        return read_percent(written, 9999) / 100
    except ValueError:
        raise BadInput(f"--fail-on {written}: is not a share", hint="write it like 2%") from None


def measure_named(written: str, pairs: Pairs) -> Measure:
    """Reads a --measure. A count is taken for each transaction, where there are any."""
    name, _, better = written.partition(":")
    columns = {x for pair in pairs for group in pair for r in group.records for x in r["results"]}
    parts = [
        names.choose(part, [*METRICS, *sorted(columns)], "measure") for part in name.split("/", 1)
    ]
    metric, has_transactions = metric_named(parts[0]), all(x.has_transactions for x, _ in pairs)
    is_a_total = metric and metric.unit in ("count", "bytes", "µs") and parts != ["transactions"]
    if (
        is_a_total
        and has_transactions
        and not re.match("sustained_|cycle_|pages_of_|load_", parts[0])
    ):
        parts = [*parts, "transactions"][:2]
    measure = g.readable_measure("/".join(parts))
    return (
        replace(measure, better=names.choose(better, ("more", "less"), "direction"))
        if better
        else measure
    )


def require_comparable(before: Results, after: Results) -> None:
    """Raises BadInput unless a pass would mean something."""
    again = "run A again with the lab that ran B"
    if unlike := unlike_methods(before, after):
        cause = f"{before.folder} and {after.folder} differ in {' and '.join(unlike)}"
        raise BadInput(f"{cause}, which alone changes the digits", hint=again)
    if not all(image["method"]["code"] for image in before.images.values()):
        cause = f"{before.folder} does not say which version of the lab measured it"
        raise BadInput(cause, hint="run both again")
    first, second = ({x.name: x.settings for x in run.experiment.cells} for run in (before, after))
    if lost := [name for name in first if name not in second]:
        cause = f"{after.folder} lacks the cell {lost[0]} of {before.folder}"
        hint = f"{_ANOTHER_RUN}; or give the cell one `name` in both"
        raise BadInput(
            cause if len(lost) < len(first) else f"{cause}: they share no cell", hint=hint
        )
    for name in first:
        if first[name].clock != second[name].clock:
            raise BadInput(f"the two runs of {name} had different clocks", hint=_ANOTHER_RUN)
    for run in (before, after):
        for each in run.pending():
            failure = run.failures.get(each.key)
            is_a_verdict = run is after and failure and "errors" in failure
            if each.cell.name in first and not is_a_verdict:
                state = f"failed: {failure['cause']}" if failure else "has not run"
                cause = f"{run.folder} is not complete: {each.label} {state}"
                raise BadInput(cause, hint="repeat the command that made it")


def breakages(before: Results, after: Results, pairs: Pairs) -> list[str]:
    """Says where B is worse whatever its speed: it fails more, or has stopped holding a load."""
    found = [
        f"{cell.name}: in B, {failures[0]['cause']}"
        for cell in before.experiment.cells
        if (failures := after.failures_of(cell.name))
    ]
    for first, second in pairs:
        if fails_more(second, first):
            found.append(f"{first.name}: in B, {failures_in_words(second)}")
        rate = first.cell.settings.rate or 0
        if first.holds_the_load and second.cell.settings.rate and not second.holds(rate):
            found.append(f"{first.name}: B no longer holds {rate:,g} transactions a second")
    return found


def judge(pairs: Pairs, measures: Sequence[Measure], threshold: float) -> list[Judgement]:
    cases = [(*pair, each) for pair in pairs for each in measures or [_ranking(*pair)]]
    judged = []
    for before, after, measure in cases:
        where = f"{measure.name} of {before.name}"
        if not measure.better:
            hint = f"write --measure {measure.name}:less, or :more"
            raise BadInput(f"the lab does not know which way {measure.name} is better", hint=hint)
        if before.host_kind != after.host_kind:
            cause = f"{before.name} ran on the clocks of unlike hosts"
            raise BadInput(cause, hint='set clock = "virtual"')
        for group in (before, after):
            if (count := len(group.values(measure))) < max(2, len(group.records)):
                cause = f"{where} has {count} values in {len(group.records)} repetitions"
                raise BadInput(cause, hint="a verdict needs one in each, and 2 repetitions or more")
        ratio = after.against(before, measure).ratio(shared_by(len(cases)))
        if not ratio and any(before.values(measure) + after.values(measure)):
            raise BadInput(f"{where} is below 0, so it has no share", hint="choose another measure")
        judged.append(Judgement(before, after, measure, ratio or Interval(1, 1, 1), threshold))
    return judged


def _ranking(before: Group, after: Group) -> Measure:
    return g.ranking([before, after]) if before.has_transactions else g.SECONDS
