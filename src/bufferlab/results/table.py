"""cells.csv: a row for each repetition, with every setting and every result."""

import csv
import io
from collections.abc import Mapping, Sequence

from bufferlab.model.metrics import METRICS
from bufferlab.model.record import Figure, Figures
from bufferlab.model.settings import LENGTHS, LIST_SETTINGS, TABLE_SETTINGS, Settings, show_value

OF_THE_HOST = ("wall_seconds", "host", "host_kind")
"""On the virtual clock, the only columns that differ when a repetition runs again."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def setting_columns(settings: Settings) -> Figures:
    """Gives a row's settings.

    `transactions` and `seconds` are results too, so the length asked for is `length`.
    """
    written = settings.written()
    unit = next((name for name in LENGTHS if name in written), "")
    names = (name for name in Settings.model_fields if name not in ("transactions", "seconds"))
    columns: Figures = {name: written.get(name) for name in names}
    columns |= {name: show_value(written[name]) for name in TABLE_SETTINGS | LIST_SETTINGS}
    columns["length"] = f"{written[unit]} {unit}" if unit in written else None
    return columns | settings.numbers()


def cells_csv(rows: Sequence[Mapping[str, Figure]]) -> str:
    """Writes the columns in the order of docs/results.md, and then any others by name."""
    present = set().union(*rows)
    settings = (name for name in Settings.model_fields if name in present - METRICS.keys())
    known = ["cell", "repetition", *settings, *METRICS]
    return as_csv(rows, [*known, *sorted(present - set(known))])


def as_csv(rows: Sequence[Mapping[str, Figure]], columns: Sequence[str] = ()) -> str:
    """Writes those columns, or by default the first row's."""
    text = io.StringIO()
    writer = csv.DictWriter(text, columns or list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _field(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _field(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6f}"
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"  # Or a spreadsheet would run it.
    return show_value(value) if isinstance(value, bool) else value
