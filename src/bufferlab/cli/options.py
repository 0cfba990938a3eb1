"""The options that choose an image, which most commands share."""

import functools
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import click

from bufferlab.lab.lab import Lab
from bufferlab.model.parts import ENGINES, KERNELS
from bufferlab.model.profile import SYSTEMS, load_profile

Command = Callable[..., int | None]
FOLDER = click.Path(file_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _part(name: str, known: Collection[str]) -> Callable[[Command], Command]:
    return click.option(
        f"--{name}",
        metavar="|".join(known),
        shell_complete=lambda _c, _p, typed: [each for each in known if each.startswith(typed)],
        help=f"In place of the profile's {name}.",
    )


_OPTIONS = (
    click.option(
        "--profile",
        metavar="NAME",
        help="default (Linux 6.1, Debian, MariaDB), modern (x86-64, Linux 6.12, an SSD), or "
        "2002 (Linux 2.4, Buildroot, Oracle XE: all three untested).",
    ),
    _part("kernel", KERNELS),
    _part("system", SYSTEMS),
    _part("engine", ENGINES),
    click.option("--variant", metavar="NAME", help="A kernel variant from kernel/variants/."),
    click.option(
        "--strict", is_flag=True, help="Refuse a package that is not the one in the lock file."
    ),
)
image_option = click.option(
    "--image",
    "exported",
    type=EXISTING_FOLDER,
    help="Use a folder that `bufferlab export` made, and build nothing.",
)


def with_lab(command: Command) -> Command:
    """Adds those options, and passes the command the Lab that they describe."""

    @functools.wraps(command)
    def wrapper(**given: Any) -> int | None:
        return command(_lab(given), **given)

    decorated: Command = wrapper
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def _lab(given: dict[str, Any]) -> Lab:
    name = given.pop("profile")
    parts = [given.pop(key) for key in ("kernel", "system", "engine", "variant")]
    profile, strict = load_profile(name or "default", *parts), given.pop("strict")
    if exported := given.pop("exported", None):
        lab = Lab.on_exported_image(exported)
        lab.profile = profile if name else lab.profile.with_parts(*parts)
        lab.engine_was_named = True
        return lab
    return Lab(profile, strict, engine_was_named=bool(parts[2]))
