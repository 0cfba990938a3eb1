"""Turns "what cache for this server, and what else would help?" into an experiment file."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import tomli_w

from bufferlab.advice.draft import Draft, Values
from bufferlab.advice.scaling import Scale
from bufferlab.advice.what_ifs import MORE_RAM, faster_disk, read_what_if
from bufferlab.base import names
from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import GIB, MIB, format_size, largest_unit, parse_size
from bufferlab.engines.configuration import LEAST_CACHE
from bufferlab.engines.own_work import OwnWork
from bufferlab.inputs.own_files import name_and_weight
from bufferlab.model.machine import Machine
from bufferlab.model.settings import HARDWARE_FILES, Settings, is_a_path, names_a_file

_SMALLER_SIZES, _POWERS = 3, 20
_MOST_CACHE = 64 * GIB  # The setting takes no more.
_MOST_OF_THE_RAM = 3 / 4
_MEMORY = ("ram", "memory_limit")
_FILES = ("dump", "config", "after_load", "disk_speed", "cpu", "counters")


def cache_sizes(ram: int, data: int, most: int) -> list[int]:
    """Chooses the sizes to try.

    They go up to three quarters of the RAM, or to the first power of two that holds all the data.
    """
    powers = [LEAST_CACHE << n for n in range(_POWERS)]
    holds_all = next((size for size in powers[3:] if size >= data * 1.1), most)
    top = min(int(ram * _MOST_OF_THE_RAM) // LEAST_CACHE * LEAST_CACHE, holds_all, most)
    return [*[size for size in powers if size < top][-_SMALLER_SIZES:], top]


@dataclass(frozen=True)
class Asked:
    """All that `advise` knows of a server. Sizes are the real server's, and not a sample's."""

    fixed: Values
    """The settings of every cell, as the user wrote them, but for the RAM and the cache."""
    settings: Settings
    """Those, as they were read."""
    work: OwnWork
    """Of the cache that holds most of the data."""
    machine: Machine
    """The lab's."""
    ram: int
    """In bytes."""
    data: int
    """The bytes of the dump that this cache serves."""
    today: int | None = None
    """The cache's present size, if that is known."""
    what_ifs: Sequence[str] = ()
    """As they were typed."""
    full_size: int | None = None
    """The whole database's, if the dump is a sample."""
    scale: Scale = field(default_factory=Scale)
    """How far the memory is shrunk to suit such a sample."""
    why_no_today: str = ""
    """Why the present size is not known, if it is not."""

    def draft(self, folder: Path) -> Draft:
        """Gives the experiment for that folder. Its windows get their length later."""
        faster, speed, drive = faster_disk(self.settings)
        self._check()
        sweep = {f"cache={largest_unit(size)}": size for size in self._sizes}
        cells: list[Values] = [{"name": name, "cache": size} for name, size in sweep.items()]
        cache, notes = self._todays or self._usual(self.ram), list(self._notes())
        if self.scale.ram(2 * self.ram) <= self._most("ram"):
            cells.append(
                {"name": MORE_RAM, "ram": 2 * self.ram, "cache": self._usual(2 * self.ram)}
            )
        else:
            notes.append("Twice the RAM was not tried: the lab's machine cannot hold so much.")
        clock = {"clock": "host"} if self.settings.clock == "host" else {}
        cells.append({"name": faster, "disk_speed": speed, "cache": cache, **clock})
        against: dict[str, str] = {}
        for name, values in self._own_what_ifs:
            if values.keys() != {"cache"}:
                fitted = self._fitted(cache, min(values.get(x) or self.ram for x in _MEMORY))
                cells.append({"name": name, "cache": fitted} | _seen_from(folder, values))
                against |= {name: f"cache={largest_unit(cache)}"} if fitted != cache else {}
        question = {
            "setting": self.work.cache_setting,
            "sizes": {name: largest_unit(size) for name, size in sweep.items()},
            "today": f"cache={largest_unit(self._todays)}" if self._todays else "",
            "no_today": "" if self.today else self._how_to_give_today,
            "against": against,
            "is_shrunk": self.scale.share < 1,
            "notes": notes,
        }
        fixed = self._shrunk(_seen_from(folder, self.fixed) | {"ram": self.ram})
        if self.full_size and (
            told := self.work.scaled(dict(self.settings.configured), self.scale.share)
        ):
            fixed["options"] = told | fixed.get("options", {})
        title = (
            f"What cache for {Path(self.settings.dump).name}, in {largest_unit(self.ram)} of RAM?"
        )
        files = {speed: tomli_w.dumps(drive.model_dump(exclude_defaults=True))} if drive else {}
        return Draft(title, fixed, [self._shrunk(cell) for cell in cells], question, files)

    @property
    def _how_to_give_today(self) -> str:
        why = self.why_no_today or "no --config was given"
        return f"Today's size is not known, since {why}. To compare with it, add --set cache=SIZE."

    @cached_property
    def _own_what_ifs(self) -> list[tuple[str, Values]]:
        found = [
            read_what_if(each, self.work.cache_setting) for each in dict.fromkeys(self.what_ifs)
        ]
        for name, values in found:
            try:
                values |= {
                    key: parse_size(values[key]) for key in values.keys() & {*_MEMORY, "cache"}
                }
            except ValueError as error:
                raise BadInput(f"--what-if {name}: {error}") from None
        return found

    @cached_property
    def _sizes(self) -> list[int]:
        """Those to choose from. Two that would be one size in the lab count as the later."""
        asked = [values["cache"] for _, values in self._own_what_ifs if values.keys() == {"cache"}]
        sizes = [*self._usual_sizes(self.ram), *asked, *filter(None, [self._todays])]
        return sorted({self.scale.cache(size): size for size in sizes}.values())

    def _usual_sizes(self, ram: int) -> list[int]:
        share = self.scale.share
        most = int(self._most_cache / share)
        sizes = cache_sizes(ram, int(self.data / share), most)
        return [size for size in sizes if size * share >= LEAST_CACHE - MIB]

    def _usual(self, ram: int) -> int:
        return min(self._usual_sizes(ram), key=lambda size: abs(size - ram * self.work.usual_share))

    def _fitted(self, cache: int, memory: int) -> int:
        """Gives the cache that a server would have with that much memory in place of its RAM."""
        most = max(_MOST_OF_THE_RAM, cache / self.ram) * memory
        return cache if cache <= most else max(1, int(most) // LEAST_CACHE) * LEAST_CACHE

    @property
    def _todays(self) -> int | None:
        """The present size, if the lab can run it."""
        fits = self.today and self.scale.cache(self.today) <= self._most_cache
        return self.today if fits else None

    @property
    def _most_cache(self) -> int:
        return min(self._most("cache"), _MOST_CACHE)

    def _most(self, setting: str) -> int:
        limits = self.machine.limits
        return limits[setting].most if setting in limits else sys.maxsize

    def _check(self) -> None:
        if self.today and self.today > self.ram:
            sizes = f"{largest_unit(self.today)}, more than the RAM of {largest_unit(self.ram)}"
            raise BadInput(f"{self.work.cache_setting} is {sizes}", hint="give the server's --ram")
        if len(self._usual_sizes(self.ram)) < 2:
            cause = f"the dump is {self.scale.share:.3%} of --full-size, too little to scale to"
            least = 2 * LEAST_CACHE / (self.ram / 2)
            raise BadInput(cause, hint=f"for this RAM, dump about {least:.2%} of the rows or more")

    def _notes(self) -> list[str]:
        notes = [self.scale.assumption(self.full_size, self.ram)] if self.full_size else []
        if self.today and not self._todays:
            notes.append(
                f"Today's {largest_unit(self.today)} is more than the lab's machine takes."
            )
        elif self.today and self.today * self.scale.share < LEAST_CACHE - MIB:
            stand_in = round(LEAST_CACHE / self.scale.share / MIB)
            notes.append(
                f"Today's {largest_unit(self.today)} is too small for the lab to run. It ran as "
                f"{stand_in}M would, so your gain may be larger."
            )
        return notes

    def _shrunk(self, values: Values) -> Values:
        rules = {**dict.fromkeys(_MEMORY, self.scale.ram), "cache": self.scale.cache}
        shrunk: Values = {
            name: format_size(rule(size if isinstance(size, int) else parse_size(size)))
            for name, rule in rules.items()
            if (size := values.get(name))
        }
        if options := values.get("options"):
            shrunk["options"] = options | self._shrunk_options(options)
        return values | shrunk

    def _shrunk_options(self, options: Values) -> dict[str, str]:
        variables = {names.fold(name): str(value) for name, value in options.items()}
        scaled = self.work.scaled(variables, self.scale.share) if self.full_size else {}
        return {name: scaled[names.fold(name)] for name in options if names.fold(name) in scaled}


def _seen_from(folder: Path, values: Values) -> Values:
    moved: Values = {
        key: seen_from(folder, str(values[key])) for key in values.keys() & set(_FILES)
    }
    for name in moved.keys() & HARDWARE_FILES.keys():
        if not is_a_path(values[name]):
            del moved[name]
    if names_a_file(values.get("during", "")):
        moved["during"] = seen_from(folder, values["during"])
    for key, spell in (("script", script_seen_from), ("files", seen_from)):
        if key in values:
            moved[key] = [spell(folder, each) for each in values[key]]
    return values | moved


def seen_from(folder: Path, name: str) -> str:
    """Spells a path of the command line as an experiment file in that folder must."""
    if not (path := Path(name).expanduser() if name.startswith("~/") else Path(name)).exists():
        return name
    return os.path.relpath(path.parent.resolve() / path.name, folder.resolve())


def script_seen_from(folder: Path, written: str) -> str:
    name, weight = name_and_weight(written)
    return seen_from(folder, name) + (f"@{weight}" if name != written else "")
