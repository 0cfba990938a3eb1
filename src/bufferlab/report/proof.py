"""Sets a replay's work against what the user's server counted for the same transactions."""

from collections.abc import Iterator

from bufferlab.base.rates import format_ms
from bufferlab.measure.constants import HELD_BACK_SHARE
from bufferlab.report.groups import Group, exact_measure

MARGINS = {"rows changed": 0.05, "page requests": 0.2}
"""Beyond these, the replay did other work. Misses and log bytes also follow from the state of the
cache and the time of the last checkpoint, and a server counts some of a driver's messages as
transactions. So those are shown and not judged."""
_FIGURES = "transactions", "rows changed", "page requests", "misses", "log bytes"
HEADINGS = ("", "your server", "the lab", "ratio")
# The server's own housekeeping adds a few.
_SLACK = {"rows changed": 20, "page requests": 1000}
_FEW_EMPTY = 0.01


def _figures(group: Group) -> dict[str, tuple[float, float]]:
    """Gives the server's count and the lab's mean, by the figure's name."""
    proofs = [record["proof"] for record in group.records if "proof" in record]
    names = [x for x in _FIGURES if proofs and x in proofs[0]["server"] and x in proofs[0]["lab"]]
    return {
        x: (proofs[0]["server"][x], sum(y["lab"][x] for y in proofs) / len(proofs)) for x in names
    }


def proof_rows(group: Group) -> list[list[str]]:
    return [
        [name, f"{theirs:,.0f}", f"{ours:,.0f}", f"{ours / theirs:.2f}" if theirs else ""]
        for name, (theirs, ours) in _figures(group).items()
    ]


def proof_figures(group: Group) -> dict[str, dict[str, float]]:
    found = _figures(group).items()
    return {name.replace(" ", "_"): {"server": x, "lab": y} for name, (x, y) in found}


def other_work(group: Group) -> str:
    """Says how the replay's work differs beyond the margins, or gives empty if it does not."""
    differences = []
    for name, (theirs, ours) in _figures(group).items():
        # A log states a statement's own rows, and not those of its triggers.
        proof = group.records[0]["proof"]
        gap = theirs - ours if proof["source"] == "log" else abs(theirs - ours)
        if name in MARGINS and gap > (MARGINS[name] + proof["lag"]) * theirs + _SLACK[name]:
            differences.append(
                f"{ours:,.0f} {name} where yours had {theirs:,.0f} (margin {MARGINS[name]:.0%})"
            )
    return " and ".join(differences)


def is_behind_for_order(group: Group) -> bool:
    """Says whether a paced replay fell behind because it had to keep the log's order."""
    return group.falls_behind and group.rows[0].get("limited_by") == "order"


def held_back(group: Group) -> str:
    """Warns where a paced window's latency is much the log's order, and so not the server's."""
    waited, count, mean_ms = (
        group.mean(exact_measure(name))
        for name in ("order_wait_seconds", "transactions", "latency_mean_ms")
    )
    is_much = waited * 1000 > HELD_BACK_SHARE * count * mean_ms
    if not (group.cell.settings.rate and (is_behind_for_order(group) or is_much)):
        return ""
    return (
        f"With {group.name}, a transaction waited {format_ms(waited * 1000 / count)} for others "
        "that had already ended on your server. So this machine is slower than yours, and its "
        "latencies are too high. Check its disk and CPUs or, if your sessions do not use each "
        "other's rows, set order=sessions."
    )


def doubts(group: Group) -> Iterator[str]:
    """Says what the counts leave open."""
    record = group.records[0]
    if "proof" in record and not record["proof"]["server"]:
        yield "The server's counters do not cover the window's part of the log, so it is unchecked."
    writes, empty = (group.mean(exact_measure(x)) for x in ("row_writes", "empty_writes"))
    if empty > _FEW_EMPTY * writes and not _figures(group):
        yield (
            f"{empty:,.0f} of the {writes:,.0f} UPDATEs and DELETEs found no row. If they did on "
            "your server, the dump does not match the log: bufferlab capture takes both together."
        )
