"""The kernels and engines that the lab knows. Each registers by a file in its own folder."""

import tomllib
from dataclasses import dataclass, field
from typing import Any

from bufferlab.base.paths import RESOURCES


@dataclass(frozen=True)
class Kernel:
    """kernel/VERSION/kernel.toml."""

    version: str
    release: str
    """The Debian release whose libc runs on it."""
    source_archive: str
    command_line: str
    acpi: bool
    module_name: str
    files: dict[str, str]
    hooks: list[dict[str, Any]]
    bdflush: dict[str, str | int]
    """For each name, the sysctl that stands in for it, or its place in vm.bdflush."""
    architecture: str = "i386"
    tested: bool = False
    virtual_command_line: str = ""
    """Added on the virtual clock: speeds that are known there, and slow for it to measure."""
    counts_ticks: bool = False
    """It keeps time so, and loses some on the clock of a busy host."""
    virtio_agent: bool = False
    lacks: dict[str, str] = field(default_factory=dict)
    """For `setting` or `setting=pattern`, the end of a sentence that begins "Linux VERSION"."""
    unnamed_atime: str = ""
    """What it does unless told otherwise, if mount has no word for that."""
    read_ahead_sysctls: list[str] = field(default_factory=list)
    """Where read-ahead is set, if not for each disk."""


@dataclass(frozen=True)
class EnginePart:
    """workload/engines/NAME/engine.toml."""

    code: str
    """Its subclass of Engine, as `module:Class` in bufferlab.engines."""
    releases: list[str]
    """The Debian releases that have it."""
    tested_on: list[str] = field(default_factory=list)
    needs_installer: bool = False
    """The user supplies it, and its licence forbids passing it on."""


def _found(pattern: str) -> dict[str, dict[str, Any]]:
    return {p.parent.name: tomllib.loads(p.read_text()) for p in sorted(RESOURCES.glob(pattern))}


def _kernel(version: str, own: dict[str, Any]) -> Kernel:
    """`shared` names a file that has more of its keys, files and hooks."""
    name = own.pop("shared", "")
    shared = tomllib.loads((RESOURCES / "kernel" / name).read_text()) if name else {}
    own["files"] = shared.get("files", {}) | own.get("files", {})
    own["hooks"] = shared.get("hooks", []) + own["hooks"]
    return Kernel(version, **shared | own)


KERNELS = {name: _kernel(name, table) for name, table in _found("kernel/*/kernel.toml").items()}
ENGINES = {
    name: EnginePart(**table) for name, table in _found("workload/engines/*/engine.toml").items()
}
