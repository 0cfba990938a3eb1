"""Built things, as the rest of the lab sees them: an image, and a dataset to attach to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bufferlab.base.files import digest_of
from bufferlab.model.profile import Profile

MANIFEST_FORMAT = 4
BOOTED = ("kernel", "system_layer", "engine", "engine_layer", "data1", "data2", "scratch")
"""The artifacts that a guest can read."""


@dataclass(frozen=True)
class Image:
    folder: Path
    """Holds its files."""
    manifest: dict[str, Any]
    """Its manifest.json: the artifacts, the inputs and the versions."""

    @property
    def profile(self) -> Profile:
        return Profile(**self.manifest["profile"])

    @property
    def hashes(self) -> dict[str, str]:
        return {name: entry["sha256"] for name, entry in self.manifest["artifacts"].items()}

    @property
    def identity(self) -> str:
        """Equal where guests run alike. QEMU counts by its source, which is every host's."""
        return digest_of([self.hashes[part] for part in (*BOOTED, "emulator_source")])

    @property
    def unpinned(self) -> list[str]:
        """The sets of packages in which the mirror's current ones stood in for the lock's."""
        return sorted({x["used_in"] for x in self.manifest["inputs"] if x.get("locked") is False})

    @property
    def data_format(self) -> str:
        """Equal where engines store data alike. A compiled one's outlasts an edit of its code."""
        return str(self.manifest.get("engine_format") or self.hashes["engine"])

    @property
    def has_debians_format(self) -> bool:
        return "engine_format" not in self.manifest

    def artifact(self, name: str) -> Path:
        return self.folder / str(self.manifest["artifacts"][name]["path"])


@dataclass(frozen=True)
class Dataset:
    folder: Path
    """Holds its two disks."""
    name: str
    """As the setting `dataset` spells it."""
    rows_sha256: str
    """Of the generated rows, or of the dump."""
    bytes_on_disk: int
    """The size of its data files."""
    table_bytes: dict[str, int]
    """By the table's name."""
    disks_sha256: str = ""
    """Of its two disks. Two loads of one dump have the same rows, and may differ in this."""
    database: str = "lab"
    """The one that clients connect to."""
    notes: Sequence[str] = ()
    """What the load of a dump skipped or changed."""
    bytes_by_kind: dict[str, int] = field(default_factory=dict)
    """Of a user's tables. A key is like `myisam`, or empty for the engine's usual kind."""
    date: str = ""
    """A dump's, if it tells one."""
    row_security: Sequence[str] = ()
    """The tables of a dump that have it on."""

    @property
    def data_disk(self) -> Path:
        return self.folder / "data.qcow2"

    @property
    def log_disk(self) -> Path:
        return self.folder / "log.qcow2"


def unpinned_note(unpinned: Sequence[str]) -> str:
    """Says that an image is not the pinned one, or gives empty if it is."""
    if not unpinned:
        return ""
    return (
        "The image is not the pinned one: newer packages stood in for some of "
        f"{', '.join(unpinned)}. A pinned build gives other digits."
    )


def disks_digest(hashes: Mapping[str, str]) -> str:
    """Gives a dataset's `disks_sha256`, from the hashes of its files by name."""
    return digest_of([hashes["data.qcow2"], hashes["log.qcow2"]])
