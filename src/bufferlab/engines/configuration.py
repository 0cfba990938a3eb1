"""What the lab takes of a server's configuration file, and what it leaves out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import MIB
from bufferlab.inputs.config_file import ConfigFiles
from bufferlab.model.versions import Traits

OF_ANOTHER_VERSION = "this version of the server lacks them"
UNKNOWN = "the lab does not know them to bear on speed"
NAMES_FILES = "they name files or folders"
FOR_THE_NETWORK = "they are for the network and its clients"
FOR_LOGGING = "they are for logging"
FOR_FORMATS = "they only choose a language or a format"
IN_THE_DUMP = "the dump decides them"
FOR_FILLING = "every repetition fills the cache itself"
HARMLESS = (NAMES_FILES, FOR_THE_NETWORK, FOR_LOGGING, FOR_FORMATS, IN_THE_DUMP, FOR_FILLING)
"""Reasons for leaving out variables that cannot change which cell is best."""
LEAST_CACHE = 8 * MIB
_MISSING = "these included files are not here; copy them beside the file"


class Server(NamedTuple):
    """What the meaning of a configuration depends on."""

    traits: Traits = Traits()
    """Of the version that is to run."""
    origin: str = ""
    """The server that it was written for, such as `MySQL 8.0`."""
    is_origin_known: bool = False
    """Otherwise that is only the lab's own."""
    ram: int | None = None
    """That server's, if known."""


@dataclass
class Configuration:
    caches: dict[str, int | None]
    """The size of each of the server's caches, by its variable. None if it cannot be known."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The lab's own that follow from it, unless the user gives them."""
    variables: dict[str, str] = field(default_factory=dict)
    """Those that the server is given as they are."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The other names, each with the reason."""
    why_no_size: str = ""
    """Says why a cache's size is None."""

    def lose_sizes(self, files: ConfigFiles, why: str) -> None:
        """Forgets the default size of each cache that the files do not set."""
        self.caches |= dict.fromkeys(self.caches.keys() - files.values.keys())
        self.why_no_size = why

    def leave_out(self, files: ConfigFiles, name: str, why: str) -> None:
        """Notes a variable that is not applied.

        A list with no sources has hundreds that nobody set, so those that may matter share a note.
        """
        if not files.is_a_list or files.has_sources:
            self.left_out[name[:100]] = why
        elif why not in HARMLESS:
            self.left_out["the others in the server's list"] = UNKNOWN

    def check_files(self, files: ConfigFiles, may_be_empty: bool = False) -> None:
        """Refuses those that set nothing, and notes the includes that are missing."""
        if files.missing and not (files.values or may_be_empty):
            cause = f"{files.top}: only includes {', '.join(files.missing)}, which is not here"
            raise BadInput(cause, hint="copy that beside it")
        if not (files.values or files.defaults or may_be_empty):
            hint = "give the file that your server reads, or leave the configuration out"
            raise BadInput(f"{files.top}: it has no setting of the server's", hint=hint)
        self.left_out |= {f"include {name[:200]}": _MISSING for name in files.missing}
        if files.missing:
            self.lose_sizes(files, f"it may be set in {files.missing[0][:200]}, which is not here")


def reason_for(name: str, reasons: Mapping[str, str]) -> str:
    """Says why a variable is not applied, by the first reason whose pattern its name has."""
    return next((why for why, signs in reasons.items() if re.search(signs, name)), UNKNOWN)


def usable_cache(size: int) -> int:
    """Gives the nearest size that every engine takes."""
    return max(LEAST_CACHE, round(size / (2 * MIB)) * 2 * MIB)
