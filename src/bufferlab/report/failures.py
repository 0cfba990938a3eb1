"""Whether a cell's failed transactions forbid setting it against another.

A transaction that fails is cut short, so a cell with more of them looks faster than it is.
"""

from collections.abc import Sequence
from dataclasses import replace

from scipy import stats

from bufferlab.model.failures import ErrorKind, added_up, errors_in_words
from bufferlab.report.groups import Group, exact_measure
from bufferlab.stats.intervals import LEVEL

FAILED_SHARE = replace(
    exact_measure("failed_transactions/transactions", 100),
    label="Transactions that failed, for 100 that did not",
    decimals=2,
    better="less",
)
_FAILED, _DONE = exact_measure("failed_transactions"), exact_measure("transactions")


def _counts(group: Group) -> list[tuple[float, float]]:
    """Gives each repetition's failed transactions, and all that it tried."""
    found = ((_FAILED.of(row) or 0, _DONE.of(row) or 0) for row in group.rows)
    return [(failed, failed + done) for failed, done in found if failed + done]


def _totals(group: Group) -> tuple[int, int]:
    counts = _counts(group)
    return round(sum(x for x, _ in counts)), round(sum(x for _, x in counts))


def failed_share(group: Group) -> float:
    failed, tried = _totals(group)
    return failed / tried if tried else 0


def fails_more(group: Group, baseline: Group) -> bool:
    """Says whether each repetition failed more than the baseline does, and not by chance.

    Where the baseline never fails, a failure in every repetition is enough.
    """
    (ours, tried), (theirs, also_tried) = _totals(group), _totals(baseline)
    if not (ours and also_tried) or any(x / n <= theirs / also_tried for x, n in _counts(group)):
        return False
    test = stats.binomtest(ours, ours + theirs, tried / (tried + also_tried), "greater")
    return not theirs or bool(test.pvalue < (1 - LEVEL) / 2)


def fail_alike(first: Group, second: Group) -> bool:
    return not (fails_more(first, second) or fails_more(second, first))


def comparable(groups: Sequence[Group]) -> list[Group]:
    """Leaves out those that clearly fail more than the one that fails least."""
    soundest = min((x for x in groups if _counts(x)), key=failed_share, default=None)
    return [group for group in groups if not (soundest and fails_more(group, soundest))]


def errors_of(group: Group) -> list[ErrorKind]:
    return added_up(error for record in group.records for error in record.get("errors", ()))


def newly_failing(group: Group, baseline: Group) -> list[ErrorKind]:
    known = {(error["code"], error["statement"]) for error in errors_of(baseline)}
    return [x for x in errors_of(group) if (x["code"], x["statement"]) not in known]


def failures_in_words(group: Group) -> str:
    failed, tried = _totals(group)
    lead = f"{failed:,} of {tried:,} transactions failed ({failed / tried:.2%})"
    return ": ".join(filter(None, [lead, errors_in_words(errors_of(group))]))
