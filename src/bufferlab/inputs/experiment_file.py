"""Turns an experiment file into a plan, or says which key is wrong and why."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bufferlab.base import names, progress
from bufferlab.base.errors import BadInput
from bufferlab.inputs.sources import read_toml
from bufferlab.model.claims import read_claims
from bufferlab.model.experiment import Cell, Experiment, Precision, varied_settings
from bufferlab.model.question import read_question
from bufferlab.model.setting_types import SettingError, flatten, read_percent, read_whole_number
from bufferlab.model.settings import FILLED_IN, LENGTHS, Settings, setting_name, show_value

CELLS_MAX = 2000
REPETITIONS_MAX = 999
_SCALARS = ("title", "seed", "repetitions", "precision", "max_repetitions")
_KEYS = (*_SCALARS, "fixed", "sweep", "cell", "step", "claim", "more_repetitions", "advice")
_OFTEN_IMPLIED = {"controller", "engine_version", "extensions"}
"""Often follow from the drive or the dump, so they name a cell only if the file varies them."""

Values = dict[str, Any]
Check = Callable[[Settings], str]
"""Raises SettingError for a cell that cannot run, or gives the reason to leave it out, if any."""
Read = Callable[[Values, Path], Settings]
"""Reads a cell's values, whose paths are relative to that folder."""


def read_experiment(path: Path, defaults: Values, check: Check, read: Read) -> Experiment:
    if not (document := read_toml(path)):
        raise BadInput(f"{path}: is empty", hint="docs/experiments.md has an example")
    try:
        experiment = _plan(document, check, lambda values: read(defaults | values, path.parent))
    except SettingError as error:
        raise BadInput(f"{path}: {error}", hint="docs/experiments.md lists every key") from None
    known = [cell.name for cell in experiment.cells]
    known += [reason.partition(": ")[0] for reason in experiment.left_out]
    for claim in experiment.claims:
        try:
            for name in claim.cells_named:
                names.choose(name, known, "cell")
        except ValueError as error:
            progress.warn(f"{path}: claim {claim.id} will not be testable: {error}")
    return experiment


@contextmanager
def _at(key: str) -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        raise SettingError(f"{key}.{error.key}", error.reason) from None
    except ValueError as error:
        raise SettingError(key, str(error)) from None


def _plan(document: Values, check: Check, read: Callable[[Values], Settings]) -> Experiment:
    top: Values = {}
    for written, value in document.items():
        with _at(written.strip()[:100]):
            top[_top_level_key(written, top)] = value
    with _at("title"):
        title = _text(top.get("title", "Untitled experiment"))
    with _at("seed"):
        seed = read_whole_number(top.get("seed", 1), 0, 2**63 - 1)
    with _at("repetitions"):
        repetitions = read_whole_number(top.get("repetitions", 3), 1, REPETITIONS_MAX)

    kept: list[tuple[str, Settings]] = []
    left_out = []
    combinations = _combinations(top, check, read)
    implied = _OFTEN_IMPLIED - {key for _, _, values in _listed(top) for key in values}
    for name, settings in _named(combinations, implied):
        if reason := check(settings):
            left_out.append(f"{name}: {reason}")
        else:
            kept.append((name, settings))
    if not kept:
        raise SettingError("cache", f"no cell can run; {left_out[0]}")
    with _at("more_repetitions"):
        every = [name for name, _ in kept] + [reason.partition(": ")[0] for reason in left_out]
        more = _more_repetitions(top.get("more_repetitions", {}), every, repetitions)
    cells = tuple(Cell(n, *cell, more.get(cell[0], 0)) for n, cell in enumerate(kept, 1))
    claims = read_claims(top.get("claim", []))
    ids = [claim.id for claim in claims]
    if twice := next((each for each in ids if ids.count(each) > 1), ""):
        raise SettingError("claim", f"two have the id {twice!r}; give each its own")
    goal = _precision(top, repetitions)
    with _at("advice"):
        question = read_question(top["advice"]) if "advice" in top else None
    return Experiment(title, seed, repetitions, cells, tuple(left_out), claims, goal, question)


def _more_repetitions(table: object, cells: list[str], least: int) -> dict[str, int]:
    if not isinstance(table, Mapping):
        raise ValueError('it is a table, with lines like "cache=64M" = 8')
    more: dict[str, int] = {}
    for written, count in table.items():
        if (name := written if written in cells else names.choose(written, cells, "cell")) in more:
            raise ValueError(f"{name} is given twice")
        with _at(name):
            more[name] = read_whole_number(count, least, REPETITIONS_MAX)
    return more


def _precision(top: Values, repetitions: int) -> Precision | None:
    if not (given := {"precision", "max_repetitions"} & top.keys()):
        return None
    if len(given) == 1:
        raise SettingError(given.pop(), "give precision and max_repetitions together")
    if repetitions < 2:
        raise SettingError("repetitions", "an interval needs 2 or more to start from")
    with _at("precision"):
        if not (percent := read_percent(top["precision"], 99.999)):
            raise ValueError('write it as a share of the mean, like "5%"')
    with _at("max_repetitions"):
        most = read_whole_number(top["max_repetitions"], repetitions, REPETITIONS_MAX)
    return Precision(percent, most)


def _top_level_key(written: str, seen: Values) -> str:
    if names.fold(written) in Settings.model_fields:
        raise ValueError("a setting belongs under [fixed] or [sweep]")
    key = names.choose(written, _KEYS, "key")
    if key in seen:
        raise ValueError("it is given twice")
    return key


def _text(value: object) -> str:
    if isinstance(value, dict | list) or not str(value).strip() or len(str(value)) > 1000:
        raise ValueError("it must be text, of 1 to 1000 characters")
    return " ".join(str(value).split())


def _section(table: object, place: str, *, named: bool = False) -> Values:
    """Gives the section's values by their settings' true names."""
    values: Values = {}
    with _at(place):
        if not isinstance(table, Mapping):
            raise ValueError("it must be a table of settings")
        for written, value in table.items():
            if names.fold(written) in _SCALARS:
                raise SettingError(written, "it belongs at the top of the file, before any [table]")
            key = "name" if named and names.fold(written) == "name" else setting_name(written)
            if key in values:
                raise SettingError(key, "it is given twice")
            values[key] = value
    return values


def _listed(top: Values) -> list[tuple[str, str, Values]]:
    """Gives each listed cell or step: its place in the file, its name if any, and its values."""
    if "cell" in top and "step" in top:
        raise SettingError("step", "a file lists [[cell]] or [[step]], not both")
    kind = "step" if "step" in top else "cell"
    tables = top.get(kind, [{}])
    if not isinstance(tables, list) or not tables:
        raise SettingError(kind, f"write each one under [[{kind}]], with two brackets")
    listed: list[tuple[str, str, Values]] = []
    for number, table in enumerate(tables[: CELLS_MAX + 1], 1):
        place = f"{kind}[{number}]"
        values = _section(table, place, named=True)
        with _at(f"{place}.name"):
            name = _text(values.pop("name")) if "name" in values else ""
        below = listed[-1][2] if listed and kind == "step" else {}
        listed.append((place, name, _overlay(below, values)))
    return listed


def _overlay(below: Values, above: Values) -> Values:
    """Tables such as `sysctl` add up; a length replaces a length in the other unit."""
    lengths = set(LENGTHS)
    merged = {k: v for k, v in below.items() if not (k in lengths and lengths & above.keys())}
    for key, value in above.items():
        if isinstance(value, dict) and isinstance(merged.get(key), dict):
            replaced = {names.fold(name) for name, _ in flatten(value)}
            kept = {n: item for n, item in flatten(merged[key]) if names.fold(n) not in replaced}
            value = kept | value
        merged[key] = value
    return merged


def _combinations(
    top: Values, check: Check, read: Callable[[Values], Settings]
) -> list[tuple[str, list[str], Settings]]:
    fixed = _section(top.get("fixed", {}), "fixed")
    unordered = _section(top.get("sweep", {}), "sweep")
    sweep = {key: unordered[key] for key in Settings.model_fields if key in unordered}
    listed = _listed(top)
    set_elsewhere = {*fixed, *(key for _, _, own in listed for key in own)}
    for key, values in sweep.items():
        if not isinstance(values, list) or not values:
            raise SettingError(f"sweep.{key}", "it must be a list of one or more values")
        for other_unit in sorted(set(LENGTHS) - {key}) if key in LENGTHS else ():
            if other_unit in set_elsewhere:
                raise SettingError(f"sweep.{key}", f"{other_unit} gives the length too; remove one")
        if key in set_elsewhere and not isinstance(values[0], dict):
            raise SettingError(f"sweep.{key}", "it is also set outside the sweep; remove one")
    count = len(listed) * math.prod(len(values) for values in sweep.values())
    if count > CELLS_MAX:
        raise SettingError("sweep", f"{count} cells are more than the limit of {CELLS_MAX}")

    combinations = []
    for (place, name, own), *swept in itertools.product(listed, *sweep.values()):
        point = dict(zip(sweep, swept, strict=True))
        try:
            settings = read(_overlay(_overlay(fixed, own), point))
            check(settings)
        except SettingError as error:
            origin = "sweep" if error.key in sweep else place if error.key in own else "fixed"
            raise SettingError(f"{origin}.{error.key}", error.reason) from None
        combinations.append((name, list(sweep), settings))
    return combinations


def _named(
    combinations: list[tuple[str, list[str], Settings]], implied: set[str]
) -> list[tuple[str, Settings]]:
    """Names the cells.

    A cell is called by its given name, then by the settings that tell it from the others.
    """
    every = [settings for _, _, settings in combinations]
    varied = set(varied_settings(every)) - FILLED_IN
    # Where the clock only follows from other settings, those name the cell.
    of_the_clock = dict.fromkeys({"clock", "cpu", "cpu_speed"} - (varied - {"clock"}), "")
    if len(set(every)) == len({each.model_copy(update=of_the_clock) for each in every}):
        varied.discard("clock")
    varied -= implied
    cells: dict[str, tuple[str, Settings]] = {}
    for given, swept, settings in combinations:
        written = settings.written()
        telling = swept if given else [k for k in written if k in varied or k in swept]
        words = [f"{key}={show_value(written.get(key, '')) or 'default'}" for key in telling]
        name = " ".join(filter(None, [given, *words])) or f"cache={written['cache']}"
        # A claim finds a cell by its folded name. Swept values may differ in case alone.
        key = " ".join(filter(None, [names.fold(given), *words]))
        if twin := cells.get(key):
            raise SettingError(
                "sweep" if swept else "cell",
                f"two cells, {twin[0]!r} and {name!r}, have one name but for case, - or spaces; "
                "remove one, or give each a name",
            )
        cells[key] = name, settings
    return list(cells.values())
