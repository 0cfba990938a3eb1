"""What each engine's client is given of a dump, and which of its errors do no harm.

A line is changed in place, so that an error's line number is the dump's own.
"""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar

from bufferlab.engines.error_codes import meaning_of
from bufferlab.model.failures import code_in_words


@dataclass(frozen=True)
class Complaint:
    line: int
    """Of the dump."""
    message: str
    """The server's, which may quote rows. It is never shown."""
    skipped: str
    """What kind of statement it was, if the load may go on without it."""
    code: str
    """The server's. Empty for an error of the client's own."""
    statement: str
    """Without its values, if the client repeated it."""
    extension: str = ""
    """The one that the server lacks, if that is the error."""

    def in_words(self) -> str:
        return (
            f"line {self.line}: {code_in_words(self.code, meaning_of(self.code), self.statement)}"
        )


@dataclass
class DumpReader(ABC):
    changes: Counter[str] = field(default_factory=Counter)
    """How often it changed each kind of thing."""
    row_security: set[str] = field(default_factory=set)
    """The tables for which the dump turns it on."""
    roles: set[str] = field(default_factory=set)
    """Those that it has named so far."""
    version: str = ""
    """The major version of the server that it is from, if it says."""
    _begun: int = 0
    """The tools' dumps that have not ended yet. Those of pg_dumpall lie one inside another."""

    heading: ClassVar[re.Pattern[bytes]]
    """The first comment of a tool's dump."""
    ending: ClassVar[re.Pattern[bytes]]
    """The last one."""
    names_version: ClassVar[re.Pattern[bytes]]
    """The one that has the server's major version."""
    lost_server: ClassVar[re.Pattern[str]]
    """What the client says when the server has ended."""

    @abstractmethod
    def filtered(self, lines: Iterable[bytes]) -> Iterator[bytes]: ...

    @abstractmethod
    def complaints(self, output: str) -> Iterator[Complaint]:
        """Finds the errors in what the client printed."""

    @property
    def is_cut_short(self) -> bool:
        """Says whether it had a tool's heading, and not the last line that goes with that."""
        return self._begun > 0

    def _note_comment(self, line: bytes, is_code: bool) -> None:
        if not line.startswith(b"--"):
            return
        if self.ending.match(line):
            self._begun = max(0, self._begun - 1)
        elif is_code and self.heading.match(line):
            self._begun += 1
        elif is_code and (found := self.names_version.match(line)):
            self.version = found[1].decode()

    def _change(self, what: str, pattern: bytes, replacement: bytes, line: bytes) -> bytes:
        line, count = re.subn(pattern, replacement, line, flags=re.I)
        if count and what:
            self.changes[what] += count
        return line
