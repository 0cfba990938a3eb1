"""The dataset stage: generates the rows, and has the engine's own binaries load them."""

import os
import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from bufferlab.base import progress, tools
from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of, read_json, write_json
from bufferlab.base.sizes import MIB
from bufferlab.build import ext2, toolbox
from bufferlab.build.roots import run_inside
from bufferlab.build.stages import Cache, Stage, code_inputs, log_file, text_input
from bufferlab.engines.base import Engine
from bufferlab.engines.database import (
    CONTROL,
    SETTINGS_FOLDER,
    Database,
    data_dir,
    settings_text,
    split_rows,
)
from bufferlab.engines.registry import engine_of
from bufferlab.model.image import Dataset, Image
from bufferlab.model.machine import data_disk_of, load_machine
from bufferlab.model.schema import CUSTOMERS, TABLES, Table
from bufferlab.model.settings import Settings
from bufferlab.vm.assembly import Disk, assemble
from bufferlab.vm.supervisor import boot

_LOAD_CACHE = 256 * MIB
_LOAD_SECONDS = 12 * 3600
_PEAK_BYTES_A_CUSTOMER = 600
_PEAK_BYTES_EMPTY = 2560 * MIB  # Oracle has a gigabyte of its own tables.


def get_dataset(image: Image, settings: Settings, cache: Cache) -> Dataset:
    engine = engine_of(image.profile, settings)
    load = _Load(image, engine, settings.model_copy(update={"cache": _LOAD_CACHE}))
    inputs = {
        "the engine disk": image.hashes["engine"],
        "the dataset": settings.dataset,
        "the disks' sizes": digest_of(load.disk_sizes),
        "the engine's load options": text_input(load.options),
        "the schema's SQL": digest_of(load.scripts),
        **code_inputs("model/schema", "build/rows", "build/dataset", "build/ext2"),
    }
    space = CUSTOMERS[settings.dataset] * _PEAK_BYTES_A_CUSTOMER + _PEAK_BYTES_EMPTY
    stage = Stage(f"dataset-{settings.dataset}", inputs, load.build, space, variant=engine.name)
    return read_dataset(cache.get(stage).folder)


def dataset_key(image: Image, settings: Settings) -> str:
    """Tells apart the datasets of one image."""
    options = _Load(image, engine_of(image.profile, settings), settings).options
    return f"{settings.dataset}-{text_input(options)[:12]}"


def read_dataset(folder: Path) -> Dataset:
    return Dataset(folder=folder, **(read_json(folder / "dataset.json") or {}))


@dataclass(frozen=True)
class _Load:
    image: Image
    engine: Engine
    settings: Settings

    @property
    def options(self) -> str:
        return self.engine.options_text(self.engine.load_variables(self.settings))

    @property
    def scripts(self) -> dict[str, str]:
        summary = "".join(
            f"SELECT COUNT(*), {_number_sum(table)} FROM {table.name};\n"
            f"{self.engine.table_bytes_query(table)};\n"
            for table in TABLES.values()
        )
        return {
            "tables.sql": self.engine.tables_sql(),
            "keys.sql": self.engine.keys_sql(),
            "summary.sql": summary,
        }

    @property
    def data_disk(self) -> str:
        return data_disk_of(self.settings.dataset)

    @property
    def disk_sizes(self) -> dict[str, int]:
        return load_machine(self.image.profile.machine).disks

    @property
    def rows_disk(self) -> str:
        return "data1" if self.data_disk == "data2" else "data2"

    def build(self, out: Path, work: Path) -> None:
        from bufferlab.build.rows import write_table  # NumPy is slow to import.

        name, rows = self.settings.dataset, work / "rows"
        rows.mkdir()
        with ThreadPoolExecutor(2) as pool:
            tables = pool.map(
                lambda table: write_table(table, name, rows / f"{table.name}.rows"), TABLES.values()
            )
            generated = dict(zip(TABLES, tables, strict=True))
        for file, text in self.scripts.items():
            (rows / file).write_text(text)
        tree = self._tree_for_host(work)
        summary, size = self._on_host(tree, out, work) if tree else self._in_guest(out, work)
        expected = {table: (made.rows, made.number_sum) for table, made in generated.items()}
        write_json(
            out / "dataset.json",
            {
                "name": name,
                "rows_sha256": digest_of({table: made.sha256 for table, made in generated.items()}),
                "bytes_on_disk": size,
                "table_bytes": _checked_table_bytes(summary, expected),
            },
        )

    def _tree_for_host(self, work: Path) -> Path | None:
        """The engine disk's files, if this host can run them."""
        user = self.engine.host_load_user
        if user is None or os.environ.get("BUFFERLAB_LOAD") == "guest":
            return None
        tree = work / "engine"
        tree.mkdir()
        try:
            (work / "engine.img").symlink_to(self.image.artifact("engine"))
            tools.run(
                [toolbox.program("debugfs"), "-R", "rdump / engine", "engine.img"],
                cwd=work,
                what="debugfs",
            )
            for mount_point in ("data1", "data2", "scratch"):
                (tree / mount_point).rmdir()
            run_inside(tree, ["/bin/true"], what="running an i386 program", mounts={}, user=user)
        except LabError as error:
            progress.say(f"loading inside a guest, which is slower: on this host, {error.cause}")
            return None
        return tree

    def _on_host(self, tree: Path, out: Path, work: Path) -> tuple[str, int]:
        folders = {name: work / name for name in ("data", "scratch", "settings")}
        for folder in folders.values():
            folder.mkdir()
        name = self.settings.dataset
        (folders["settings"] / "settings").write_text(settings_text(self.engine, self.settings))
        (folders["settings"] / "options").write_text(self.options)
        run_inside(
            tree,
            ["/opt/bufferlab/engine", "load", f"/{self.rows_disk}"],
            what=f"loading the {name} dataset",
            mounts={
                f"/{self.data_disk}": folders["data"],
                f"/{self.rows_disk}": work / "rows",
                "/scratch": folders["scratch"],
                SETTINGS_FOLDER: folders["settings"],
            },
            user=self.engine.host_load_user or 0,
            log=log_file(f"dataset-{name}-{self.engine.name}"),
            hint="BUFFERLAB_LOAD=guest loads inside a guest instead",
        )
        summary = (work / "rows" / "summary").read_text()
        shutil.rmtree(work / "rows")
        size = sum(path.stat().st_size for path in folders["data"].rglob("*") if path.is_file())
        for role, source, file in ((self.data_disk, "data", "data"), ("scratch", "scratch", "log")):
            ext2.partitioned_disk(
                folders[source],
                out / f"{file}.qcow2",
                label=role,
                size=self.disk_sizes[role],
                work=work,
            )
        return summary, size

    def _in_guest(self, out: Path, work: Path) -> tuple[str, int]:
        rows_disk, rows_file = self.rows_disk, work / "rows.qcow2"
        ext2.partitioned_disk(
            work / "rows", rows_file, label=rows_disk, size=self.disk_sizes[rows_disk], work=work
        )
        shutil.rmtree(work / "rows")
        disks = {rows_disk: Disk(rows_disk, rows_file)}
        for role, file in ((self.data_disk, "data.qcow2"), ("scratch", "log.qcow2")):
            shutil.copyfile(self.image.artifact(role), out / file)
            disks[role] = Disk(role, out / file, keep_writes=True)
        assembly = assemble(self.image)
        attached = tuple(disks.get(disk.role, disk) for disk in assembly.disks)
        with boot(replace(assembly, disks=attached)) as guest:
            plain = self.settings.model_copy(update={"filesystem": "ext2"})
            Database(guest, self.engine, plain).configure(self.engine.load_variables(plain))
            guest.run(
                f"{CONTROL} load /{rows_disk}", timeout=_LOAD_SECONDS, what="loading the rows"
            )
            summary = guest.read(f"/{rows_disk}/summary")
            kilobytes = guest.run(f"du -sk {data_dir(self.settings.dataset)}").split()[0]
            for role in (self.data_disk, "scratch"):
                guest.make_read_only(role)
            guest.require_health()
        return summary, int(kilobytes) * 1024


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
