"""The user's files that settings name. A run knows each by its content."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from bufferlab.base import names
from bufferlab.base.errors import BadInput
from bufferlab.base.files import digest_of, sha256_of
from bufferlab.base.paths import expanded
from bufferlab.base.sizes import GIB
from bufferlab.model.parts import PROGRAMS
from bufferlab.model.setting_types import SettingError, texts
from bufferlab.model.settings import Settings, names_a_file

_LARGEST = {
    **dict.fromkeys(("dump", "script"), 20 * GIB),
    **dict.fromkeys(("after_load", "files", "counters", "during"), GIB),
}


def name_and_weight(script: str) -> tuple[str, int]:
    weighted = re.fullmatch(r"(.*?) *@ *([0-9]{1,6})", script)
    return (weighted[1], int(weighted[2])) if weighted else (script, 1)


def built_in(workload: str, name: str) -> str:
    """Gives a built-in script's true spelling, or empty if the name is a file's."""
    known = _scripts_of(workload)
    return next((each for each in known if names.fold(each) == names.fold(name)), "")


def find(values: Mapping[str, Any], folder: Path) -> dict[str, Path]:
    """Gives each named file's place, by its name as written."""
    places = {}
    for key, name in _named(values):
        path = (folder / expanded(name)).absolute()
        if path.is_dir():
            if key != "dump":
                raise SettingError(key, f"{path} is a folder; name each of its files")
            if not (path / "toc.dat").is_file():
                fix = "give one file, or the folder that pg_dump -Fd wrote"
                raise SettingError(key, f"{path} is a folder with no toc.dat; {fix}")
        elif not path.is_file():
            known = _scripts_of(_workload(values)) if key == "script" else []
            others = f", and the built-in ones are {', '.join(known)}" if known else ""
            raise SettingError(key, f"{path}: no such file{others}")
        if size_of(path) > _LARGEST[key]:
            limit = f"{_LARGEST[key] // GIB}G, which the guest's disk can take"
            raise SettingError(key, f"{path} is larger than {limit}; use a part of it")
        places[name] = path
    return places


def path_of(settings: Settings, name: str) -> Path:
    """Gives where a file that the settings name is on this host, if it is still the same."""
    path = settings.places[name]
    if not path.exists() or content_of(path) != dict(settings.contents)[name]:
        raise BadInput(f"{path} has changed since the run began", hint="repeat the command")
    return path


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in (_files_in(path) if path.is_dir() else [path]))


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_file())


def content_of(path: Path) -> str:
    if path.is_dir():
        return digest_of([[file.name, content_of(file)] for file in _files_in(path)])
    status = path.stat()
    return _digest(path, status.st_size, status.st_ctime_ns)


@cache
def _digest(path: Path, _size: int, _changed: int) -> str:
    return sha256_of(path)


def _scripts_of(workload: str) -> list[str]:
    return PROGRAMS[workload].built_in if workload in PROGRAMS else []


def _workload(values: Mapping[str, Any]) -> str:
    return names.fold(str(values.get("workload")))


def _named(values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key in _LARGEST:
        if key == "during" and not names_a_file(values.get(key, "")):
            continue
        try:
            written = texts(values.get(key, ()))
        except ValueError as error:
            raise SettingError(key, str(error)) from None
        for text in written:
            name = name_and_weight(text)[0] if key == "script" else text
            if key != "script" or not built_in(_workload(values), name):
                yield key, name
