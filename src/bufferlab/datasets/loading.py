"""Turns settings into the recipe of a load."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bufferlab.base.files import digest_of
from bufferlab.base.sizes import MIB
from bufferlab.datasets.guest_load import load_in_guest
from bufferlab.datasets.load_job import LoadJob
from bufferlab.datasets.recipe import Recipe
from bufferlab.engines.base import Engine
from bufferlab.engines.database import SETTINGS_FOLDER, settings_text
from bufferlab.engines.registry import engine_of
from bufferlab.image.ext2 import Shape
from bufferlab.measure.workloads import workload_of
from bufferlab.measure.workloads.program import Program
from bufferlab.model.image import Image
from bufferlab.model.machine import DATA_DISKS, data_disk_of, load_machine
from bufferlab.model.profile import profiles_with
from bufferlab.model.schema import OWN, TABLES, Table
from bufferlab.model.settings import Settings

FIRST_DATABASE = "bufferlab"
"""Where a dump begins. One that makes a database of its own is unlikely to call it so."""
_LOAD_CACHE = 256 * MIB


@dataclass(frozen=True)
class Loader:
    """Says how that engine is to load the data that the settings ask for."""

    image: Image
    """The one whose engine loads."""
    engine: Engine
    """That engine's code."""
    wanted: Settings
    """The settings of a cell that will use the data."""

    @property
    def inbox_inside(self) -> str:
        return f"/{self._inbox_disk}"

    @property
    def variables(self) -> dict[str, str]:
        return self.engine.load_variables(self.wanted)

    @property
    def recipe(self) -> Recipe:
        engine, machine = self.engine, load_machine(self.image.profile.machine)
        settings = self.wanted.model_copy(update={"cache": _LOAD_CACHE})
        recipe = Recipe(
            name=settings.dataset,
            engine_disk=self.image.data_format,
            user=engine.host_load_user,
            words=("load", self.inbox_inside),
            control_files={
                f"{SETTINGS_FOLDER}/settings": settings_text(engine, settings, FIRST_DATABASE),
                f"{SETTINGS_FOLDER}/options": engine.options_text(self.variables),
            },
            sysctls=engine.sysctls(settings),
            scripts={} if settings.dataset == OWN else _scripts(engine),
            data=Shape.of(machine, data_disk_of(settings.dataset)),
            log=Shape.of(machine, "scratch"),
            inbox=Shape.of(machine, self._inbox_disk),
        )
        return self._for_own_data(recipe) if settings.dataset == OWN else recipe

    @property
    def _inbox_disk(self) -> str:
        return next(role for role in DATA_DISKS if role != data_disk_of(self.wanted.dataset))

    def _for_own_data(self, recipe: Recipe) -> Recipe:
        settings, profile = self.wanted, self.image.profile
        if room := self.engine.room_sql(partial(workload_of(settings).updated_tables, self.engine)):
            files = {**recipe.control_files, f"{SETTINGS_FOLDER}/room.sql": room}
            recipe = replace(recipe, control_files=files)
        if settings.after_load:
            recipe = replace(recipe, after_load=dict(settings.contents)[settings.after_load])
        assert self.engine.own_work
        reader = self.engine.own_work.dump_reader
        recipe = replace(recipe, dump_reader=f"{reader.__module__}:{reader.__name__}")
        if settings.dump:
            return replace(
                recipe,
                words=("load-own", "restore", f"{self.inbox_inside}/dump.sql"),
                source=dict(settings.contents)[settings.dump],
                caches={
                    kind: engine_of(self.image.profile, bytes_by_kind={kind: 1}).cache_variable
                    for kind in self.engine.by_tables
                },
                version=profile.version,
                versions={each.version: each.base for each in profiles_with(profile.engine)},
            )
        scale = settings.scale or 1
        program = workload_of(settings)
        assert isinstance(program, Program)
        arguments = program.loading_arguments(scale)
        words = ("load-own", "client", settings.workload, *arguments)
        return replace(recipe, words=words, source=digest_of([settings.workload, scale]))


def job_of(recipe: Recipe, image: Image, out: Path, work: Path) -> LoadJob:
    return LoadJob(recipe, image.artifact("engine"), partial(load_in_guest, image), out, work)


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


def _number_sum(table: Table) -> str:
    numbers = [column.name for column in table.columns if column.sql_type == "INTEGER"]
    return f"SUM({' + '.join(numbers)})"
