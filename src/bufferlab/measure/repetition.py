"""One repetition, from a fresh boot: it shares nothing with another, not even a filled cache."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from bufferlab.base.errors import CommandFailed, LabError
from bufferlab.base.files import scratch_folder
from bufferlab.base.withholding import withhold_output
from bufferlab.engines.database import Database
from bufferlab.engines.fitting import emptied
from bufferlab.engines.registry import engine_of
from bufferlab.measure.phases import Phases
from bufferlab.measure.prepared import prepared
from bufferlab.measure.workloads import workload_of
from bufferlab.measure.workloads.base import Seeds
from bufferlab.model.image import Dataset, Image
from bufferlab.model.record import DatasetUsed, Record
from bufferlab.model.settings import Settings
from bufferlab.vm import memory_limit, switches
from bufferlab.vm.console import copy_console, lack_of_memory
from bufferlab.vm.copy import archive_of
from bufferlab.vm.counters import snapshot
from bufferlab.vm.guest import Guest


def measure(
    image: Image,
    dataset: Dataset,
    settings: Settings,
    *,
    seed: int,
    repetition: int,
    console_log: Path | None = None,
    announce: Callable[[str], None] = lambda _: None,
    stream_of: int | None = None,
) -> Record:
    """Gives the raw record. Its `results` become the repetition's row of cells.csv.

    With `stream_of`, it runs that repetition's transactions after a boot and a fill of its own.
    """
    seeds = Seeds(f"{seed} {repetition}", f"{seed} {stream_of or repetition}")
    added = workload_of(settings).engine_options(engine_of(image.profile, settings))
    options = tuple({**added, **dict(settings.options)}.items())
    settings, phases = settings.model_copy(update={"options": options}), Phases(announce)
    with scratch_folder("console") as folder:
        log = folder / "console.log"
        try:
            record = _run(image, dataset, settings, seeds, phases, log)
            record["results"]["out_of_memory"] = 0
        except LabError as error:
            if not (settings.allow_oom and (cause := lack_of_memory(error, log))):
                if settings.has_private_values and not isinstance(error, CommandFailed):
                    withhold_output(error)
                raise
            record = {"results": {"out_of_memory": 1}, "series": [], "cause": cause}
        finally:
            if console_log:
                copy_console(log, console_log, only_the_boot=settings.has_private_values)
    phases.begin("done")
    return record | {"phase_seconds": phases.seconds, "dataset": _described(dataset)}


def _described(dataset: Dataset) -> DatasetUsed:
    used = DatasetUsed(
        rows_sha256=dataset.rows_sha256,
        disks_sha256=dataset.disks_sha256,
        bytes_on_disk=dataset.bytes_on_disk,
    )
    if dataset.notes:
        used["notes"] = list(dataset.notes)
    if dataset.date:
        used["date"] = dataset.date
    if dataset.row_security:
        used["row_security"] = list(dataset.row_security)
    return used


def _run(
    image: Image,
    dataset: Dataset,
    settings: Settings,
    seeds: Seeds,
    phases: Phases,
    log: Path,
) -> Record:
    workload, keep_console = workload_of(settings), partial(copy_console, target=log)
    phases.begin("booting")
    with prepared(image, dataset, settings, seed=seeds.fill, on_end=keep_console) as database:
        database.guest.agent.line.on_turn = phases.moved
        record = workload.measure(database, dataset, seeds, phases)
        database.guest.require_health()
        if database.unfit:
            record["unfit"] = emptied(record["results"], database.unfit)
        record |= switches.in_force(database.guest, settings)
        record |= memory_limit.in_force(database.guest, settings)
        record |= database.choices() | {"whole_boot": _whole_boot(database.guest)}
        return record | _collect(database) if settings.collect else record


def _whole_boot(guest: Guest) -> dict[str, float]:
    if not guest.agent.virtual:
        return {}
    totals = snapshot(guest).totals
    return {
        "instructions": totals["instructions"],
        "requests": totals["modelled_requests"],
        "seconds": guest.agent.now(),
    }


def _collect(database: Database) -> Record:
    """Packs each path of `collect` as a tar archive, which the run's folder keeps apart."""
    found = [archive_of(database.guest, source) for source in database.settings.collect]
    return {
        "collected": {path.name: bytes(job.stdout) for path, job in found if not job.status},
        "not_collected": [str(path) for path, job in found if job.status],
    }
