"""The shipped experiments whose figures the manual states."""

from collections.abc import Iterator
from functools import cache

from bufferlab.bench.figures import Figure
from bufferlab.bench.processes import cost_of
from bufferlab.bench.session import Session
from bufferlab.report import groups as g
from bufferlab.results.store import Results, load_results

DEFAULT = "cache-size"
_COLUMNS = {
    "transactions a second": g.TPS,
    "database hits, %": g.DB_HITS,
    "page cache hits, %": g.PAGE_HITS,
    **{
        f"{words}, ms": g.exact_measure(f"wait_{wait}_us/transactions", 1e-3)
        for wait, words in {"data": "data disk", "swap": "swap", "log": "log"}.items()
    },
}
_PUBLISHED_LOOK_UPS = 4035, 3772, 259, 156, 119
"""A second, for innodb-cliff's cells."""


@cache
def timed_run(session: Session, name: str, profile: str = "default") -> tuple[Results, float]:
    """Gives the results, and the command's seconds."""
    out = session.new_folder(name)
    if name == DEFAULT:  # Its time is compared, so a build must not count.
        cost_of("build", "--dataset", "large")
    seconds = cost_of("run", name, f"--profile={profile}", "--out", out).seconds
    return load_results(out), seconds


def default_experiment(session: Session) -> Iterator[Figure]:
    for group in g.groups_of(timed_run(session, DEFAULT)[0]):
        for column, measure in _COLUMNS.items():
            values = group.values(measure)
            shown = values if measure is g.TPS or not values else [group.mean(measure)]
            yield Figure(group.name, column, shown)


def innodb_cliff(session: Session) -> Iterator[Figure]:
    groups = g.groups_of(timed_run(session, "innodb-cliff", "modern")[0])
    ours = [group.mean(g.TPS) for group in groups]
    for whose, speeds in (("published", _PUBLISHED_LOOK_UPS), ("the lab", ours)):
        for group, speed in zip(groups, speeds, strict=True):
            yield Figure(f"{whose}, look-ups a second", group.name, [speed])
            yield Figure(f"{whose}, over its last", group.name, [speed / speeds[-1]])


def side_load(session: Session) -> Iterator[Figure]:
    for group in g.groups_of(timed_run(session, "side-load", "modern")[0]):
        yield Figure(group.name, "transactions a second", group.values(g.exact_measure("out_tps")))
