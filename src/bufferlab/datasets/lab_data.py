"""Generates the lab's rows, has them loaded, and checks that the engine holds them."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of
from bufferlab.datasets.load_job import LoadJob
from bufferlab.model.schema import TABLES


def load(job: LoadJob, log: Path) -> dict[str, Any]:
    from bufferlab.datasets.rows import write_table  # NumPy is slow to import.

    name, rows = job.recipe.name, job.inbox
    with ThreadPoolExecutor(2) as pool:
        tables = pool.map(
            lambda table: write_table(table, name, rows / f"{table.name}.rows"), TABLES.values()
        )
        generated = dict(zip(TABLES, tables, strict=True))
    size = job.run(log)
    summary = log.read_text(errors="replace").rpartition("summary\n")[2].partition("end\n")[0]
    expected = {table: (made.rows, made.number_sum) for table, made in generated.items()}
    return {
        "rows_sha256": digest_of({table: made.sha256 for table, made in generated.items()}),
        "bytes_on_disk": size,
        "table_bytes": _checked_table_bytes(summary, expected),
    }


def _checked_table_bytes(summary: str, expected: Mapping[str, tuple[int, int]]) -> dict[str, int]:
    rows = [line.split() for line in summary.splitlines() if line.strip()]
    if len(rows) != 2 * len(expected):
        raise LabError("the engine's summary of the loaded tables is incomplete", log_tail=summary)
    for (table, wanted), found in zip(expected.items(), rows[0::2], strict=True):
        if found != [str(number) for number in wanted]:
            raise LabError(f"the loaded table {table} has the count and sum {found}, not {wanted}")
    return {table: int(row[0]) for table, row in zip(expected, rows[1::2], strict=True)}
