"""The answer that a report opens with, and why. It says only what the noise allows."""

from collections.abc import Sequence

from bufferlab.base.sizes import format_size
from bufferlab.report import groups as g
from bufferlab.report.groups import Group, Measure, names_of
from bufferlab.stats.intervals import LEVEL, TIMING_NOISE

MARGIN = 0.05
"""A cache whose throughput is this close to the best is as good."""
_RIVALS_AT_MOST = 8  # Tests against the fastest few keep the work in proportion to the cells.
_REQUESTS = ("data_reads", "data_writes", "swap_reads", "swap_writes")


def _each_transaction(label: str, scale: float, *columns: str, noise: float = 0) -> Measure:
    def of(row: dict[str, float]) -> float | None:
        found = [row[name] for name in columns if name in row]
        return sum(found) * scale / row["transactions"] if found and "transactions" in row else None

    return Measure(label, of, 2, least=0, noise=noise)


DISK_REQUESTS = _each_transaction("data and swap disk requests a transaction", 1, *_REQUESTS)
TIME_SPENT = {
    "CPU": _each_transaction("the CPU", 10, "cpu_busy_ticks"),
    **{
        name: _each_transaction(words, 1e-3, f"{disk}_busy_us", noise=TIMING_NOISE)
        for name, words, disk in (
            ("Data disk", "the data disk", "data"),
            ("Log", "the log", "log"),
            ("Swap", "swap", "swap"),
        )
    },
}
"""In milliseconds a transaction."""


def answer(groups: Sequence[Group]) -> list[str]:
    """The first sentence stands alone. Groups that may not be pooled each get their own."""
    paragraphs = []
    for kind in sorted({group.host_kind for group in groups}):
        alike = [group for group in groups if group.host_kind == kind]
        if timed := [group for group in alike if group.values(g.TPS)]:
            paragraphs += _about_throughput(timed)
        if commands := [x for x in alike if not x.has_transactions and x.values(g.SECONDS)]:
            measures = [*g.printed_measures(commands), g.SECONDS]
            paragraphs += [_listed(commands, measure) for measure in measures]
    return list(filter(None, paragraphs))


def _listed(groups: Sequence[Group], measure: Measure) -> str:
    """Only the user knows whether more of their own figure is better."""
    found = [group for group in groups if group.values(measure)]
    shown = [f"{x.show(measure)} with {x.name}" for x in found[:_RIVALS_AT_MOST]]
    return f"{measure.label}: {'; '.join(shown)}{'; and more' * (len(found) > len(shown))}."


def _speed(group: Group) -> str:
    return f"{group.mean(g.TPS):,.1f} transactions a second"


def _about_throughput(groups: Sequence[Group]) -> list[str]:
    ranked = sorted(groups, key=lambda group: -group.mean(g.TPS))
    best, worst = ranked[0], ranked[-1]
    if len(groups) == 1:
        return [f"{best.name} ran {best.show(g.TPS)} transactions a second."]
    if min(len(group.records) for group in groups) < 2:
        span = f"from {worst.mean(g.TPS):,.1f} ({worst.name}) to {_speed(best)} ({best.name})"
        return [f"Throughput went {span}; with one repetition, that cannot be told from noise."]
    is_a_gap = _differ(best, worst, g.TPS, _pairs_in(groups))
    reason = _reason(best, worst, _pairs_in(groups)) if is_a_gap else ""
    rest = {group.cell.settings.model_copy(update={"cache": 0}) for group in groups}
    if len(rest) == 1 and (advice := _recommendation(ranked)):
        return [*advice, reason]
    if not is_a_gap:
        return [_by_counts(groups)]
    close = [other for other in ranked[1:] if not _differ(best, other, g.TPS)]
    if not close:
        return [f"{best.name} was the fastest, at {_speed(best)}.", reason]
    gap = (
        f"{worst.name} was slower than {best.name}: {worst.mean(g.TPS):,.1f} against {_speed(best)}"
    )
    return [f"{gap}.", f"These repetitions cannot tell {best.name} from {names_of(close)}.", reason]


def _pairs_in(groups: Sequence[Group]) -> int:
    """The highest and the lowest were chosen from every pair."""
    return len(groups) * (len(groups) - 1) // 2


def _differ(first: Group, second: Group, measure: Measure, searches: int = 1) -> bool:
    test = first.against(second, measure).difference()
    return bool(test and test.p_value * searches < 1 - LEVEL)


def _recommendation(ranked: Sequence[Group]) -> list[str]:
    """The smallest cache that is shown to be within the margin of every other."""
    best = ranked[0]
    undecided: list[Group] = []
    for group in sorted(ranked, key=lambda group: group.cell.settings.cache):
        rivals = (other for other in ranked[:_RIVALS_AT_MOST] if other is not group)
        ratios = [group.against(other, g.TPS).ratio() for other in rivals]
        holds = [ratio.lies_within(1 - MARGIN, None) if ratio else None for ratio in ratios]
        if all(holds):
            size = format_size(group.cell.settings.cache)
            lead = f"Choose cache = {size}: at {_speed(group)}, it is the smallest size that is "
            lead += f"shown to be within {MARGIN:.0%} of the best"
            lead += "." if group is best else f" ({best.mean(g.TPS):,.1f}, with {best.name})."
            notes = [lead]
            if undecided:
                notes.append(f"With more repetitions, {names_of(undecided)} might prove as good.")
            if (swapped := group.mean(TIME_SPENT["Swap"])) > MARGIN * 1000 / group.mean(g.TPS):
                notes.append(f"At {size} Linux already swaps, for {swapped:.1f} ms a transaction.")
            return notes
        if False not in holds:
            undecided.append(group)
    return []


def _by_counts(groups: Sequence[Group]) -> str:
    opening = "The timings cannot tell these cells apart"
    counted = [group for group in groups if group.values(DISK_REQUESTS)]
    ranked = sorted(counted, key=lambda group: group.mean(DISK_REQUESTS))
    if len(ranked) < 2 or not _differ(ranked[0], ranked[-1], DISK_REQUESTS, 2 * _pairs_in(groups)):
        return f"{opening}, and nor can their disk requests: add repetitions, or longer ones."
    fewest, most = ranked[0], ranked[-1]
    return (
        f"{opening}, but the counts can: {most.name} made {most.mean(DISK_REQUESTS):.2f} "
        f"{DISK_REQUESTS.label}, against {fewest.mean(DISK_REQUESTS):.2f} with {fewest.name}."
    )


def _reason(best: Group, worst: Group, searches: int) -> str:
    """What took the most added time, if that too is more than the noise of all that was tried."""
    has_times = all(group.values(TIME_SPENT["Log"]) for group in (best, worst))
    suspects = list(TIME_SPENT.values()) if has_times else [DISK_REQUESTS]
    cause = max(suspects, key=lambda measure: worst.mean(measure) - best.mean(measure))
    more, less = worst.mean(cause), best.mean(cause)
    if more <= less or not _differ(worst, best, cause, searches * len(suspects)):
        return ""
    cost = f"kept {cause.label} busy for {more:.1f} ms a transaction, against {less:.1f}"
    if not has_times:
        cost = f"made {more:.2f} {cause.label}, against {less:.2f}"
    return f"The likely reason why {worst.name} was slow: it {cost} with {best.name}."
