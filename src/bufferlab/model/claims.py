"""A published claim as data: what was said, and the test that decides it."""

import re
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    ValidationError,
    model_validator,
)

from bufferlab.base import names
from bufferlab.model.metrics import METRICS, metric_named
from bufferlab.model.setting_types import SettingError, first_fault
from bufferlab.model.settings import Settings

EVERY_CELL = "*"


def _read_measure(written: str) -> str:
    if not re.fullmatch(r"[^/]+(/[^/]+)?", written):
        raise ValueError("it must be a column of cells.csv, or one divided by another")
    return "/".join(map(_read_column, written.split("/")))


def _read_column(written: str) -> str:
    if metric_named(name := names.fold(written)):
        return name
    return names.choose(written, [*METRICS, *Settings().numbers()], "column of numbers")


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, table: object) -> object:
        if not isinstance(table, dict):
            return table
        spelt = names.with_known_keys(table, cls.model_fields)
        if isinstance(spelt.get("test"), dict):
            spelt["test"] = [spelt["test"]]
        return spelt


class Bound(_Table):
    """A cell's mean, alone or against another cell's, must lie between two numbers."""

    measure: Annotated[str, AfterValidator(_read_measure)]
    """A column, or one over another."""
    cell: str = EVERY_CELL
    """The one to test."""
    over: str = ""
    """Another cell, to test the ratio."""
    minus: str = ""
    """Another cell, to test the difference."""
    at_least: FiniteFloat | None = None
    """The lower bound."""
    at_most: FiniteFloat | None = None
    """The upper bound."""
    published: Annotated[FiniteFloat, Field(gt=0)] | None = None
    """The paper's own ratio, for the scorecard's plot. It decides nothing."""

    @model_validator(mode="after")
    def _is_decidable(self) -> Self:
        if self.over and self.minus:
            raise ValueError("give over or minus, not both")
        baseline = self.over or self.minus
        if baseline and names.fold(baseline) in (EVERY_CELL, names.fold(self.cell)):
            raise ValueError("over and minus must name one other cell")
        if self.published and not self.over:
            raise ValueError("a test's published figure is a ratio, so it needs over")
        if self.at_least is None and self.at_most is None:
            raise ValueError("give at_least, at_most or both")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("at_least is above at_most")
        return self


class Claim(_Table):
    id: str
    """A short name, such as N4."""
    source: str
    """The paper's authors and year."""
    says: str
    """The claim, in words."""
    published: str = ""
    """The paper's own figure."""
    stand_in: str = ""
    """What takes the place of an Oracle or 2.4 feature."""
    not_testable: str = ""
    """The reason, if it has no test."""
    test: tuple[Bound, ...] = ()
    """All of these must hold."""

    @property
    def cells_named(self) -> list[str]:
        named = {name for bound in self.test for name in (bound.cell, bound.over, bound.minus)}
        return sorted(named - {"", EVERY_CELL})

    @model_validator(mode="after")
    def _has_a_test_or_a_reason(self) -> Self:
        if bool(self.test) == bool(self.not_testable):
            raise ValueError("give either a test, or the reason in not_testable")
        return self


def read_claims(tables: object) -> tuple[Claim, ...]:
    if not isinstance(tables, list):
        raise SettingError("claim", "write each one under [[claim]], with two brackets")
    claims = []
    for number, table in enumerate(tables, 1):
        try:
            claims.append(Claim.model_validate(table))
        except ValidationError as failure:
            place, reason = first_fault(failure)
            steps = (f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in place)
            raise SettingError(f"claim[{number}]{''.join(steps)}", str(reason)) from None
    return tuple(claims)
