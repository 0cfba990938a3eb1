"""Says in plain words what the numbers show. Every sentence is computed from them."""

import itertools
from collections.abc import Sequence

from bufferlab.base.rates import format_ms, format_rate
from bufferlab.report import groups as g
from bufferlab.report.failures import comparable
from bufferlab.report.groups import Group, Measure, names_of

# Below this, swap is a stray page now and then, and explains nothing.
SWAP_READS_THAT_MATTER = 0.05


def observations(groups: Sequence[Group]) -> list[str]:
    """Gives what is worth knowing beside the answer."""
    paragraphs = []
    for kind in sorted({group.host_kind for group in groups}):
        if alike := comparable([x for x in groups if x.host_kind == kind and x.values(g.TPS)]):
            paragraphs += [_double_caching(alike), _swap_cost(alike)]
    paragraphs += map(_out_of_memory, groups)
    return list(filter(None, [*paragraphs, from_machine(groups)]))


def from_machine(groups: Sequence[Group]) -> str:
    """Says which of the server's variables followed the machine, and what they were."""
    variables: dict[str, dict[str, list[Group]]] = {}
    for group in groups:
        for name, value in group.records[0].get("from_machine", {}).items():
            variables.setdefault(name, {}).setdefault(value, []).append(group)
    clauses = []
    for name, values in variables.items():
        (usual, most), *others = sorted(values.items(), key=lambda each: -len(each[1]))
        if len(most) + sum(len(cells) for _, cells in others) < len(groups):
            usual += f" with {names_of(most)}"
        exceptions = ", ".join(f"{value} with {names_of(cells)}" for value, cells in others)
        clauses.append(f"{name} = {usual} ({exceptions})" if others else f"{name} = {usual}")
    if not clauses:
        return ""
    return (
        f"The planner's settings followed the guest's RAM and drive: {'; '.join(clauses)}. "
        "To use your server's own, list them under the setting options."
    )


def _out_of_memory(group: Group) -> str:
    causes = [record["cause"] for record in group.records if "cause" in record]
    if not causes:
        return ""
    return (
        f"{group.name} ran out of memory in {len(causes)} of {len(group.records)} repetitions. "
        f"The guest said: {causes[0]}"
    )


def _double_caching(groups: Sequence[Group]) -> str:
    smallest = min(groups, key=lambda group: group.cell.settings.cache)
    if smallest.mean(g.SHARES["page_cache"]) < 0.1:
        return ""
    return (
        f"With {smallest.name} the database missed {100 - smallest.mean(g.DB_HITS):.1f}% of its "
        "reads, but the kernel used the spare memory: the page cache served "
        f"{smallest.mean(g.PAGE_HITS):.0f}% of those misses."
    )


def _swap_cost(groups: Sequence[Group]) -> str:
    most = max(groups, key=lambda group: group.mean(g.SWAP_READS))
    if most.mean(g.SWAP_READS) < SWAP_READS_THAT_MATTER:
        return ""
    calm = [group for group in groups if group.mean(g.SWAP_READS) < SWAP_READS_THAT_MATTER]
    sentence = (
        f"What swapping costs: with {most.name}, the database reported a hit ratio of "
        f"{most.mean(g.DB_HITS):.1f}%"
    )
    if most.values(g.SHARES["swap"]):
        sentence += (
            f", but an estimated {most.mean(g.SHARES['swap']):.1f}% of its reads were hits on "
            "memory that Linux had to fetch from swap"
        )
    sentence += f". It ran {format_rate(most.mean(g.TPS))} transactions a second"
    if not calm:
        return f"{sentence}. Every cell swapped, so there is none to set it against."
    rival = max(calm, key=lambda group: group.mean(g.TPS))
    return (
        f"{sentence}, {most.mean(g.TPS) / rival.mean(g.TPS):.0%} of the rate of the best cell that "
        f"did not swap ({rival.name}), with a 95th percentile latency of "
        f"{format_ms(most.mean(g.LATENCY_P95))} against {format_ms(rival.mean(g.LATENCY_P95))}."
    )


def trend(groups: Sequence[Group], measure: Measure) -> str:
    """Gives the sentence above a plot."""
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


def who_served(groups: Sequence[Group]) -> str:
    found = [group for group in groups if group.values(g.SHARES["database"])]
    if not found:
        return ""
    parts = []
    layers = {"page_cache": "the page cache", "swap": "swap", "disk": "the disk"}
    if any(group.mean(g.SHARES["zswap"]) for group in found):
        layers["zswap"] = "zswap"
    for layer, words in layers.items():
        most = max(found, key=lambda group: group.mean(g.SHARES[layer]))
        share = most.mean(g.SHARES[layer])
        parts.append(
            f"{words} up to {share:.1f}% ({most.name})"
            if share >= 0.05
            else f"{words} next to none"
        )
    least = min(group.mean(g.SHARES["database"]) for group in found)
    return f"The database's cache served at least {least:.1f}% of reads; {'; '.join(parts)}."
