"""Which layer served the database's logical reads."""

from collections.abc import Mapping

LAYERS = ("database", "page_cache", "swap", "disk")


def shares_served(counts: Mapping[str, int], db_page_size: int) -> dict[str, float | None]:
    """Four shares that add up to 1, or four Nones if nothing was read.

    The database counts a page that it found in swap as a hit, so swap's share is carved out of
    those. It is an estimate: it takes every byte swapped in for a byte of the database's cache.
    """
    logical = counts["db_logical_reads"]
    if not logical:
        return {f"share_{layer}": None for layer in LAYERS}
    missed = min(1.0, counts["db_physical_reads"] / logical)
    page_reads = counts["page_hits"] + counts["page_misses"]
    page_cache = missed * counts["page_hits"] / page_reads if page_reads else 0.0
    swap = min(1 - missed, counts["swap_in_pages"] * 4096 / db_page_size / logical)
    served = (1 - missed - swap, page_cache, swap, missed - page_cache)
    return {f"share_{layer}": share for layer, share in zip(LAYERS, served, strict=True)}
