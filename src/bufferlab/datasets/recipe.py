"""All that a load is told. A dataset's key is its digest, so the key can leave nothing out."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from bufferlab.base.files import digest_of
from bufferlab.image.ext2 import Shape


@dataclass(frozen=True)
class Recipe:
    name: str
    """Of the dataset. For the lab's own, it says how many rows to generate."""
    engine_disk: str
    """A hash of the disk that holds the engine and its control script, or of its data format."""
    user: int | None
    """The user id that loads on the host; None if only a guest can."""
    words: tuple[str, ...]
    """The control script's verb, with its arguments."""
    control_files: Mapping[str, str]
    """The text of each file that the control script reads, by its path."""
    sysctls: Mapping[str, str]
    """What the server needs of a guest's kernel."""
    scripts: Mapping[str, str]
    """The text of each SQL file in the inbox, by its name."""
    data: Shape
    """The disk that takes the database."""
    log: Shape
    """The disk that takes its log."""
    inbox: Shape
    """The disk on which the load finds its input."""
    source: str = ""
    """For a user's data, the dump's SHA-256 or a digest of what makes them."""
    after_load: str = ""
    """The SHA-256 of the SQL that then runs on them, if any does."""
    dump_reader: str = ""
    """For a user's data, the `module:Class` that filters a dump and reads the client's errors."""
    caches: Mapping[str, str] = field(default_factory=dict)
    """For a dump, the variable that sizes the cache of each unusual kind of table."""
    version: str = ""
    """For a dump, the server's major version."""
    versions: Mapping[str, str] = field(default_factory=dict)
    """For a dump, a profile that has each version, by that version."""

    @property
    def digest(self) -> str:
        return digest_of(asdict(self))
