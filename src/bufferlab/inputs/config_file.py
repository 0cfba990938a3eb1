"""Follows a server's configuration file through the files that it includes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import MIB
from bufferlab.inputs.settings_list import Listed, settings_listed
from bufferlab.inputs.sources import read_text

_FILES_MAX, _DEPTH_MAX = 1000, 10
_DEFAULTS = "default", "override", "compile-time", "auto"
_OF_ONE_SESSION = "client", "session", "user", "database user"


@dataclass(frozen=True)
class Line:
    path: Path
    """Of its file."""
    number: int
    """From 1."""
    text: str
    """Without the spaces around it."""

    def fault(self, what: str, fix: str) -> BadInput:
        if not self.text.isascii() and any(c.isspace() and not c.isascii() for c in self.text):
            what, fix = "a no-break space or the like", "type a plain space"
        return BadInput(f"{self.path}, line {self.number}: {what}", hint=fix)


@dataclass
class ConfigFiles:
    top: Path
    """The file that the user named."""
    read: Callable[["ConfigFiles", Iterator[Line]], None]
    """Takes one file's lines, fills in `values`, and calls `include`."""
    values: dict[str, tuple[str, Line]] = field(default_factory=dict)
    """Each variable's last value, with its line."""
    missing: list[str] = field(default_factory=list)
    """What is included, and is not here."""
    is_a_list: bool = False
    """Whether the top file is the server's own list of its settings."""
    has_sources: bool = False
    """Whether that list says which of them are defaults. Those are then not among the values."""
    defaults: dict[str, tuple[str, Line]] = field(default_factory=dict)
    """The variables that it says are defaults."""
    _depth: int = 0
    _count: int = 0

    def follow(self, path: Path) -> None:
        self._depth, self._count = self._depth + 1, self._count + 1
        if self._depth > _DEPTH_MAX or self._count > _FILES_MAX:
            cause = f"{path}: includes go more than {_DEPTH_MAX} deep, or to {_FILES_MAX} files"
            raise BadInput(cause, hint="see whether a file includes itself")
        # A comment may be in any encoding.
        text = read_text(path, MIB, "give the server's configuration file", errors="replace")
        if path == self.top and (listed := settings_listed(text)):
            self._take(listed)
            return
        lines = enumerate(text.split("\n"), 1)
        self.read(self, (Line(path, number, line.strip(" \t")) for number, line in lines))
        self._depth -= 1

    def _take(self, listed: list[Listed]) -> None:
        self.is_a_list, self.has_sources = True, listed[0].source is not None
        for number, name, value, source in listed:
            if source not in _OF_ONE_SESSION:
                kept = self.defaults if source in _DEFAULTS else self.values
                kept[name] = value, Line(self.top, number, name)

    def include(self, line: Line, written: str, pattern: str = "") -> None:
        """Follows a file or, with a pattern, the files of a folder that match it."""
        is_there = Path.is_dir if pattern else Path.is_file
        if not (place := next(filter(is_there, self._places(line, Path(written))), None)):
            self.missing.append(written)
            return
        for path in sorted(place.glob(pattern)) if pattern else [place]:
            if path.is_file() and not (pattern and path.name.startswith(".")):
                self.follow(path)

    def _places(self, line: Line, written: Path) -> Iterator[Path]:
        """Lists where it may be. A copy from another host has left that host's paths behind."""
        here = line.path.parent
        if not written.is_absolute():
            yield here / written
            return
        # Unless the top file is in this host's /etc, what lies there belongs to another server.
        if not written.is_relative_to("/etc") or self.top.resolve().is_relative_to("/etc"):
            yield written
        for start in range(1, len(written.parts)):
            if (place := here.joinpath(*written.parts[start:])) != line.path:
                yield place
