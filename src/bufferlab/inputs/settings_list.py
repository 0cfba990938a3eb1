"""Reads a server's own list of its settings, as psql or the MariaDB client prints or saves it."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

_NAME = re.compile(r"[A-Za-z_][\w.]*")
_NAME_COLUMNS = "name", "variable_name"
_VALUE_COLUMNS = "setting", "value", "variable_value", "global_value"
_SOURCE_COLUMNS = "source", "global_value_origin"
_RULE = re.compile(r"[-+| ]*|\(\d+ \w+\)|\d+ rows in set.*")


class Listed(NamedTuple):
    line: int
    """From 1."""
    name: str
    """In lower case."""
    value: str
    """As the server shows it. A bare number is in the setting's own unit, as in a file."""
    source: str | None
    """Where the server has it from, in lower case, if the list says."""


def settings_listed(text: str) -> list[Listed] | None:
    """Gives None if the text is no such list."""
    lines = [(n, x) for n, x in enumerate(text.split("\n"), 1) if not _RULE.fullmatch(x.strip())]
    first = lines[0][1].strip() if lines else ""
    if not (start := re.match(rf'\|? *"?{_NAME.pattern}"? *([|\t,;])(?![ \t]*[=\'#])', first)):
        return None
    rows = list(_rows(lines, start[1]))
    heading = [each.lower() for each in rows[0][1]]
    value = next((heading.index(x) for x in _VALUE_COLUMNS if x in heading), None)
    source = next((heading.index(x) for x in _SOURCE_COLUMNS if x in heading), None)
    if value is None and (start[1] == "\t" and any(start[1] not in x for _, x in lines[:-1])):
        return None  # A postgresql.conf may have a tab for its equals sign.
    name = next((heading.index(x) for x in _NAME_COLUMNS if x in heading), 0)
    return [
        Listed(
            number,
            row[name].lower(),
            row[1 if value is None else value],
            None if source is None else row[source].lower(),
        )
        for number, cells in rows[value is not None :]
        if _NAME.fullmatch((row := cells + [""] * len(heading))[name])
    ]


def _rows(lines: list[tuple[int, str]], separator: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in lines:
        text = line.strip(" ").removeprefix("|")[: csv.field_size_limit()]
        is_csv = separator in ",;" or text.startswith('"')
        cells = next(csv.reader([text], delimiter=separator)) if is_csv else text.split(separator)
        yield number, [cell.strip() for cell in cells] or [""]
