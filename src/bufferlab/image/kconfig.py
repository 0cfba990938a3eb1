"""Kconfig drops an option whose dependencies are not met, and says nothing."""

import re

from bufferlab.base.errors import BadInput, LabError

_LINE = re.compile(r"(\w+)\s*=\s*(.*)|#\s*(\w+) is not set")


def options(config: str) -> dict[str, str]:
    found = {}
    for line in map(str.strip, config.removeprefix("\ufeff").splitlines()):
        if match := _LINE.fullmatch(line):
            found[match[1] or match[3]] = match[2] if match[1] else "n"
        elif line and not line.startswith("#"):
            raise BadInput(f"the config line {line[:80]!r} sets nothing", hint="write CONFIG_X=y")
    return found


def overridden(config: str, changes: str) -> str:
    return "".join(
        f"# {name} is not set\n" if value == "n" else f"{name}={value}\n"
        for name, value in (options(config) | options(changes)).items()
    )


def lost_options(wanted: str, final: str) -> list[str]:
    kept = options(final)
    return [
        f"{name}={value} (now {kept.get(name, 'absent')})"
        for name, value in options(wanted).items()
        if kept.get(name, "n") != value
    ]


def require_kept(wanted: str, final: str, source: str) -> None:
    if lost := lost_options(wanted, final):
        raise LabError(
            f"options in {source} did not survive into the final config: {', '.join(lost)}",
            hint="check their spelling, and add the options that they depend on",
        )
