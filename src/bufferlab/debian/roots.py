"""Unpacks a root's packages, and runs commands inside one, all without privileges."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bufferlab.base import tools
from bufferlab.base.sizes import GIB
from bufferlab.debian import downloads
from bufferlab.debian.packages import Root
from bufferlab.stages.cache import Cache, Stage
from bufferlab.stages.inputs import code_inputs

SOURCE_DATE_EPOCH = 1010534400  # 2002-01-09, the study's date: the time of every built file.


def unpack(root: Root, tree: Path) -> None:
    """Unpacks a root's packages into a tree.

    No maintainer script runs, so the result depends on the packages alone.
    """
    tree.mkdir(parents=True, exist_ok=True)
    for pin in root.pins:
        deb = downloads.fetch(pin.download)
        tools.run(["dpkg-deb", "--extract", deb, tree], what=f"unpacking {pin.file_name}")
    for name, target in root.recipe.links.items():
        link = tree / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(target)


def sandbox(user: int, variables: Mapping[str, str]) -> list[str | Path]:
    """Gives the start of a command that has no network, and sees nothing of the host until given
    it.
    """
    return [
        "bwrap", "--unshare-all", "--unshare-user", "--die-with-parent", "--new-session",
        "--uid", str(user), "--gid", str(user), "--hostname", "bufferlab", "--clearenv",
        "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp",
        *(word for name, value in variables.items() for word in ("--setenv", name, value)),
    ]  # fmt: skip


def run_inside(
    tree: Path,
    command: Sequence[str],
    *,
    what: str,
    log: Path | None = None,
    hint: str = "",
    timeout: float = 4 * 3600,
    **surroundings: Any,
) -> str:
    """Takes the options of `entering` too."""
    arguments = [*entering(tree, **surroundings), *command]
    return tools.run(arguments, what=what, log=log, hint=hint, timeout=timeout)


def entering(
    tree: Path,
    *,
    mounts: Mapping[str, Path],
    cwd: str = "/",
    env: Mapping[str, str] | None = None,
    user: int = 0,
) -> list[str | Path]:
    """Gives the start of a command that runs inside the tree.

    What follows sees the same paths, user, host name and environment on every host.
    """
    variables = {
        "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
        "LC_ALL": "C",
        "TZ": "UTC",
        "SOURCE_DATE_EPOCH": str(SOURCE_DATE_EPOCH),
        "JOBS": str(len(os.sched_getaffinity(0))),
        **(env or {}),
    }
    arguments = sandbox(user, variables)
    for entry in sorted(tree.iterdir()):
        if entry.is_symlink():
            arguments += ["--symlink", entry.readlink(), f"/{entry.name}"]
        elif entry.name not in ("dev", "proc", "tmp"):
            arguments += ["--ro-bind", entry, f"/{entry.name}"]
    for inside, outside in mounts.items():
        arguments += ["--bind", outside, inside]
    return [*arguments, "--chdir", cwd]


@dataclass(frozen=True)
class BuildRoot:
    """A release's own compiler and tools, unpacked when a stage first needs them."""

    root: Root
    """Its packages."""

    @property
    def inputs(self) -> dict[str, str]:
        return self.root.inputs | code_inputs("debian/roots")

    def run(self, command: Sequence[str], **options: Any) -> str:
        """Takes the options of `run_inside`."""
        tree = unpacked(self.root, "toolchain")
        return run_inside(tree, command, env={"CC": self.root.recipe.compiler}, **options)


def unpacked(root: Root, stage: str) -> Path:
    """Gives a root's tree, which is unpacked into the cache when first needed."""

    def build(out: Path, _work: Path) -> None:
        unpack(root, out / "tree")

    built = Cache().get(Stage(stage, root.inputs, build, GIB, variant=root.recipe.release))
    return built.folder / "tree"
