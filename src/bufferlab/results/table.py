"""cells.csv: a row for each repetition, with every setting and every result."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

from bufferlab.model.metrics import METRICS
from bufferlab.model.settings import LIST_SETTINGS, TABLE_SETTINGS, Settings, show_value

Row = dict[str, Any]

OF_THE_HOST = ("wall_seconds", "host", "host_kind")
"""On the virtual clock, the only columns that differ when a repetition runs again."""

# Every file begins with these, in this order: scripts may pick columns by their place.
_LEADING = """
cell repetition cache_mb transactions queries seconds tps latency_p50_ms latency_p95_ms
db_logical_reads db_physical_reads db_hit_ratio
getblk_hits getblk_misses getblk_hit_ratio page_hits page_misses page_hit_ratio
data_read_bytes data_write_bytes swap_in_pages swap_out_pages workload_sha256
share_database share_page_cache share_swap share_disk steady
""".split()  # noqa: SIM905
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def setting_columns(settings: Settings) -> Row:
    """`transactions` and `seconds` are results too, so the length asked for is `length`."""
    written = settings.written()
    unit = "seconds" if settings.seconds else "transactions"
    names = (name for name in Settings.model_fields if name not in ("transactions", "seconds"))
    columns: Row = {name: written.get(name) for name in names}
    columns |= {name: show_value(written[name]) for name in TABLE_SETTINGS | LIST_SETTINGS}
    columns["length"] = f"{written[unit]} {unit}" if unit in written else None
    return columns | settings.numbers()


def to_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    others = sorted(set(METRICS).union(*rows) - set(_LEADING))
    text = io.StringIO()
    writer = csv.DictWriter(text, [*_LEADING, *others], lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _field(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _field(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6f}"
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"  # Or a spreadsheet would run it.
    return show_value(value) if isinstance(value, bool) else value
