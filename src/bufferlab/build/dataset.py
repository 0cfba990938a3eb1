"""The dataset stage: the lab's rows, generated and loaded, or else the user's own data."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of, read_json, write_json
from bufferlab.base.sizes import MIB
from bufferlab.build import own_data
from bufferlab.build.loading import Loader, load_options
from bufferlab.build.stages import Cache, Stage, code_inputs, log_file, text_input
from bufferlab.engines.base import Engine
from bufferlab.engines.database import split_rows
from bufferlab.engines.registry import engine_of
from bufferlab.model.image import Dataset, Image, disks_digest
from bufferlab.model.machine import load_machine
from bufferlab.model.schema import CUSTOMERS, OWN, TABLES, Table
from bufferlab.model.settings import Settings

_PEAK_BYTES_A_CUSTOMER = 600
_PEAK_BYTES_EMPTY = 2560 * MIB  # Oracle has a gigabyte of its own tables.


def get_dataset(image: Image, settings: Settings, cache: Cache) -> Dataset:
    built = cache.get(dataset_stage(image, settings))
    return read_dataset(built.folder, built.hashes)


def dataset_stage(image: Image, settings: Settings) -> Stage:
    engine, machine = engine_of(image.profile, settings), load_machine(image.profile.machine)
    inputs = {
        "the engine disk": image.hashes["engine"],
        "the dataset": settings.dataset,
        "the disks": digest_of([machine.disks, machine.filesystem_of("data1")]),
        "the engine's load options": text_input(load_options(engine, settings)),
        **code_inputs("build/loading", "build/ext2"),
    }
    if settings.dataset == OWN:
        load, space = own_data.load, own_data.peak_bytes(settings)
        inputs["the data"] = own_data.identity(settings)
        inputs |= code_inputs("build/own_data", "engines/dumps", "model/dump", "model/quoting")
    else:
        load, space = _load_rows, CUSTOMERS[settings.dataset] * _PEAK_BYTES_A_CUSTOMER
        inputs["the schema's SQL"] = digest_of(_scripts(engine))
        inputs |= code_inputs("model/schema", "build/rows", "build/dataset")

    def build(out: Path, work: Path) -> None:
        loader = Loader(image, engine, settings, out, work)
        loader.inbox.mkdir()
        found = load(loader, log_file(f"dataset-{settings.dataset}-{engine.name}"))
        loader.pack()
        write_json(out / "dataset.json", {"name": settings.dataset, **found})

    name = f"dataset-{settings.dataset}"
    return Stage(name, inputs, build, space + _PEAK_BYTES_EMPTY, variant=engine.name)


def dataset_key(image: Image, settings: Settings) -> str:
    """Tells apart the datasets of one image."""
    options = load_options(engine_of(image.profile, settings), settings)
    own = own_data.identity(settings) if settings.dataset == OWN else ""
    return f"{settings.dataset}-{text_input(options + own)[:12]}"


def read_dataset(folder: Path, hashes: Mapping[str, str]) -> Dataset:
    """`hashes` are those of its files, by name."""
    disks = disks_digest(hashes)
    return Dataset(folder=folder, disks_sha256=disks, **(read_json(folder / "dataset.json") or {}))


def _scripts(engine: Engine) -> dict[str, str]:
    summary = "".join(
        f"SELECT COUNT(*), {_number_sum(table)} FROM {table.name};\n"
        f"{engine.table_bytes_query(table)};\n"
        for table in TABLES.values()
    )
    return {
        "tables.sql": engine.tables_sql(),
        "keys.sql": engine.keys_sql(),
        "summary.sql": summary,
    }


def _load_rows(loader: Loader, log: Path) -> dict[str, Any]:
    from bufferlab.build.rows import write_table  # NumPy is slow to import.

    name, rows = loader.wanted.dataset, loader.inbox
    with ThreadPoolExecutor(2) as pool:
        tables = pool.map(
            lambda table: write_table(table, name, rows / f"{table.name}.rows"), TABLES.values()
        )
        generated = dict(zip(TABLES, tables, strict=True))
    for file, text in _scripts(loader.engine).items():
        (rows / file).write_text(text)
    size = loader.run(["load", loader.inbox_inside], log)
    summary = log.read_text(errors="replace").rpartition("summary\n")[2].partition("end\n")[0]
    expected = {table: (made.rows, made.number_sum) for table, made in generated.items()}
    return {
        "rows_sha256": digest_of({table: made.sha256 for table, made in generated.items()}),
        "bytes_on_disk": size,
        "table_bytes": _checked_table_bytes(summary, expected),
    }


def _number_sum(table: Table) -> str:
    numbers = [column.name for column in table.columns if column.sql_type == "INTEGER"]
    return f"SUM({' + '.join(numbers)})"


def _checked_table_bytes(summary: str, expected: Mapping[str, tuple[int, int]]) -> dict[str, int]:
    rows = split_rows(summary)
    if len(rows) != 2 * len(expected):
        raise LabError("the engine's summary of the loaded tables is incomplete", log_tail=summary)
    for (table, wanted), found in zip(expected.items(), rows[0::2], strict=True):
        if found != [str(number) for number in wanted]:
            raise LabError(f"the loaded table {table} has the count and sum {found}, not {wanted}")
    return {table: int(row[0]) for table, row in zip(expected, rows[1::2], strict=True)}
