"""Describes how a run was measured."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from bufferlab.base import paths
from bufferlab.base.files import digest_of, sha256_of
from bufferlab.model.image import Image
from bufferlab.model.record import Method
from bufferlab.model.settings import Settings
from bufferlab.results.migration import former_ways
from bufferlab.stages.imports import reachable_from
from bufferlab.stages.meaning import digest_of_python

_PACKAGE = Path(__file__).resolve().parent.parent
# Whole folders, with all that they import, so that no new file can be forgotten.
_MEASURING = ("measure", "engines")
_LOADING = ("datasets",)
_OTHER_FILES = ("images/machines/*.toml", "workload/engines/*/verbs.sh", "workload/engines/*/*.c")
_IN_EVERY_IMAGE = ("workload/replayer/", "workload/engine-root/", "buildroot-overlay/package/")


def method_of(image: Image, cells: Sequence[Settings]) -> Method:
    drives = [drive and drive.for_emulator for drive in (cell.drive_model for cell in cells)]
    return {
        "clocks": [cell.clock for cell in cells],
        "cpu_speeds": [cell.cpu_speed or _named(cell) for cell in cells],
        "disks": "device",
        "drives": digest_of(drives)[:16],
        "qemu": image.manifest["qemu_version"],
        "code": measuring_code(image),
    }


def _named(cell: Settings) -> str | None:
    """Gives its CPU with a hash of the figures, and without the folder of a user's file."""
    if not (cell.cpu and (model := cell.cpu_model)):
        return None
    return f"{Path(cell.cpu).stem} CPUs ({digest_of([model.mips, model.for_emulator])[:8]})"


def measuring_code(image: Image) -> str:
    """Hashes the code that decides a run's digits, on the host and in that image's guest."""
    inputs = image.manifest["inputs"]
    guests = {x["name"]: x["hash"] for x in inputs if x["name"].startswith(_IN_EVERY_IMAGE)}
    return digest_of([_hosts_code(), guests])[:12]


@cache
def _hosts_code() -> list[str]:
    def modules_in(folders: Sequence[str]) -> list[str]:
        found = (path for folder in folders for path in (_PACKAGE / folder).rglob("*.py"))
        return [path.relative_to(_PACKAGE).with_suffix("").as_posix() for path in found]

    measuring = (f"bufferlab.{name.replace('/', '.')}" for name in modules_in(_MEASURING))
    modules = {*reachable_from(*measuring), *modules_in(_LOADING)}
    sources = ((_PACKAGE / f"{name}.py").read_text(encoding="utf-8") for name in modules)
    others = (path for pattern in _OTHER_FILES for path in paths.RESOURCES.glob(pattern))
    return sorted([*map(digest_of_python, sources), *map(sha256_of, others)])


def in_words(method: Method) -> str:
    clocks = " and ".join(sorted(set(method["clocks"])))
    speeds = " and ".join(sorted(set(filter(None, method["cpu_speeds"]))))
    code = method["code"] and f"measuring code {method['code']}"
    parts = f"{clocks} clock", speeds, *former_ways(method), f"QEMU {method['qemu']}"
    return ", ".join(filter(None, [*parts, code]))
