"""One repetition, in a fresh boot."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bufferlab.base.errors import LabError
from bufferlab.measure.prepared import prepared
from bufferlab.measure.workloads import workload_of
from bufferlab.measure.workloads.base import Phases
from bufferlab.model.image import Dataset, Image
from bufferlab.model.settings import Settings

_OUT_OF_MEMORY = re.compile(r".*(out of memory|cannot allocate memory).*", re.I)


def measure(
    image: Image,
    dataset: Dataset,
    settings: Settings,
    *,
    seed: int,
    repetition: int,
    console_log: Path | None = None,
    announce: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """The raw record. Its `results` become the repetition's row of cells.csv."""
    phases = Phases(announce)
    phases.begin("booting")
    try:
        with prepared(image, dataset, settings, console_log=console_log) as database:
            record = workload_of(settings).run(database, dataset, f"{seed} {repetition}", phases)
            database.guest.require_health()
        record["results"]["out_of_memory"] = 0
    except LabError as error:
        if not (settings.allow_oom and (sign := _OUT_OF_MEMORY.search(error.explain()))):
            raise
        record = {"results": {"out_of_memory": 1}, "series": [], "cause": sign[0].strip(" |")}
    phases.begin("done")
    return record | {
        "phase_seconds": phases.seconds,
        "dataset": {"rows_sha256": dataset.rows_sha256, "bytes_on_disk": dataset.bytes_on_disk},
    }
