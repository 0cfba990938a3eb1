"""Decides whether a change made a run worse, for `compare --fail-on`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bufferlab.base import names
from bufferlab.base.errors import BadInput
from bufferlab.model.metrics import METRICS, metric_named
from bufferlab.report import groups as g
from bufferlab.report.groups import Group, Measure
from bufferlab.results.store import Results
from bufferlab.stats.intervals import Interval, shared_by

Pairs = Sequence[tuple[Group, Group]]
_ANOTHER_RUN = "run the same experiment file on both sides"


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
        if self.loss.low > 0:
            return "worse, within the limit"
        return "better" if self.loss.high < 0 else "no change shown"


def read_threshold(written: str) -> float:
    if not (
        found := re.fullmatch(r"\s*([0-9]{1,4}(?:\.[0-9]{1,6})?|\.[0-9]{1,6})\s*%\s*", written)
    ):
        raise BadInput(f"--fail-on {written}: is not a share", hint="write it like 2%")
    return float(found[1]) / 100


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
    if before.format != after.format:
        cause = (
            f"{before.folder} is of format {before.format}, and {after.folder} of {after.format}"
        )
        raise BadInput(cause, hint="run both with the same release")
    first, second = ({x.name: x.settings for x in run.experiment.cells} for run in (before, after))
    if not (shared := sorted(first.keys() & second.keys())):
        raise BadInput(f"{before.folder} and {after.folder} share no cell", hint=_ANOTHER_RUN)
    for name in shared:
        if first[name].clock != second[name].clock:
            raise BadInput(f"the two runs of {name} had different clocks", hint=_ANOTHER_RUN)
    for run in (before, after):
        if missing := [each for each in run.pending() if each.cell.name in shared]:
            failure = run.failures.get(missing[0].key)
            state = f"failed: {failure['cause']}" if failure else "has not run"
            cause = f"{run.folder} is not complete: {missing[0].label} {state}"
            raise BadInput(cause, hint="repeat the command that made it")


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
