"""An experiment, as what it means: its cells, in order, each with all of its settings."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from bufferlab.base.files import digest_of
from bufferlab.model.claims import Claim, read_claims
from bufferlab.model.question import Question, read_question
from bufferlab.model.settings import Settings, settings_from

_OF_THE_METHOD = ("clock", "cpu", "cpu_speed")


@dataclass(frozen=True)
class Cell:
    number: int
    """Its place in the experiment, from 1."""
    name: str
    """As the report shows it."""
    settings: Settings
    """All of them, defaults included."""
    repetitions: int = 0
    """Its own, where it needs more than the others."""


@dataclass(frozen=True)
class Repetition:
    cell: Cell
    """What it repeats."""
    number: int
    """From 1. Its seeds follow from that."""

    @property
    def key(self) -> str:
        """Names its files. No user's text is in it."""
        return f"cell{self.cell.number:04}-rep{self.number:03}"

    @property
    def label(self) -> str:
        return f"{self.cell.name}, repetition {self.number}"

    def with_places(self, places: Mapping[str, Path]) -> "Repetition":
        """Gives a copy that has the files which its settings name at these places."""
        settings = self.cell.settings.with_places(places)
        return replace(self, cell=replace(self.cell, settings=settings))


@dataclass(frozen=True)
class Precision:
    """A cell repeats until its interval is within `percent` of its mean, or `most` times."""

    percent: float
    """The interval's half-width, as a share of the mean."""
    most: int
    """The cap on a cell's repetitions."""


@dataclass(frozen=True)
class Experiment:
    title: str
    """The report's heading."""
    seed: int
    """Every repetition's seeds follow from it."""
    repetitions: int
    """The least that each cell has."""
    cells: tuple[Cell, ...]
    """In the file's order."""
    left_out: tuple[str, ...] = ()
    """Cells that the engine may not run, each with the reason."""
    claims: tuple[Claim, ...] = ()
    """What the run is to decide."""
    precision: Precision | None = None
    """If cells repeat until their intervals are narrow."""
    advice: Question | None = None
    """If `advise` wrote it."""

    def in_rounds(self) -> list[Repetition]:
        """Lists all the repetitions that it may need, in rounds.

        A round visits every cell, so that drift falls on all alike.
        """
        rounds = range(1, max(map(self.most_of, self.cells)) + 1)
        return [Repetition(c, n) for n in rounds for c in self.cells if n <= self.most_of(c)]

    def least_of(self, cell: Cell) -> int:
        return max(self.repetitions, cell.repetitions)

    def most_of(self, cell: Cell) -> int:
        return max(self.least_of(cell), self.precision.most if self.precision else 0)

    def continues(self, earlier: "Experiment") -> bool:
        """Says whether it is the same, but for further repetitions and cells at its end."""
        pairs = zip(self.cells, earlier.cells, strict=False)
        is_enough = all(self.most_of(ours) >= earlier.most_of(theirs) for ours, theirs in pairs)
        shared = replace(self, cells=self.cells[: len(earlier.cells)])
        return is_enough and shared._once().identity == earlier._once().identity

    def _once(self) -> "Experiment":
        cells = tuple(replace(cell, repetitions=0) for cell in self.cells)
        return replace(self, repetitions=1, precision=None, cells=cells)

    @cached_property
    def varied(self) -> list[str]:
        """The settings that differ between cells."""
        return varied_settings([cell.settings for cell in self.cells])

    def stored(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "seed": self.seed,
            "repetitions": self.repetitions,
            "cells": [
                {"name": cell.name, "settings": cell.settings.written()}
                | ({"repetitions": cell.repetitions} if cell.repetitions else {})
                for cell in self.cells
            ],
            "left_out": list(self.left_out),
            "claims": [claim.model_dump(exclude_defaults=True) for claim in self.claims],
            **({"precision": asdict(self.precision)} if self.precision else {}),
            **({"advice": self.advice.model_dump()} if self.advice else {}),
        }

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Experiment":
        cells = tuple(
            Cell(number, cell["name"], settings_from(cell["settings"]), cell.get("repetitions", 0))
            for number, cell in enumerate(stored["cells"], 1)
        )
        return cls(
            stored["title"],
            stored["seed"],
            stored["repetitions"],
            cells,
            tuple(stored["left_out"]),
            read_claims(stored["claims"]),
            Precision(**stored["precision"]) if "precision" in stored else None,
            read_question(stored["advice"]) if "advice" in stored else None,
        )

    @property
    def identity(self) -> str:
        """Settings at their defaults are left out, so a release that adds one changes nothing.

        So are the clock and the CPUs' speed, which belong to the method.
        """
        usual, cells = Settings().written(), []
        for cell in self.cells:
            own = {k: v for k, v in cell.settings.written().items() if usual.get(k) != v}
            cells.append([cell.name, {k: v for k, v in own.items() if k not in _OF_THE_METHOD}])
        parts = [self.title, self.seed, self.repetitions, cells, self.stored()["claims"]]
        parts += [[cell.number, cell.repetitions] for cell in self.cells if cell.repetitions]
        return digest_of(parts + [asdict(goal) for goal in [self.precision] if goal])


def varied_settings(settings: list[Settings]) -> list[str]:
    written = [each.written() for each in settings]
    varied = [
        n for n in Settings.model_fields if any(w.get(n) != written[0].get(n) for w in written)
    ]
    # That the host's clock has no CPU of its own is said by the clock.
    has_one_cpu = len({(each.cpu, each.cpu_speed) for each in settings} - {(None, None)}) == 1
    return [name for name in varied if not (name in ("cpu", "cpu_speed") and has_one_cpu)]
