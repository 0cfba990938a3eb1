"""A cell's repetitions, each from the state that a fresh boot leads to."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bufferlab.base.errors import LabError
from bufferlab.base.files import scratch_folder
from bufferlab.engines.database import Database
from bufferlab.engines.registry import engine_of
from bufferlab.measure.prepared import prepared
from bufferlab.measure.workloads import workload_of
from bufferlab.measure.workloads.base import Phases
from bufferlab.model.image import Dataset, Image
from bufferlab.model.settings import Settings
from bufferlab.vm import memory_limit, switches
from bufferlab.vm.console import copy_console, lack_of_memory
from bufferlab.vm.copy import archive_of


def can_reuse_guest(settings: Settings) -> bool:
    return settings.clock == "virtual" and workload_of(settings).shares_set_up


class Repeater:
    """On the virtual clock, set-up always ends alike, so a snapshot saves doing it again."""

    def __init__(self, image: Image, dataset: Dataset, settings: Settings) -> None:
        if not image.profile.before_drives:
            added = workload_of(settings).engine_options(engine_of(image.profile, settings))
            options = tuple({**added, **dict(settings.options)}.items())
            settings = settings.model_copy(update={"options": options})
        self.image, self._dataset, self._settings = image, dataset, settings
        self._held = ExitStack()
        self._console: Path | None = None
        self._saved: Database | None = None

    def close(self) -> None:
        self._saved = None
        self._held.close()

    def measure(
        self,
        seed: int,
        repetition: int,
        *,
        console_log: Path | None = None,
        announce: Callable[[str], None] = lambda _: None,
        more_to_come: bool = False,
    ) -> dict[str, Any]:
        """The raw record. Its `results` become the repetition's row of cells.csv."""
        phases, dataset = Phases(announce), self._dataset
        with scratch_folder("console") as folder:
            log = console_log or folder / "console.log"
            try:
                record = self._run(f"{seed} {repetition}", phases, log, more_to_come)
                record["results"]["out_of_memory"] = 0
            except LabError as error:
                if not (self._settings.allow_oom and (cause := lack_of_memory(error, log))):
                    raise
                record = {"results": {"out_of_memory": 1}, "series": [], "cause": cause}
        phases.begin("done")
        described = {"rows_sha256": dataset.rows_sha256, "bytes_on_disk": dataset.bytes_on_disk}
        notes = {"notes": list(dataset.notes)} if dataset.notes else {}
        return record | {"phase_seconds": phases.seconds, "dataset": described | notes}

    def _run(self, seed: str, phases: Phases, log: Path, keep: bool) -> dict[str, Any]:
        settings, workload = self._settings, workload_of(self._settings)
        keep = keep and can_reuse_guest(settings)
        database, self._saved = self._saved, None
        with self._held.pop_all() as held:  # An error passes through the guest, and ends it.
            self._console = log
            if database:
                phases.begin("restoring the filled guest")
                database.guest.restore()
            else:
                phases.begin("booting")
                booting = prepared(self.image, self._dataset, settings, on_end=self._keep_console)
                database = held.enter_context(booting)
                workload.set_up(database, self._dataset, phases)
                if keep:
                    database.guest.save()
            record = workload.run(database, seed, phases)
            database.guest.require_health()
            record |= switches.in_force(database.guest, settings)
            record |= memory_limit.in_force(database.guest, settings)
            record |= database.choices()
            if settings.collect:
                record |= _collect(database)
            if keep:
                self._held, self._saved = held.pop_all(), database
                self._keep_console(database.guest.console_log)
        return record

    def _keep_console(self, log: Path) -> None:
        """For the current repetition: a guest may serve several."""
        if self._console:
            copy_console(log, self._console)


def _collect(database: Database) -> dict[str, Any]:
    """`collected` has a tar archive for each name, which the run's folder keeps apart."""
    found = [archive_of(database.guest, source) for source in database.settings.collect]
    return {
        "collected": {path.name: bytes(job.stdout) for path, job in found if not job.status},
        "not_collected": [str(path) for path, job in found if job.status],
    }


def measure(
    image: Image, dataset: Dataset, settings: Settings, *, seed: int, repetition: int
) -> dict[str, Any]:
    return Repeater(image, dataset, settings).measure(seed, repetition)
