"""Every figure of a result, as metrics.toml declares it."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

LATE_AT_MOST = 0.01
"""Of a window's requests. With more, the host shows through its timings."""


@dataclass(frozen=True)
class Metric:
    name: str
    """Its column's."""
    unit: str
    """As cells.csv has it."""
    label: str
    """For people."""
    meaning: str = ""
    """For docs/results.md. With none, it shares that of the one before it."""
    better: Literal["more", "less", ""] = ""
    """Empty if neither is."""
    compared: bool = False
    """By `compare`; a count is taken for each transaction. A time or a rate is plotted too."""

    @property
    def is_timing(self) -> bool:
        return self.unit in ("s", "ms", "µs", "a second")

    @property
    def may_be_negative(self) -> bool:
        return self.name in ("db_deferred_pages", "db_new_pages") or self.name not in METRICS


_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_DECLARED = [Metric(name, **fields) for name, fields in _TABLE.items()]
METRICS = {metric.name: metric for metric in _DECLARED if "NAME" not in metric.name}


def metric_named(name: str) -> Metric | None:
    """Finds a column's declaration. The rest of a name like `out_NAME` is the user's own."""
    for family in (each for each in _DECLARED if "NAME" in each.name and name not in METRICS):
        if own := re.fullmatch(family.name.replace("NAME", r"(\w+?)(?:_(kb|mb|ms|us))?"), name):
            unit = {"kb": "kB", "mb": "MB", "us": "µs"}.get(own[2], own[2]) or family.unit
            label = family.label.replace("NAME", own[1].replace("_", " "))
            return Metric(name, unit, label[0].upper() + label[1:], family.meaning, family.better)
    return METRICS.get(name)


def markdown_table() -> str:
    rows: list[tuple[list[str], str]] = []
    for each in _DECLARED:
        if each.meaning:
            rows.append(([], each.meaning))
        rows[-1][0].append(f"`{each.name}`")
    lines = (f"| {', '.join(names)} | {meaning} |" for names, meaning in rows)
    return "\n".join(["| columns | meaning |", "|---|---|", *lines])
