"""Which layer served the database's logical reads."""

from collections.abc import Mapping

from bufferlab.engines.base import Engine
from bufferlab.model.settings import Settings

LAYERS = ("database", "page_cache", "swap", "zswap", "disk")


def shares_served(
    counts: Mapping[str, int], engine: Engine, settings: Settings
) -> dict[str, float | None]:
    """Shares that add up to 1, or Nones if they cannot be known.

    The database counts a page that it found in swap as a hit, so swap's share is carved out of
    those. It is an estimate: it takes every byte that was wanted from swap for a byte of the cache.
    It is divided between zswap and the swap disk as their pages are.
    """
    logical = counts["db_logical_reads"]
    lacks_counters = "page_hits" not in counts and settings.io == "buffered"
    if not logical or not engine.caches_all_reads or lacks_counters:
        return {f"share_{layer}": None for layer in LAYERS}
    missed = min(1.0, counts["db_physical_reads"] / logical)
    # With direct I/O, whatever the page cache served was some other file.
    page_reads = counts["page_hits"] + counts["page_misses"] if settings.io == "buffered" else 0
    page_cache = missed * counts["page_hits"] / page_reads if page_reads else 0.0
    unused = counts.get("swap_read_ahead_pages", 0) - counts.get("swap_read_ahead_hits", 0)
    pages = counts["swap_in_pages"] + counts.get("zswap_loads", 0)
    wanted = max(0, pages - unused) * 4096
    swap = min(1 - missed, wanted / engine.page_size(settings) / logical)
    zswap = swap * counts.get("zswap_loads", 0) / max(1, pages)
    served = (1 - missed - swap, page_cache, swap - zswap, zswap, missed - page_cache)
    return {f"share_{layer}": share for layer, share in zip(LAYERS, served, strict=True)}
