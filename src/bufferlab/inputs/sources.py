"""Finds an experiment file, and reads it as TOML however it was saved."""

import io
import re
import tomllib
from pathlib import Path
from typing import Any

import webencodings

from bufferlab.base import names
from bufferlab.base.errors import BadInput
from bufferlab.base.paths import RESOURCES
from bufferlab.base.sizes import MIB
from bufferlab.model.setting_types import WrittenFloat

FILE_SIZE_MAX = MIB
_DEPTH_MAX = 100
_TOO_DEEP = f"its keys, tables or lists are nested deeper than the limit of {_DEPTH_MAX}"
_ENDLESS_KEY = re.compile(
    r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){100}"""
)
# By the parser's words, or else the line itself.
_FIXES = (
    (r"^Cannot (overwrite|declare|redefine|mutate)", "this is given twice; remove one"),
    (r"[^\S \t\n]", "it has a no-break space or the like; type a plain space"),
    (r"[\u2018\u2019\u201c-\u201e]", "use straight quotes"),
    (r"= *(True|False|TRUE|FALSE)\b", "write true and false in lower case"),
    (r"^Unescaped '\\'|^Invalid hex", "double the backslash, or use single quotes"),
    (r"\n[^=]*= *[0-9]+,[0-9]", "write a number with no comma"),
    (r"\n.*= *\[? *[\w./-]*[A-Za-z%]", 'text and sizes need quotes, as in cache = "256M"'),
    (r"^Expected '='", "write it as name = value"),
)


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


def read_text(path: Path, most: int, fix: str, errors: str = "strict") -> str:
    """Reads UTF-8, or UTF-16 with its mark. `fix` is the hint for more than `most` bytes."""
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}") from None
    if len(content) > most:
        raise BadInput(f"{path}: larger than {most // MIB} MB, the limit for such a file", hint=fix)
    try:
        text: str = webencodings.decode(content, "utf-8", errors=errors)[0]
    except UnicodeError:
        raise BadInput(f"{path}: is not UTF-8 or UTF-16 text", hint="save it as UTF-8") from None
    if "\0" in text:
        cause = f"{path}: has zero bytes, as UTF-16 text with no byte order mark does"
        raise BadInput(cause, hint="save it as UTF-8")
    return io.StringIO(text, newline=None).read()


def read_toml(path: Path) -> dict[str, Any]:
    fix = "use [sweep] in place of a long list of cells, or split the file"
    text = read_text(path, FILE_SIZE_MAX, fix)
    try:
        return parse_toml(text)
    except ValueError as error:
        raise BadInput(f"{path}: is not valid TOML: {error}", hint=_fix(text, error)) from None


def parse_toml(text: str) -> dict[str, Any]:
    if _ENDLESS_KEY.search(text):  # tomllib's memory would grow with the square of its length.
        raise ValueError(_TOO_DEEP)
    try:
        document = tomllib.loads(text, parse_float=WrittenFloat)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    level: list[Any] = [document]
    for _ in range(_DEPTH_MAX):
        parts = (x.values() if isinstance(x, dict) else x for x in level)
        level = [part for each in parts for part in each if isinstance(part, dict | list)]
    if level:
        raise ValueError(_TOO_DEEP)
    return document


def _fix(text: str, error: Exception) -> str:
    if not (place := re.search(r"at line ([0-9]+)", str(error))):
        return "close the last quote or bracket" if "end of document" in str(error) else ""
    line = text.split("\n")[int(place[1]) - 1][:1000]
    fixes = (fix for sign, fix in _FIXES if re.search(sign, f"{error}\n{line}"))
    return f"{next(fixes, 'correct the line')}: {line.strip()[:80]!r}"
