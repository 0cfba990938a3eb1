"""What the caches and the disks did at the chosen size."""

from bufferlab.advice.decision import Verdict
from bufferlab.report import groups as g
from bufferlab.report.groups import Group
from bufferlab.report.page.findings import from_machine
from bufferlab.report.page.headline import TIME_SPENT
from bufferlab.report.page.objects import usages

_OBJECTS_NAMED = 5
_MUCH_SWAPPING = 0.05


def reasons_for(verdict: Verdict) -> list[str]:
    size = verdict.question.size_of(verdict.chosen.cell.name) or ""
    cells = [*verdict.sweep, *(gain.cell for gain in verdict.what_ifs)]
    return list(
        filter(None, [_counts_at(verdict), _misses(verdict.chosen, size), from_machine(cells)])
    )


def _counts_at(verdict: Verdict) -> str:
    def counts(group: Group) -> str:
        reads = group.mean(g.DATA_READS) + group.mean(g.SWAP_READS)
        return (
            f"At {verdict.question.size_of(group.cell.name)} the cache served "
            f"{group.mean(g.DB_HITS):.1f}% of the requests for a page, and a transaction read the "
            f"disk {reads:.2f} times."
        )

    chosen, other = verdict.chosen, verdict.today or verdict.sweep[0]
    reasons = [
        counts(chosen),
        *([] if other.cell.settings.cache == chosen.cell.settings.cache else [counts(other)]),
    ]
    if other.mean(g.SHARES["page_cache"]) > other.mean(g.SHARES["disk"]):
        reasons.append(f"Linux's own cache then held {other.mean(g.PAGE_HITS):.0f}% of the rest.")
    swapped = chosen.mean(TIME_SPENT["Swap"])
    if not chosen.cell.settings.rate and swapped > _MUCH_SWAPPING * 1000 / chosen.mean(g.TPS):
        reasons.append(f"Linux already swaps, for {swapped:.1f} ms a transaction.")
    return " ".join(reasons)


def _misses(chosen: Group, size: str) -> str:
    if not (found := usages(chosen)):
        return ""
    if any(usage.kind == "cache" for usage in found):
        return (
            "These tables' misses are not counted by table or index. What their cache does not "
            "hold, as all of MyISAM's rows, is left to Linux's page cache and needs the spare RAM."
        )
    if all(usage.reads is None for usage in found):
        held = [f"{x.name} ({x.kind}) {x.cache_share:.0%}" for x in found if _counts(x.cache_share)]
        lead = "InnoDB does not count misses by table or index"
        names = ", ".join(held[:_OBJECTS_NAMED])
        return f"{lead}. At {size} its cache held {names}." if held else f"{lead}."
    missing = [f"{x.name} ({x.kind}) {x.read_share:.0%}" for x in found if _counts(x.read_share)]
    if not missing:
        return f"At {size}, no table or index missed the cache."
    return f"At {size}, the misses came from {', '.join(missing[:_OBJECTS_NAMED])}."


def _counts(share: float | None) -> bool:
    return (share or 0) >= 0.01
