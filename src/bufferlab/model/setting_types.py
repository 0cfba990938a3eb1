"""The kinds of value that a setting can have, each read as people write it."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pydantic import BeforeValidator, ValidationError

from bufferlab.base import names
from bufferlab.base.sizes import format_size, parse_size

Pairs = tuple[tuple[str, str], ...]


class SettingError(ValueError):
    def __init__(self, key: str, reason: str) -> None:
        super().__init__(f"{key}: {reason}")
        self.key, self.reason = key, reason


def first_fault(failure: ValidationError) -> tuple[tuple[int | str, ...], object]:
    """Gives the first fault's place, and its validator's error or else pydantic's own words."""
    first = failure.errors()[0]
    return first["loc"], first.get("ctx", {}).get("error", first["msg"])


def fault_in_words(failure: ValidationError) -> str:
    """Gives the first fault as `key: reason`."""
    place, reason = first_fault(failure)
    return ": ".join(map(str, [*place, reason]))


def one_of(*known: str) -> BeforeValidator:
    return BeforeValidator(lambda value: names.choose(value, known, "value"))


def size(least: int, most: int, *, step: int, or_none: bool = False) -> BeforeValidator:
    def read(value: object) -> int:
        amount = parse_size(value)
        if not (least <= amount <= most or (or_none and amount == 0)):
            raise ValueError(
                f"{value!r} is not from {format_size(least)} to {format_size(most)}"
                + (', or "none"' if or_none else "")
            )
        if amount % step:
            raise ValueError(f"{value!r} is not a multiple of {format_size(step)}")
        return amount

    return BeforeValidator(read)


def whole_number(least: int, most: int) -> BeforeValidator:
    return BeforeValidator(lambda value: read_whole_number(value, least, most))


def refuse_ambiguous_point(value: object) -> None:
    """Raises ValueError for a number like 1.000, which is a thousand in many countries."""
    if re.fullmatch(r"\s*[0-9]{1,3}\.000\s*", text := as_written(value)):
        raise ValueError(f"{text!r} could mean thousands; write it with no point")


def read_whole_number(value: object, least: int, most: int) -> int:
    refuse_ambiguous_point(value)
    digits = re.fullmatch(r"\+?([0-9]{1,20})(?:\.0*)?", str(value).strip())
    if not digits or not least <= int(digits[1]) <= most:
        raise ValueError(f"{value!r} is not a whole number from {least} to {most}")
    return int(digits[1])


def read_percent(value: object, most: float) -> float:
    """Reads a share like "2%", and gives its number of percent."""
    found = re.fullmatch(r"\s*([0-9]{1,4}(?:\.[0-9]{1,6})?|\.[0-9]{1,6})\s*%\s*", str(value))
    if not found or float(found[1]) > most:
        raise ValueError(f'{value!r} is not a share from 0% to {most:g}%; write it like "5%"')
    return float(found[1])


def _read_switch(value: object) -> bool:
    words = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
    return words[names.choose(value, words, "value")]


switch = BeforeValidator(_read_switch)


def flatten(table: Mapping[str, object], prefix: str = "") -> Iterable[tuple[str, object]]:
    """Undoes TOML's nesting of a name like `vm.swappiness`."""
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def pairs(read_name: Callable[[str], str], read_value: Callable[[Any], str]) -> BeforeValidator:
    """Reads a table, and keeps it as sorted pairs."""

    def read(table: object) -> Pairs:
        if not isinstance(table, Mapping):
            raise ValueError(f"{table!r} is not a table; write it like {{ name = 1 }}")
        found = [(read_name(name), read_value(value)) for name, value in flatten(table)]
        if len(dict(found)) != len(found):
            raise ValueError("a name is given twice")
        return tuple(sorted(found))

    return BeforeValidator(read)


def identifier(written: str) -> str:
    name = written.strip().lower()
    if not re.fullmatch(r"[a-z_][a-z0-9_-]*(\.[a-z0-9_-]+)*", name) or len(name) > 100:
        raise ValueError(f"{written!r} is not a name of letters, digits, dots and underscores")
    return name


def sysfs_name(written: str) -> str:
    """Reads a name under /sys. Its case is kept, for names like hugepages-2048kB."""
    name = re.sub(r"^/sys/", "", written.strip()).replace("/", ".")
    if not re.fullmatch(r"[\w:-]+(\.[\w:-]+)*", name, re.ASCII) or len(name) > 200:
        raise ValueError(f"{written!r} is not a path under /sys, with dots for its slashes")
    return name


def kernel_parameters(value: object) -> str:
    words = one_line(value).split()
    for word in words:
        if re.fullmatch(r"--|(root|rootfstype|init|console|panic)=.*|bufferlab.*", word):
            raise ValueError(f"the lab's guest depends on its own {word.partition('=')[0]}")
    return " ".join(words)


def variable_name(written: str) -> str:
    name = re.sub(r"[\s-]+", "_", written.strip())
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,40}", name):
        raise ValueError(f"{written!r} is not a name of letters, digits and underscores")
    return name


def _read_script(value: object) -> str:
    if not isinstance(value, str) or "\0" in value or len(value.encode()) > 8000:
        raise ValueError("it must be a shell script, as text of up to 8000 bytes")
    if value and not value.strip():
        raise ValueError("it is blank; write a script, or remove it")
    return re.sub(r"\r\n?", "\n", value.strip())


shell_script = BeforeValidator(_read_script)


def one_line(value: object, longest: int = 500) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    text = str(value).strip()
    if not isinstance(value, str | int | float) or not text.isprintable() or len(text) > longest:
        raise ValueError(f"{value!r} is not a number or one short line of text")
    return text


def texts(value: object) -> tuple[str, ...]:
    """Reads one name, or a list of them."""
    written = value if isinstance(value, list | tuple) else [value]
    if len(written) > 100:
        raise ValueError(f"{len(written)} are more than the limit of 100")
    return tuple(filter(None, map(one_line, written)))


def as_written(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value.written if isinstance(value, WrittenFloat) else str(value)


def variable_value(value: object) -> str:
    one_line(value)
    return as_written(value)


class WrittenFloat(float):
    """Remembers its spelling, since a version like 1.10 is not 1.1."""

    def __init__(self, written: str) -> None:
        self.written = written
