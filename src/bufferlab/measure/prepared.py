"""The one way to get a guest that has its settings: for `run`, `shell`, `exec` and the checks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from bufferlab.base.errors import LabError
from bufferlab.engines.database import Database
from bufferlab.engines.registry import engine_of
from bufferlab.inputs.own_files import path_of
from bufferlab.model.image import Dataset, Image
from bufferlab.model.settings import Settings
from bufferlab.vm import copy, drives, memory_limit, storage, switches, tasks, tuning
from bufferlab.vm.assembly import assemble
from bufferlab.vm.supervisor import boot


@contextmanager
def prepared(
    image: Image,
    dataset: Dataset | None,
    settings: Settings,
    *,
    seed: str = "",
    on_end: Callable[[Path], None] = lambda _: None,
    gdb_port: int | None = None,
    on_paused: Callable[[], None] = lambda: None,
) -> Iterator[Database]:
    """Boots a guest and applies the settings. With a dataset, the database is ready to start."""
    engine = engine_of(image.profile, settings, dataset.bytes_by_kind if dataset else None)
    assembly = replace(assemble(image, settings, dataset), seed=seed, gdb_port=gdb_port)
    assembly = replace(assembly, task_hooks=tasks.way_to_follow(assembly.kernel_symbols, settings))
    with boot(assembly, on_end=on_end, on_paused=on_paused) as guest:
        if settings.trace and guest.lacks_counters:
            cause = "trace needs the lab's counters, which do not fit this kernel's source"
            raise LabError(cause, hint="leave trace out")
        tuning.apply(guest, settings)
        drives.describe_to_kernel(guest, settings)
        storage.apply(guest, settings)
        memory_limit.apply(guest, settings)
        switches.apply(guest, settings)
        database = Database(guest, engine, settings)
        if dataset:
            database.name = dataset.database
            database.configure()
        for name in settings.files:
            copy.put_file(guest, path_of(settings, name), Path(name).name)
        yield database
