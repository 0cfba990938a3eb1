"""What the benchmarks of one command share."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bufferlab.bench.processes import cost_of
from bufferlab.debian import downloads
from bufferlab.lab.lab import Lab
from bufferlab.results.store import Results, load_results

DEFAULT_EXPERIMENT = "cache-size"


@dataclass
class Session:
    lab: Lab
    """Gets the images and datasets."""
    out: Path
    """Where the runs and plots go."""
    traces: Sequence[tuple[str, Path]] = ()
    """Each with the drive that it is to be set against."""

    def new_folder(self, name: str) -> Path:
        """Names a folder that is new, so that nothing resumes."""
        return self.out.absolute() / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"

    @cached_property
    def default_run(self) -> tuple[Results, float]:
        """With its wall time, once everything is built."""
        self.lab.dataset(self.lab.settings({"dataset": "large"}))
        folder = self.new_folder(DEFAULT_EXPERIMENT)
        wall = cost_of("run", DEFAULT_EXPERIMENT, "--out", folder).seconds
        return load_results(folder), wall


def own_cache(folder: Path) -> dict[str, str]:
    return {"BUFFERLAB_HOME": str(folder), "BUFFERLAB_DOWNLOADS": str(downloads.folder())}
