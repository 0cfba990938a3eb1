"""Kconfig drops an option whose dependencies are not met, and says nothing."""

import re

from bufferlab.base.errors import LabError


def options(config: str) -> dict[str, str]:
    lines = re.findall(r"^(?:(\w+)=(.*?)|# (\w+) is not set)\s*$", config, re.M)
    return {name or unset: value if name else "n" for name, value, unset in lines}


def overridden(config: str, changes: str) -> str:
    return "".join(
        f"# {name} is not set\n" if value == "n" else f"{name}={value}\n"
        for name, value in (options(config) | options(changes)).items()
    )


def require_kept(wanted: str, final: str, source: str) -> None:
    kept = options(final)
    lost = [
        f"{name}={value} (now {kept.get(name, 'absent')})"
        for name, value in options(wanted).items()
        if kept.get(name, "n") != value
    ]
    if lost:
        raise LabError(
            f"options in {source} did not survive into the final config: {', '.join(lost)}",
            hint="check their spelling, and add the options that they depend on",
        )
