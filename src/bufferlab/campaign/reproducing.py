"""Runs stored repetitions again, and compares every digit. The run's folder stays as it is."""

import csv
import gzip
import io
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress

from bufferlab.base import progress
from bufferlab.base.errors import BadInput, LabError
from bufferlab.base.sizes import GIB
from bufferlab.campaign.local import side_by_side
from bufferlab.campaign.order import in_order
from bufferlab.campaign.origins import Origins
from bufferlab.campaign.outcome import Materials
from bufferlab.inputs.sources import read_text
from bufferlab.model.experiment import Repetition
from bufferlab.model.record import Figure, Figures, Record
from bufferlab.results.method import measuring_code
from bufferlab.results.store import Results
from bufferlab.results.table import OF_THE_HOST, as_csv, cells_csv


def chosen(results: Results, cell: str | None, number: int | None) -> list[Repetition]:
    """Gives those that are stored, of that cell and with that number."""
    names = [each.name for each in results.experiment.cells]
    if cell is not None and cell.strip() not in names:
        raise BadInput(f"the run has no cell {cell!r}", hint=f"it has {'; '.join(names[:20])}")
    wanted = [
        each
        for each in results.experiment.in_rounds()
        if (cell is None or cell.strip() == each.cell.name) and number in (None, each.number)
    ]
    if damaged := [each for each in wanted if each.key in results.damaged]:
        cause = f"the record of {damaged[0].label} was edited or damaged"
        raise BadInput(cause, hint="restore it from a copy")
    if not (stored := [each for each in wanted if each.key in results.records]):
        raise BadInput(f"{results.folder} holds no such repetition", hint="see its cells.csv")
    return stored


def first_difference(origins: Origins, repetitions: list[Repetition], jobs: int | None) -> str:
    """Runs the repetitions again, and describes the first difference.

    Empty if there is none. Whatever is lacking is named before any guest boots.
    """
    results = origins.results
    for each in repetitions:
        origins.require_exact(each)
    placed = [origins.with_files(each) for each in in_order(repetitions)]
    tasks = [(each, origins.materials(each)) for each in placed]
    with closing(side_by_side(results, tasks, jobs, keep_consoles=False)) as outcomes:
        for done, (repetition, outcome) in enumerate(outcomes, 1):
            if isinstance(outcome, LabError):
                outcome.cause = f"{repetition.label} failed this time: {outcome.cause}"
                raise outcome
            if difference := next(_differences(results, repetition, outcome), ""):
                return f"{repetition.label}: {difference}{_other_code(results, tasks[0][1])}"
            progress.say(f"[{done}/{len(tasks)}] {repetition.label}: equal")
    return ""


def _other_code(results: Results, materials: Materials) -> str:
    theirs = {image["method"]["code"] for image in results.images.values()}
    is_same = measuring_code(materials.image) in theirs
    return "" if is_same else ". Another version of the lab measured it: use that commit"


def _differences(results: Results, repetition: Repetition, fresh: Record) -> Iterator[str]:
    then, now = results.records[repetition.key]["results"], fresh["results"]
    for name in (name for name in then | now if name not in OF_THE_HOST):
        if then.get(name) != now.get(name):
            yield f"{name} was {then.get(name)}, and is {now.get(name)} now"
    yield from _differences_from_the_table(results, repetition, now)
    rows, path = fresh.get("timeline", []), results.timeline_path(repetition.key)
    if rows and path.exists() and path.read_text() != as_csv(rows):
        yield f"the timeline {path.name} differs"
    for name, packed in fresh.get("traces", {}).items():
        path = results.trace_path(repetition, name)
        if path.exists() and gzip.decompress(path.read_bytes()) != gzip.decompress(packed):
            yield f"the trace {path.name} differs"


def _differences_from_the_table(
    results: Results, repetition: Repetition, figures: Mapping[str, Figure]
) -> Iterator[str]:
    """Compares with cells.csv too.

    cells.csv is what people read, and unlike a record it has no checksum.
    """
    if not (path := results.folder / "cells.csv").exists():
        return
    place: Figures = {"cell": repetition.cell.name, "repetition": repetition.number}
    (now,) = csv.DictReader(io.StringIO(cells_csv([{**figures, **place}])))
    for row in csv.DictReader(io.StringIO(read_text(path, GIB, "remove it"))):
        if all(row.get(name) == now[name] for name in place):
            for name in (name for name in figures if name in row and name not in OF_THE_HOST):
                if _meaning(row[name]) != _meaning(now[name]):
                    yield f"{name} is {row[name]} in cells.csv, and {now[name]} now"


def _meaning(field: str | None) -> object:
    """Reads a field by its value. A spreadsheet saves 1.500000 as 1.5, and true as TRUE."""
    with suppress(ValueError):
        return float(field or "")
    return (field or "").lower()
