"""What `advise` ends with: the causes of the misses, what carries over, and the choice."""

from collections.abc import Sequence

from bufferlab.base.errors import LabError
from bufferlab.base.sizes import MIB, format_size
from bufferlab.report import groups as g
from bufferlab.report.answer import recommendation, what_if
from bufferlab.report.caveats import row_security
from bufferlab.report.choice import choose_cache
from bufferlab.report.findings import from_machine
from bufferlab.report.groups import Group
from bufferlab.report.objects import usages

_OBJECTS_NAMED = 5
_MUCH_WRITING = 0.25


def advice(groups: Sequence[Group], what_ifs: Sequence[str], setting: str) -> list[str]:
    """Gives the answer's paragraphs. `what_ifs` names the cells that are no part of the sweep."""
    timed = [group for group in groups if group.values(g.TPS)]
    if not (sweep := [group for group in timed if group.name not in what_ifs]):
        raise LabError("no size of cache was measured, so there is nothing to choose from")
    choice = choose_cache(sweep)
    chosen = choice.group
    answer = [*recommendation(choice, setting), *_why(chosen, sweep)]
    return [
        _misses(chosen),
        " ".join(filter(None, [_what_carries_over(chosen), from_machine(timed)])),
        " ".join(filter(None, [*answer, row_security(timed)])),
        *(what_if(group, chosen) for group in timed if group.name in what_ifs),
    ]


def _why(chosen: Group, sweep: Sequence[Group]) -> list[str]:
    def counts(group: Group) -> str:
        reads = group.mean(g.DATA_READS) + group.mean(g.SWAP_READS)
        return f"hit {group.mean(g.DB_HITS):.1f}%, with {reads:.2f} disk reads a transaction"

    smallest = min(sweep, key=lambda group: group.cell.settings.cache)
    size = format_size(smallest.cell.settings.cache)
    other = (
        ", and nothing smaller was tried" if smallest is chosen else f"; {size} {counts(smallest)}"
    )
    reasons = [f"It {counts(chosen)}{other}."]
    if chosen.mean(g.SHARES["page_cache"]) > chosen.mean(g.SHARES["disk"]):
        reasons.append(f"Linux's page cache served {chosen.mean(g.PAGE_HITS):.0f}% of its misses.")
    if (lost := 1 - chosen.mean(g.SUSTAINED_TPS) / chosen.mean(g.TPS)) > _MUCH_WRITING:
        reasons.append(f"In a long run, writing changed pages costs {lost:.0%} of the speed.")
    return reasons


def _misses(chosen: Group) -> str:
    found, size = usages(chosen), format_size(chosen.cell.settings.cache)
    if any(usage.kind == "cache" for usage in found):
        return (
            "These tables' misses are not counted by table or index. What their cache does not "
            "hold, as all of MyISAM's rows, is left to Linux's page cache and needs the spare RAM."
        )
    if all(usage.reads is None for usage in found):
        held = [f"{x.name} ({x.kind}) {x.cache_share:.0%}" for x in found if _counts(x.cache_share)]
        lead = "InnoDB does not count misses by table or index"
        return f"{lead}. At {size} its cache held {', '.join(held[:_OBJECTS_NAMED])}."
    missing = [f"{x.name} ({x.kind}) {x.read_share:.0%}" for x in found if _counts(x.read_share)]
    if not missing:
        return f"At {size}, no table or index missed the cache."
    return f"At {size}, the misses came from {', '.join(missing[:_OBJECTS_NAMED])}."


def _counts(share: float | None) -> bool:
    return (share or 0) >= 0.01


def _what_carries_over(chosen: Group) -> str:
    settings, data = chosen.cell.settings, chosen.records[0]["dataset"]["bytes_on_disk"]
    return (
        "What carries over to a larger server: hit ratios, disk requests a transaction and the "
        f"order of the sizes, if the data files ({data // MIB} MB), the RAM "
        f"({format_size(settings.ram)}) and the cache grow in proportion, and the script asks for "
        "rows as your users do. What does not: transactions a second and latencies, which are "
        f"those of the guest's CPUs ({settings.cpus} of {settings.mips} mips) and the drive "
        f"`{settings.disk_speed}`; what the CPUs' own caches cost; and the memory that more "
        "connections and larger sorts would take."
    )
