"""Built things, as the rest of the lab sees them: an image, and a dataset to attach to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bufferlab.base.files import digest_of
from bufferlab.model.profile import Profile

MANIFEST_FORMAT = 2


@dataclass(frozen=True)
class Image:
    folder: Path
    manifest: dict[str, Any]

    @property
    def profile(self) -> Profile:
        return Profile(**self.manifest["profile"] | {"before_drives": self.manifest["format"] == 1})

    @property
    def hashes(self) -> dict[str, str]:
        return {name: entry["sha256"] for name, entry in self.manifest["artifacts"].items()}

    @property
    def identity(self) -> str:
        """Equal for two builds of the same inputs. Packer's layers carry times, so are left out."""
        return digest_of([self.hashes[part] for part in ("kernel", "system", "engine")])

    def artifact(self, name: str) -> Path:
        return self.folder / str(self.manifest["artifacts"][name]["path"])


@dataclass(frozen=True)
class Dataset:
    folder: Path
    name: str
    rows_sha256: str
    bytes_on_disk: int
    table_bytes: dict[str, int]
    database: str = "lab"
    notes: Sequence[str] = ()
    """What the load of a dump skipped or changed."""
    bytes_by_kind: dict[str, int] = field(default_factory=dict)
    """Of a user's tables. A key is like `myisam`, or empty for the engine's usual kind."""

    @property
    def data_disk(self) -> Path:
        return self.folder / "data.qcow2"

    @property
    def log_disk(self) -> Path:
        return self.folder / "log.qcow2"
