"""Builds twice from nothing, in surroundings that differ in every way that we can arrange."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from bufferlab.base import paths, progress, tools
from bufferlab.base.errors import LabError
from bufferlab.base.files import read_json, scratch_folder, sha256_of
from bufferlab.debian import downloads
from bufferlab.image import toolbox
from bufferlab.image.pipeline import plan
from bufferlab.model.image import Image
from bufferlab.model.profile import Profile

_OWN_FILES = ("kernel", "workload", "buildroot-overlay", "experiments", "packer.json",
              "images/locks", "images/machines", "images/profiles",
              "images/cpus", "images/drives", "images/roots.toml", "images/emulator",
              "images/qemu-for-packer")  # fmt: skip
_NOBODY = 65534


def build_twice_and_compare(profile: Profile, say: Callable[[str], None]) -> bool:
    plan(profile)  # Both builds then take the same downloads, and need no network.
    with scratch_folder("twice") as scratch:
        progress.say("first build")
        first = _build(profile, scratch / "a", 0o022, {"TZ": "UTC", "LC_ALL": "C"}, [])
        progress.say("second build: another folder, user, umask, locale and time zone")
        surroundings = {"TZ": "Pacific/Kiritimati", "LC_ALL": "C.UTF-8", "USER": "nobody"}
        # A namespace gives another user id without needing root.
        as_another_user = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--unshare-net",
                           "--uid", str(_NOBODY), "--gid", str(_NOBODY)]  # fmt: skip
        second = _build(
            profile, scratch / "b, é: x" / "deeper", 0o077, surroundings, as_another_user
        )
        same, others = True, _promised_files(second)
        for name, file in _promised_files(first).items():
            if (digest := sha256_of(file)) == sha256_of(others[name]):
                say(f"same     {name}  {digest}")
            else:
                same = False
                say(f"DIFFERS  {name}: {differences(file, others[name], scratch / name)}")
        return same


def copy_of_the_lab(folder: Path) -> dict[str, str]:
    """Lays the package out in the folder as a wheel would; returns the variables that use it."""
    package = folder / "bufferlab"
    source = Path(__file__).resolve().parent.parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__", "data"))
    for name in _OWN_FILES:
        original, copy = paths.RESOURCES / name, package / "data" / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if original.is_dir():
            shutil.copytree(original, copy, symlinks=True, copy_function=shutil.copy)
        else:
            shutil.copyfile(original, copy)
    return {"PYTHONPATH": str(folder)}


def _build(
    profile: Profile, folder: Path, umask: int, surroundings: dict[str, str], prefix: list[str]
) -> Image:
    # PYTHONPATH cannot hold a colon, so only the cache gets the odd name.
    source = folder.parents[1] / f"source-{folder.name}" if prefix else folder / "source"
    variables = {
        **os.environ,
        **surroundings,
        **copy_of_the_lab(source),
        "BUFFERLAB_HOME": str(folder / "home"),
        "BUFFERLAB_DOWNLOADS": str(downloads.folder()),
    }
    flags = shlex.split(profile.flags)
    build = [sys.executable, "-m", "bufferlab", "build", *flags, "--dataset=tiny"]
    command = tools.tied_to_this_process([*prefix, *build])
    if subprocess.run(command, env=variables, umask=umask, stdout=2, check=False).returncode:
        raise LabError("one of the two builds failed", hint="its error is above")
    built = folder / "home" / profile.name
    shutil.rmtree(folder / "home" / "trees")
    return Image(built, read_json(built / "manifest.json") or {})


def _promised_files(image: Image) -> dict[str, Path]:
    """Gives every file that two builds must agree on, by what to call it."""
    (record,) = image.folder.parent.glob("stages/dataset-*/*/dataset.json")
    return {
        **{name: image.artifact(name) for name in image.hashes},
        "the tiny dataset's rows and sizes": record,
        "the tiny dataset's data disk": record.with_name("data.qcow2"),
        "the tiny dataset's log disk": record.with_name("log.qcow2"),
    }


def differences(first: Path, second: Path, work: Path) -> str:
    """Says where two builds differ: in which files of a disk, or else at which byte."""
    if first.suffix == ".img":
        contents = [_files_of(disk, work / side) for disk, side in ((first, "a"), (second, "b"))]
        if names := sorted({name for name, _ in contents[0] ^ contents[1]}):
            return ", ".join(names[:20]) + (f" and {len(names) - 20} more" if names[20:] else "")
    a, b = first.read_bytes(), second.read_bytes()
    unequal = (at for at, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1])
    return f"from byte {next(unequal, min(len(a), len(b)))}"


def _files_of(disk: Path, tree: Path) -> set[tuple[str, str]]:
    tree.mkdir(parents=True)
    tools.run(
        [toolbox.program("debugfs"), "-R", "rdump / .", disk], cwd=tree, what=f"reading {disk.name}"
    )
    files = (path for path in tree.rglob("*") if path.is_file() and not path.is_symlink())
    return {(f"/{path.relative_to(tree)}", sha256_of(path)) for path in files}
