"""Warnings about what else may have affected a run's timings."""

from collections.abc import Iterator, Sequence
from itertools import islice

from bufferlab.inputs.rules import cautions
from bufferlab.model.image import unpinned_note
from bufferlab.report import groups as g
from bufferlab.report.failures import failed_share, failures_in_words
from bufferlab.report.groups import Group, names_of
from bufferlab.report.proof import doubts, held_back, other_work
from bufferlab.report.windows import drifting
from bufferlab.results.migration import former_limits
from bufferlab.results.store import Results

_TABLES_NAMED, _CELLS_NAMED = 10, 3


def caveats(groups: Sequence[Group]) -> Iterator[str]:
    yield from failed_transactions(groups)
    yield from drifting(groups)
    for caution in cautions([group.cell.settings for group in groups]):
        yield f"{caution[0].upper()}{caution[1:]}."
    yield from former_limits(group.cell.settings for group in groups)
    yield from filter(None, [_dumps_date(groups), row_security(groups)])
    yield from unlike_their_files(groups)
    yield from islice(filter(None, map(held_back, groups)), 1)
    if groups and all(map(other_work, groups)):
        yield f"The replay did other work than your server: {other_work(groups[0])}."
    if unfit := sorted({name for group in groups for name in group.records[0].get("unfit", ())}):
        yield (
            "Some of the lab's queries do not fit this tree of the engine, so these columns are "
            f"empty: {', '.join(unfit)}."
        )
    if marked := [group for group in groups if group.late]:
        most = max(max(group.values(g.exact_measure("late_ratio"))) for group in marked)
        yield (
            f"The host was too slow in {sum(group.late for group in marked)} of the repetitions, "
            f"with {names_of(marked)}: it finished up to {most:.0%} of the disk requests later "
            "than the drive would have, so those timings are too slow."
        )
    if limited := [x for x in groups if x.mean(g.exact_measure("cpu_limited")) > 0.5]:
        yield f"The guest's CPU was the limit with {names_of(limited)}, and not its disks."
    if loads := [load for group in groups for load in group.values(g.exact_measure("host_load"))]:
        yield (
            "Timings on the host's clock depend on the host. Its load, with the guest's own, was "
            f"{min(loads):.1f} to {max(loads):.1f}."
        )


def failed_transactions(groups: Sequence[Group]) -> list[str]:
    """Says what failed in the cells that failed most."""
    failing = sorted(filter(failed_share, groups), key=lambda group: -failed_share(group))
    notes = [f"With {x.name}, {failures_in_words(x)}." for x in failing[:_CELLS_NAMED]]
    if others := failing[_CELLS_NAMED:]:
        notes.append(f"Transactions failed with {names_of(others)} too.")
    return notes


def unlike_their_files(groups: Sequence[Group]) -> list[str]:
    """Says what was not used of a server's log and of its configuration."""
    notes = [note for group in groups for note in group.records[0].get("traffic", ())]
    notes += doubts(groups[0]) if groups else ()
    names: dict[str, dict[str, None]] = {}
    for group in groups:
        for name, reason in group.cell.settings.not_configured:
            names.setdefault(reason, {})[name] = None
    notes += [f"Not applied, since {why}: {', '.join(each)}." for why, each in names.items()]
    return list(dict.fromkeys(notes))


def _dumps_date(groups: Sequence[Group]) -> str:
    unset = (group for group in groups if not group.cell.settings.date)
    if not (dates := {group.records[0]["dataset"].get("date", "") for group in unset} - {""}):
        return ""
    when = " or ".join(sorted(dates))
    return f"The guest had the dump's date, {when} UTC. The setting date gives another."


def row_security(groups: Sequence[Group]) -> str:
    records = (group.records[0] for group in groups)
    datasets = (record["dataset"] for record in records if not record.get("has_roles"))
    if not (tables := sorted({x for each in datasets for x in each.get("row_security", ())})):
        return ""
    more = f" and {len(tables) - _TABLES_NAMED} more" if tables[_TABLES_NAMED:] else ""
    return (
        f"Not measured: the row security policies of {', '.join(tables[:_TABLES_NAMED])}{more}. "
        "The clients are superusers, so they see every row and pay for no policy."
    )


def untested_notes(results: Results) -> list[str]:
    """Says which parts of the run's images nobody has tested, or are not the pinned ones."""
    notes = {image["caution"] for image in results.images.values()}
    unpinned = {unpinned_note(image["unpinned"]) for image in results.images.values()}
    return sorted((notes | unpinned) - {""})
