"""Keeps the benchmarks' figures, and writes the manual's tables from them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bufferlab.base.errors import BadInput
from bufferlab.base.files import read_json, write_json
from bufferlab.base.paths import RESOURCES
from bufferlab.bench.figures import Figure, table_of
from bufferlab.measure.host import commit_of

PAGES = "measurements.md", "validation.md"
STORE = "figures.json"
TABLE = re.compile(r"^<!-- bench: ([\w-]+) -->\n(?:\|.*\n)*", re.M)
"""A benchmark's table on a page, under the comment that names it."""
_COMMIT = re.compile(r"(?<=of commit )\w+")


def store(folder: Path, name: str, figures: Sequence[Figure], seconds: float) -> None:
    found = {"commit": commit_of(RESOURCES), "seconds": round(seconds)}
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / f"{name}.json", found | {"figures": [*map(asdict, figures)]})


def update_pages(docs: Path, results: Path) -> None:
    """Adds the stored results to those that the pages have, if all are then of one commit."""
    kept: dict[str, Any] = read_json(docs / STORE) or {}
    fresh = {path.stem: read_json(path) for path in sorted(results.glob("*.json"))}
    commit = _only_commit(kept := kept | {name: x for name, x in fresh.items() if x})

    def table(place: re.Match[str]) -> str:
        if not (stored := kept.get(place[1])):
            return place[0]
        heading, *rows = table_of([Figure(**each) for each in stored["figures"]])
        first, *others = (f"| {' | '.join(row)} |\n" for row in (heading, *rows))
        return f"<!-- bench: {place[1]} -->\n{first}{'|---' * len(heading)}|\n{''.join(others)}"

    write_json(docs / STORE, kept)
    for page in (docs / name for name in PAGES):
        text = TABLE.sub(table, page.read_text())
        page.write_text(_COMMIT.sub(commit, text) if commit else text)


def _only_commit(stored: Mapping[str, Any]) -> str:
    names: dict[str, list[str]] = {}
    for name, each in stored.items():
        names.setdefault(each["commit"], []).append(name)
    if len(names) > 1 or not all(commit.isalnum() for commit in names):
        listed = "; ".join(f"{' '.join(x)}: {commit or 'none'}" for commit, x in names.items())
        raise BadInput(
            f"the benchmarks are not all of one commit ({listed})",
            hint="commit your edits, and give the others to `make bench` as BENCH",
        )
    return next(iter(names), "")
