"""Finds which of the lab's queries a user's own tree of an engine no longer answers."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from bufferlab.base.errors import LabError
from bufferlab.model.record import Figures

if TYPE_CHECKING:
    from bufferlab.engines.database import Database

_CYCLES = ("sustained_*", "whole_cycles", "cycle_transactions")
COLUMNS = {
    "counters": ("db_*_reads", "db_hit_ratio", "db_deferred_pages", "share_*"),
    "changes": ("db_changed_rows", "db_new_pages", *_CYCLES),
    "housekeeping": ("db_log_bytes", "*checkpoint_*", "*vacuum_*", *_CYCLES),
    "objects": ("reads_of_*", "pages_of_*"),
    "deadlocks": ("deadlocks",),
    "contents": (),  # Without a list of the cache's pages, the warm-up does the fill's work.
}
"""Patterns of the columns that rest on each kind of query."""


def unfit_queries(database: "Database") -> set[str]:
    """Tries each kind on a server that has just started."""
    engine, work = database.engine, database.own_work

    def have_rows(queries: Iterable[str], wanted: Mapping[str, tuple[str, ...]]) -> bool:
        found = {row[0] for query in queries for row in database.query(query)}
        return found >= {row for rows in wanted.values() for row in rows}

    def run(*queries: str) -> bool:
        return have_rows(filter(None, queries), {})

    def follow() -> bool:
        if keeping := database.housekeeping:
            rows = database.query(keeping.activity_query)
            keeping.look({name: int(value or 0) for name, value in rows})
        return True

    settings, clients = database.settings, (engine.publishing_sql, engine.others_query)
    trials: dict[str, Callable[[], bool]] = {
        "counters": lambda: have_rows(engine.counter_queries, engine.counts) and run(*clients),
        "changes": lambda: have_rows(engine.change_queries, engine.changes) and run(*clients),
        "housekeeping": follow,
        "objects": lambda: not settings.by_object or run(engine.objects_query(settings)),
        "deadlocks": lambda: bool(database.query(work.deadlocks_query)),
        "contents": lambda: not settings.warmup_seconds or run(work.files_query, work.cached_query),
    }
    unfit = set(trials)
    for kind, trial in trials.items():
        with suppress(LabError, LookupError):
            unfit -= {kind} if trial() else set()
    database.guest.require_health()
    return unfit


def emptied(results: Figures, unfit: Iterable[str]) -> list[str]:
    """Empties the columns that rest on those kinds, and names them."""
    patterns = [pattern for kind in sorted(unfit) for pattern in COLUMNS[kind]]
    names: list[str] = []
    for pattern in patterns:
        found = [name for name in results if fnmatchcase(name, pattern)]
        results |= dict.fromkeys(found)
        names += found or [pattern]
    return list(dict.fromkeys(names))
