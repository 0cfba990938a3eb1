"""What the benchmarks of one command share."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bufferlab.debian import downloads
from bufferlab.lab.lab import Lab


@dataclass(eq=False)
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


def own_cache(folder: Path) -> dict[str, str]:
    return {"BUFFERLAB_HOME": str(folder), "BUFFERLAB_DOWNLOADS": str(downloads.folder())}
