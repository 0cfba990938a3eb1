"""The answer that a report opens with, and why. It says only what the noise allows."""

import itertools
from collections.abc import Sequence

from bufferlab.base.rates import format_ms, format_rate
from bufferlab.base.sizes import format_size
from bufferlab.model.record import Figures, number, number_if_any
from bufferlab.model.waits import WAITS
from bufferlab.report import groups as g
from bufferlab.report.cache_choice import MARGIN, Choice, cache_sweep, choose_cache, margin_of
from bufferlab.report.failures import comparable, failures_in_words
from bufferlab.report.groups import Group, Measure, names_of
from bufferlab.report.resolution import step_of
from bufferlab.report.undecided import times_in_words, what_would_settle
from bufferlab.report.waits import about_during, has_waits, longer_waits
from bufferlab.report.windows import limit_in_words
from bufferlab.stats.intervals import LEVEL, TIMING_NOISE, shared_by

_LISTED_AT_MOST = 8
_REQUESTS = ("data_reads", "data_writes", "swap_reads", "swap_writes")


def _each_transaction(label: str, scale: float, *columns: str, noise: float = 0) -> Measure:
    def of(row: Figures) -> float | None:
        found = [number(row, name) for name in columns if name in row]
        count = number_if_any(row, "transactions")
        return sum(found) * scale / count if found and count else None

    def step(rows: Sequence[Figures]) -> float:
        return scale * max(step_of(name, "transactions", rows) for name in columns)

    return Measure(label, of, 2, least=0, noise=noise, step=step)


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
    """Gives the report's opening paragraphs.

    The first sentence stands alone. Groups that may not be pooled each get their own.
    """
    paragraphs = []
    for kind in sorted({group.host_kind for group in groups}):
        alike = [group for group in groups if group.host_kind == kind]
        if timed := comparable([group for group in alike if group.values(g.TPS)]):
            rates = {group.cell.settings.rate for group in timed}
            has_one_load = rates != {None} and len(rates) == 1
            holds = has_one_load and any(group.holds_the_load for group in timed)
            paragraphs += _about_latency(timed) if holds else _about_throughput(timed)
            paragraphs += [
                about_the_load(x) for x in timed[:_LISTED_AT_MOST] if x.cell.settings.rate
            ]
            paragraphs += [
                f"The SQL beside {x.name}: {words}" for x in timed if (words := about_during(x))
            ][:_LISTED_AT_MOST]
            paragraphs += [
                f"{x.name} is not ranked, since {failures_in_words(x)}."
                for x in alike
                if x.values(g.TPS) and x not in timed
            ][:_LISTED_AT_MOST]
        if commands := [x for x in alike if not x.has_transactions and x.values(g.SECONDS)]:
            measures = [*g.printed_measures(commands), g.SECONDS]
            paragraphs += [_listed(commands, measure) for measure in measures]
    return list(filter(None, paragraphs))


def _listed(groups: Sequence[Group], measure: Measure) -> str:
    """Lists a measure's values without ranking them.

    Only the user knows whether more of their own figure is better.
    """
    found = [group for group in groups if group.values(measure)]
    shown = [f"{x.show(measure)} with {x.name}" for x in found[:_LISTED_AT_MOST]]
    return f"{measure.label}: {'; '.join(shown)}{'; and more' if len(found) > len(shown) else ''}."


def _rate(group: Group, measure: Measure) -> str:
    return format_rate(group.mean(measure))


def _speed(group: Group) -> str:
    measure = g.throughput([group])
    return f"{_rate(group, measure)} {measure.label.lower()}"


def about_the_load(group: Group, subject: str = "") -> str:
    """Says whether a cell holds its `rate`, with how much room, and what limits that."""
    rate, subject = group.cell.settings.rate or 0, subject or group.name
    load, capacity = f"{rate:,g} transactions a second", group.mean(g.CAPACITY)
    slowest = f"99% of them take under {format_ms(group.mean(g.LATENCY_P99))}"
    if not (most := capacity or (group.estimates and group.mean(g.SUSTAINED_TPS))):
        return f"{subject} ran at {load}; {slowest}. With no warm-up, its room is not measured."
    verb = "is estimated to sustain" if group.estimates else "ran, without pauses,"
    reached = f"it {verb} {format_rate(most)}"
    limit = f" The limit is {limit}." if (limit := limit_in_words(group)) else ""
    if not group.holds_the_load:
        verb = "barely holds" if most > rate else "does not hold"
        return f"{subject} {verb} {load}: {reached}.{limit}"
    floor = "at least " if group.rows[0].get("limited_by") in ("clients", "order") else ""
    room = f"There is room for {floor}{most / rate:.1f} times as many: {reached}"
    return f"{subject} holds {load}; {slowest}.{f' {room}.' if capacity else ''}{limit}"


def _about_latency(groups: Sequence[Group]) -> list[str]:
    """Ranks the cells that hold the load by their slowest transactions."""
    holding = (group for group in groups if group.holds_the_load)
    best, *others = sorted(holding, key=lambda group: group.mean(g.LATENCY_P99))
    if len(groups) == 1:
        return []
    if not others:
        return [f"Only {best.name} holds the load."]
    lead = f"{best.name} had the lowest 99th percentile latency, {best.show(g.LATENCY_P99)} ms."
    close = [other for other in others if not _differ(best, other, g.LATENCY_P99)]
    lead = " ".join([lead, _not_shown(best, close, g.LATENCY_P99)]) if close else lead
    return [lead, _reason(best, others[-1], _pairs_in(groups)) if has_waits(groups) else ""]


def _about_throughput(groups: Sequence[Group]) -> list[str]:
    tps, sweep = g.throughput(groups), cache_sweep(groups)
    if sweep and (choice := choose_cache(sweep)).is_shown and not choice.group.is_worsening:
        others = [_what_if(group, choice.group) for group in groups if group not in sweep]
        setting = choice.group.records[0].get("cache_setting", "cache")
        return [*_recommendation(choice, setting), _why_the_slowest_was(sweep), *others]
    ranked = sorted(groups, key=lambda group: -group.mean(tps))
    best, worst = ranked[0], ranked[-1]
    if len(groups) == 1:
        return [f"{best.name} ran {best.show(tps)} {tps.label.lower()}."]
    if min(len(group.records) for group in groups) < 2:
        span = f"from {_rate(worst, tps)} ({worst.name}) to {_speed(best)} ({best.name})"
        return [f"Throughput went {span}; with one repetition, that cannot be told from noise."]
    if not (apart := _widest_gap(groups)):
        timings = _not_shown(best, [worst], tps, _pairs_in(groups))
        return [f"{counts} {timings}" if (counts := _by_counts(groups)) else timings]
    reason = _why_the_slowest_was(groups)
    close = [other for other in ranked[1:] if not _differ(best, other, tps)]
    if not close:
        return [f"{best.name} was the fastest, at {_speed(best)}.", reason]
    fast, slow = apart
    gap = f"{slow.name} was slower than {fast.name}: {_rate(slow, tps)} against {_speed(fast)}"
    return [f"{gap}.", _not_shown(best, close, tps), reason]


def _not_shown(best: Group, close: Sequence[Group], measure: Measure, searches: int = 1) -> str:
    """Gives the estimate against the furthest of the others, and what would settle that."""
    other = min(close, key=lambda group: group.merit(measure))
    lead = f"{best.name} is not shown to be faster than {names_of(close)}"
    if not (ratio := best.gain_over(other, measure, shared_by(searches))):
        return f"{lead}: that needs two repetitions or more."
    times = times_in_words(ratio, f"as fast as {other.name}" if close[1:] else "as fast")
    count = min(len(group.records) for group in (best, other))
    return f"{lead}: it was {times}. {what_would_settle(ratio, count, margin_of(measure))}"


def _widest_gap(groups: Sequence[Group]) -> tuple[Group, Group] | None:
    """Finds a faster cell and a slower. One noisy cell at an end does not hide the others' gap."""
    tps = g.throughput(groups)
    ranked = sorted(groups, key=lambda group: group.mean(tps))
    ends = itertools.product(ranked[-_LISTED_AT_MOST:], ranked[:_LISTED_AT_MOST])
    pairs = [(fast, slow) for fast, slow in ends if fast.mean(tps) > slow.mean(tps)]
    pairs.sort(key=lambda pair: pair[1].mean(tps) - pair[0].mean(tps))
    return next((pair for pair in pairs if _differ(*pair, tps, _pairs_in(groups))), None)


def _why_the_slowest_was(groups: Sequence[Group]) -> str:
    apart = _widest_gap(groups)
    return _reason(*apart, _pairs_in(groups)) if apart else ""


def _pairs_in(groups: Sequence[Group]) -> int:
    """Counts the pairs, since the highest and the lowest were chosen from all of them."""
    return len(groups) * (len(groups) - 1) // 2


def _differ(first: Group, second: Group, measure: Measure, searches: int = 1) -> bool:
    test = first.against(second, measure).difference()
    return bool(test and test.p_value * searches < 1 - LEVEL)


def _recommendation(choice: Choice, setting: str) -> list[str]:
    """Words a choice that is shown to be within the margin."""
    group, best, tps = choice.group, choice.best, g.throughput([choice.group])
    size = format_size(group.cell.settings.cache)
    lead = f"Choose {setting} = {size}: at {_speed(group)}, it is the smallest size that is "
    lead += f"shown to be within {MARGIN:.0%} of the best"
    lead += "." if group is best else f" ({_rate(best, tps)}, with {best.name})."
    notes = [lead]
    if choice.passed_over:
        notes.append(f"That leaves out {names_of(choice.passed_over)}: still getting worse.")
    if choice.undecided:
        notes.append(f"With more repetitions, {names_of(choice.undecided)} might prove as good.")
    if (swapped := group.mean(TIME_SPENT["Swap"])) > MARGIN * 1000 / group.mean(tps):
        notes.append(f"At {size} Linux already swaps, for {swapped:.1f} ms a transaction.")
    return notes


def _what_if(other: Group, chosen: Group) -> str:
    tps = g.throughput([other, chosen])
    cache = other.cell.settings.cache
    resized = f" and a cache of {format_size(cache)}" if cache != chosen.cell.settings.cache else ""
    lead = f"With {other.name}{resized}: {_speed(other)}"
    if not (ratio := other.against(chosen, tps).ratio()):
        return f"{lead}."
    times = times_in_words(ratio, "as many")
    return f"{lead}, {times}{', so no gain is shown' if ratio.low <= 1 else ''}."


def _by_counts(groups: Sequence[Group]) -> str:
    """Names each kind of request that differs. Their sum may not, where one replaces another."""
    clauses = []
    for measure in map(g.readable_measure, (f"{name}/transactions" for name in _REQUESTS)):
        ranked = sorted((x for x in groups if x.values(measure)), key=lambda x: x.mean(measure))
        if ranked[1:] and _differ(
            ranked[0], ranked[-1], measure, len(_REQUESTS) * _pairs_in(groups)
        ):
            fewest, most = ranked[0], ranked[-1]
            clauses.append(
                f"{most.name} made {most.mean(measure):.2f} {measure.label.lower()}, "
                f"against {fewest.mean(measure):.2f} with {fewest.name}"
            )
    return f"The disks' work differs: {'; '.join(clauses)}." if clauses else ""


def _reason(best: Group, worst: Group, searches: int) -> str:
    """Gives what took the most added time, if that too is more than the noise of all that was
    tried.
    """
    if has_waits([best, worst]):
        return "".join(
            f"{worst.name} was slow because a transaction spent {format_ms(x.after_ms)} "
            f"{WAITS[x.wait]}, against {format_ms(x.before_ms)} with {best.name}."
            for x in longer_waits(best, worst, searches)[:1]
        )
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
