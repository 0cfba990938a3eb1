"""Finds an experiment file, and reads it as TOML however it was saved."""

import tomllib
from pathlib import Path
from typing import Any

import charset_normalizer

from bufferlab.base import names
from bufferlab.base.errors import BadInput
from bufferlab.base.paths import RESOURCES
from bufferlab.base.sizes import MIB

FILE_SIZE_MAX = MIB


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted((RESOURCES / "experiments").glob("*.toml"))}


def locate(name_or_path: str | Path) -> Path:
    path = Path(name_or_path)
    if path.is_file() or path.is_fifo():
        return path
    if path.suffix.lower() == ".toml" or len(path.parts) > 1:
        raise BadInput(
            f"{path}: no such file", hint="`bufferlab list` names the shipped experiments"
        )
    hint = "or give the path of a .toml file"
    return shipped()[names.choose(name_or_path, shipped(), "experiment", hint)]


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(FILE_SIZE_MAX + 1)
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}") from None
    if len(content) > FILE_SIZE_MAX:
        raise BadInput(
            f"{path}: larger than {FILE_SIZE_MAX // MIB} MB, the limit for such a file",
            hint="use [sweep] in place of a long list of cells, or split the file",
        )
    # A legacy code page cannot be told from another, and a wrong guess would garble a title.
    decoded = charset_normalizer.from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"],
        threshold=1.0,
        preemptive_behaviour=False,
    ).best()
    if decoded is None:
        raise BadInput(f"{path}: is not UTF-8 or UTF-16 text", hint="save it as UTF-8")
    try:
        return tomllib.loads(str(decoded).replace("\r\n", "\n").replace("\r", "\n"))
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"{path}: is not valid TOML: {error}",
            hint='text and sizes need straight quotes, as in cache = "256M"',
        ) from None
