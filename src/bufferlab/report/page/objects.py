"""What each table and index held of the cache and cost in reads, and what to do about it."""

import statistics
from dataclasses import dataclass
from typing import Literal

from bufferlab.report.groups import Group

# One share must be this many times the other, and large enough to be worth a pool.
_LOPSIDED = 2
_LEAST_SHARE = 0.02


@dataclass(frozen=True)
class Usage:
    """One object's means over the repetitions. What the engine does not count is None."""

    name: str
    """The object's."""
    kind: str
    """`table`, `index` or `cache`."""
    pages: float | None
    """Cached, at a window's end."""
    reads: float | None
    """Physical, in a window."""
    cache_share: float | None
    """Of all objects' pages."""
    read_share: float | None
    """Of all objects' reads."""

    @property
    def advice(self) -> str:
        """Applies Closson's rule: keep what earns its place, and confine what is read and not
        reused.
        """
        if self.cache_share is None or self.read_share is None:
            return ""
        if self.cache_share >= max(_LEAST_SHARE, _LOPSIDED * self.read_share):
            return "keep"
        if self.read_share >= max(_LEAST_SHARE, _LOPSIDED * self.cache_share):
            return "recycle"
        return ""


def usages(group: Group) -> list[Usage]:
    """Gives each object's use of the cache, with the most read first."""
    repetitions = [record.get("objects", {}) for record in group.records]
    kinds = {name: found["kind"] for objects in repetitions for name, found in objects.items()}

    def means(count: Literal["cached_pages", "physical_reads"]) -> dict[str, float]:
        found = {n: [each[n][count] if n in each else 0 for each in repetitions] for n in kinds}
        known = {n: [x for x in values if x is not None] for n, values in found.items()}
        return {n: statistics.fmean(known[n]) for n in kinds if known[n] == found[n]}

    def share(of: dict[str, float], name: str) -> float | None:
        return of[name] / (sum(of.values()) or 1) if name in of else None

    pages, reads = means("cached_pages"), means("physical_reads")
    return [
        Usage(n, kinds[n], pages.get(n), reads.get(n), share(pages, n), share(reads, n))
        for n in sorted(kinds, key=lambda n: (-reads.get(n, 0), -pages.get(n, 0), n))
    ]


def advice(found: list[Usage], page_size: int) -> str:
    if any(usage.pages is None or usage.reads is None for usage in found):
        return (
            "Advice on what to keep needs both pages and reads, and this engine counts only one. "
            "PostgreSQL 15 and Oracle count both."
        )
    sentences = []
    for kind, words in (("keep", "Keep"), ("recycle", "Give a small RECYCLE pool to")):
        if chosen := [usage for usage in found if usage.advice == kind]:
            megabytes = sum(usage.pages or 0 for usage in chosen) * page_size / 2**20
            sentences.append(
                f"{words} {', '.join(usage.name for usage in chosen)}: "
                f"{sum(usage.cache_share or 0 for usage in chosen):.0%} of the cached pages "
                f"({megabytes:.0f} MB), and "
                f"{sum(usage.read_share or 0 for usage in chosen):.0%} of the physical reads."
            )
    return " ".join(sentences) or (
        "No object stands out: each one's share of the reads is close to its share of the cache, "
        "so a second pool has little to offer."
    )
