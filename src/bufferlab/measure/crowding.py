"""The disk reads that a long run's log causes, by pushing data out of the kernel's cache.

MGLRU evicts files' pages nearly in the order in which they came, however often they were read.
The log therefore drives the data out in waves, each many times as long as a window. A window would
meet a crest or a trough by chance, so it is kept clear of them, and their average is added.
"""

from bufferlab.engines.database import Database
from bufferlab.measure.evidence import Evidence, PageCache
from bufferlab.measure.writing import LONGEST, Load, least

_CYCLES_KEPT = 2  # Of log files. The server then writes over them, which takes no more room.


def is_crowded_by_the_log(database: Database) -> bool:
    journal, settings = database.journal, database.settings
    if not (journal and journal.takes_new_files and settings.io == "buffered"):
        return False
    mglru = database.guest.attempt("cat /sys/kernel/mm/lru_gen/enabled")
    return not mglru.status and int(mglru.text, 16) != 0


def displaced_reads(seen: Evidence, load: Load) -> float:
    """Gives the reads for each transaction that a long run has beyond the window's."""
    if not (cache := seen.page_cache):
        return 0
    kept = _CYCLES_KEPT * load.transactions * load.log_bytes
    long_run = _reads(seen, cache, load.log_bytes, kept)
    return max(0, long_run - _reads(seen, cache, seen.log_bytes, cache.windows_log / 2))


def _reads(seen: Evidence, cache: PageCache, log_bytes: float, most_log: float) -> float:
    """Solves a cache in which every page stays equally long, and any is as likely to be wanted."""

    def absent(stay: float) -> float:
        return 1 / (1 + stay * seen.misses * seen.page_size / cache.data_in_use)

    def room_left(stay: float) -> float:
        return cache.size - cache.data_in_use * (1 - absent(stay)) - min(most_log, log_bytes * stay)

    stay = least(1, LONGEST, room_left)
    return seen.misses * absent(stay) if stay < LONGEST else 0
