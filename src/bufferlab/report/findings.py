"""Says in plain words what the numbers show. Every sentence is computed from them."""

import itertools
from collections.abc import Sequence

from bufferlab.base.sizes import format_size
from bufferlab.report import groups as g
from bufferlab.report.groups import Group, Measure
from bufferlab.stats.comparisons import difference, holm
from bufferlab.stats.intervals import LEVEL

_NAMES_AT_MOST = 8
# Below this, swap is a stray page now and then, and explains nothing.
_SWAP_READS_THAT_MATTER = 0.05


def overall(groups: Sequence[Group]) -> list[str]:
    kinds = sorted({group.host_kind for group in groups})
    paragraphs = []
    for kind in kinds:
        alike = [group for group in groups if group.host_kind == kind and group.values(g.TPS)]
        if alike:
            best = max(alike, key=lambda group: group.mean(g.TPS))
            others = [group for group in alike if group is not best]
            paragraphs += [_best(best, others), _why(best, others), _swap_cost(best, others)]
    paragraphs += [trend(groups, measure) for measure in g.printed_measures(groups)]
    if commands := [group for group in groups if not group.has_transactions]:
        paragraphs.append(trend(commands, g.SECONDS))
    return list(filter(None, [*paragraphs, *map(_out_of_memory, groups), _deferred(groups)]))


def _out_of_memory(group: Group) -> str:
    causes = [record["cause"] for record in group.records if "cause" in record]
    if not causes:
        return ""
    return (
        f"{group.name} ran out of memory in {len(causes)} of {len(group.records)} repetitions. "
        f"The guest said: {causes[0]}"
    )


def names_of(groups: Sequence[Group]) -> str:
    names = [group.name for group in groups[:_NAMES_AT_MOST]]
    if len(groups) > _NAMES_AT_MOST:
        names.append(f"{len(groups) - _NAMES_AT_MOST} more")
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _best(best: Group, others: Sequence[Group]) -> str:
    if not others:
        return f"{best.name} ran {best.show(g.TPS)} transactions a second."
    sentence = f"The best was {best.name}, at {best.show(g.TPS)} transactions a second."
    tests = [difference(other.values(g.TPS), best.values(g.TPS)) for other in others]
    if not any(tests):
        return f"{sentence} With one repetition, its lead cannot be told from noise."
    adjusted = holm([test.p_value if test else 1.0 for test in tests])
    close = [other for other, p in zip(others, adjusted, strict=True) if p >= 1 - LEVEL]
    if not close:
        return f"{sentence} Its lead over every other cell is larger than the noise."
    return f"{sentence} These repetitions cannot tell it from {names_of(close)}."


def _disk_work(group: Group) -> str:
    return (
        f"{group.mean(g.DATA_READS):.2f} data reads, {group.mean(g.DATA_WRITES):.2f} data writes "
        f"and {group.mean(g.SWAP_READS):.2f} swap reads"
    )


def _requests(group: Group) -> float:
    return sum(group.mean(measure) for measure in (g.DATA_READS, g.DATA_WRITES, g.SWAP_READS))


def _why(best: Group, others: Sequence[Group]) -> str:
    sentence = f"A transaction there cost {_disk_work(best)}."
    if not others:
        return sentence
    worst = min(others, key=lambda group: group.mean(g.TPS))
    gap = difference(worst.values(g.TPS), best.values(g.TPS))
    if gap and gap.p_value >= 1 - LEVEL:
        reason = "The gap between the two may be noise."
    elif _requests(best) < _requests(worst):
        reason = "Waiting less for the disks is the likely reason for the gap."
    else:
        reason = "So the number of disk requests does not explain the gap."
    sentence += f" In the slowest cell, {worst.name}, it cost {_disk_work(worst)}. {reason}"
    smallest = min(others, key=lambda group: group.cell.settings.cache)
    missed = 100 - smallest.mean(g.DB_HITS)
    if smallest.cell.settings.cache < best.cell.settings.cache and smallest.mean(g.PAGE_HITS) > 10:
        sentence += (
            f" With the smallest cache, {format_size(smallest.cell.settings.cache)}, the database "
            f"missed {missed:.1f}% of its reads, but the kernel used the spare memory: the page "
            f"cache served {smallest.mean(g.PAGE_HITS):.0f}% of those misses."
        )
    return sentence


def _swap_cost(best: Group, others: Sequence[Group]) -> str:
    most = max([best, *others], key=lambda group: group.mean(g.SWAP_READS))
    if most.mean(g.SWAP_READS) < _SWAP_READS_THAT_MATTER:
        return "No cell read a noticeable amount from swap."
    calm = [c for c in (best, *others) if c.mean(g.SWAP_READS) < _SWAP_READS_THAT_MATTER]
    sentence = (
        f"What swapping costs: with {most.name}, the database reported a hit ratio of "
        f"{most.mean(g.DB_HITS):.1f}%, but an estimated {most.mean(g.SHARES['swap']):.1f}% of its "
        f"reads were hits on memory that Linux had to fetch from swap. It ran "
        f"{most.mean(g.TPS):.1f} transactions a second"
    )
    if not calm:
        return f"{sentence}. Every cell swapped, so there is none to set it against."
    rival = max(calm, key=lambda group: group.mean(g.TPS))
    return (
        f"{sentence}, {most.mean(g.TPS) / rival.mean(g.TPS):.0%} of the rate of the best cell that "
        f"did not swap ({rival.name}), with a 95th percentile latency of "
        f"{most.mean(g.LATENCY_P95):.0f} ms against {rival.mean(g.LATENCY_P95):.0f} ms."
    )


def _deferred(groups: Sequence[Group]) -> str:
    per_transaction = g.exact_measure("db_deferred_pages/transactions")
    behind = [group for group in groups if group.mean(per_transaction) > 0.1]
    if not behind:
        return ""
    where = "in every cell" if len(behind) == len(groups) else f"with {names_of(behind)}"
    return (
        f"A caveat: {where}, the database's dirty pages were still growing, so some "
        "of the writing was put off past the end of the measurement. A much longer run would "
        "have to pay for it."
    )


def trend(groups: Sequence[Group], measure: Measure) -> str:
    """The sentence above a plot."""
    found = [group for group in groups if group.values(measure)]
    if not found:
        return "No event of this kind was counted."

    def at(group: Group) -> str:
        return f"{measure.show(group.estimate(measure), interval=False)} ({group.name})"

    means = [group.mean(measure) for group in found]
    low, high = found[means.index(min(means))], found[means.index(max(means))]
    if min(means) == max(means):
        return f"{measure.label}: {measure.show(low.estimate(measure), interval=False)} throughout."
    steps = [later - earlier for earlier, later in itertools.pairwise(means)]
    if len(steps) > 1 and min(steps) > 0:
        return f"{measure.label}: up at every step, from {at(low)} to {at(high)}."
    if len(steps) > 1 and max(steps) < 0:
        return f"{measure.label}: down at every step, from {at(high)} to {at(low)}."
    return f"{measure.label}: lowest {at(low)}, highest {at(high)}."


def totals(groups: Sequence[Group], counter: str, label: str) -> str:
    """The sentence above a counter's running totals."""
    return trend(groups, Measure(f"{label} by the end", g.exact_measure(counter).of, 0))


def who_served(groups: Sequence[Group]) -> str:
    found = [group for group in groups if group.values(g.SHARES["database"])]
    if not found:
        return ""
    parts = []
    for layer, words in (("page_cache", "the page cache"), ("swap", "swap"), ("disk", "the disk")):
        most = max(found, key=lambda group: group.mean(g.SHARES[layer]))
        share = most.mean(g.SHARES[layer])
        parts.append(
            f"{words} up to {share:.1f}% ({most.name})"
            if share >= 0.05
            else f"{words} next to none"
        )
    least = min(group.mean(g.SHARES["database"]) for group in found)
    return f"The database's cache served at least {least:.1f}% of reads; {'; '.join(parts)}."
