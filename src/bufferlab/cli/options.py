"""The options that choose an image, which most commands share."""

import functools
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from bufferlab.lab.lab import Lab
from bufferlab.model.parts import ENGINES, KERNELS
from bufferlab.model.profile import SYSTEMS, engine_variants_folder, load_profile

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
    click.option("--engine-version", metavar="N", help="Such as 15, 18 or 10.11, on modern."),
    click.option("--variant", metavar="NAME", help="A kernel variant from kernel/variants/."),
    click.option(
        "--engine-variant", metavar="NAME", help="unpatched, or one from the engine's variants/."
    ),
    click.option("--kernel-source", type=EXISTING_FOLDER, help="Build this tree of Linux."),
    click.option("--engine-source", type=EXISTING_FOLDER, help="Build this tree of the database."),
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


def with_lab(command: Command, usual_profile: str = "default") -> Command:
    """Adds those options, and passes the command the Lab that they describe."""

    @functools.wraps(command)
    def wrapper(**given: Any) -> int | None:
        return command(_lab(given, usual_profile), **given)

    decorated: Command = wrapper
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def _lab(given: dict[str, Any], usual_profile: str) -> Lab:
    name, strict = given.pop("profile"), given.pop("strict")
    parts = {
        k: given.pop(k)
        for k in ("kernel", "system", "engine", "variant", "engine_variant", "engine_version")
    }
    if not parts["engine"]:
        having = (x for x, part in ENGINES.items() if parts["engine_version"] in part.versions)
        parts["engine"] = next(having, None)
    kernel_tree, engine_tree = given.pop("kernel_source"), given.pop("engine_source")
    if engine_tree and not parts["engine"]:
        signs = ((engine, part.source_sign) for engine, part in ENGINES.items())
        parts["engine"] = next((x for x, sign in signs if (engine_tree / sign).is_file()), None)
    if (variant := parts["engine_variant"]) and not parts["engine"]:
        owners = [x for x in ENGINES if (engine_variants_folder(x) / variant).is_dir()]
        parts["engine"] = owners[0] if len(owners) == 1 else None
    profile = replace(
        load_profile(name or usual_profile),
        kernel_source=str(kernel_tree.resolve()) if kernel_tree else "",
        engine_source=str(engine_tree.resolve()) if engine_tree else "",
    )
    if exported := given.pop("exported", None):
        lab = Lab.on_exported_image(exported)
        lab.profile = (profile if name or kernel_tree or engine_tree else lab.profile).with_parts(
            **parts
        )
        lab.engine_was_named = True
        return lab
    return Lab(profile.with_parts(**parts), strict, engine_was_named=bool(parts["engine"]))
