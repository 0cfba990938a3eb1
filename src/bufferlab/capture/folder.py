"""The folder that `capture` writes."""

from pathlib import Path
from typing import Any

from bufferlab.base.errors import BadInput
from bufferlab.inputs.sources import read_toml

INDEX = "capture.toml"
DUMP, SETTINGS, COUNTERS = "dump.sql", "settings.tsv", "counters.csv"
_SETTINGS = ("dump", "config", "counters", "script")


def files_of_a_capture(folder: Path) -> dict[str, Any]:
    """Gives the settings that name its files, or nothing if it is no such folder."""
    if not (folder / INDEX).is_file():
        return {}
    index = read_toml(folder / INDEX)
    if "dump" not in index:
        raise BadInput(f"{folder / INDEX}: it names no dump", hint="capture again")
    found: dict[str, Any] = {x: str(folder / str(index[x])) for x in _SETTINGS if x in index}
    return found | {"script": [found["script"]]} if "script" in found else found
