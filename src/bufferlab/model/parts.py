"""The kernels, engines and workloads that the lab knows. Each registers in a TOML file."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bufferlab.base.paths import RESOURCES
from bufferlab.model.versions import Version


@dataclass(frozen=True)
class Kernel:
    """A kernel, as kernel/VERSION/kernel.toml describes it."""

    version: str
    """Its folder's name."""
    release: str
    """The Debian release whose libc runs on it."""
    source_archive: str
    """Where its source lies in Debian's package."""
    command_line: str
    """What it always boots with."""
    acpi: bool
    """Whether its machine has ACPI."""
    module_name: str
    """The file that holds our module."""
    files: dict[str, str]
    """Our files to copy into its source."""
    hooks: list[dict[str, Any]]
    """Our edits of its source, with the fields of Hook."""
    bdflush: dict[str, str | int]
    """For each name, the sysctl that stands in for it, or its place in vm.bdflush."""
    architecture: str = "i386"
    """Debian's name for it."""
    tested: bool = False
    """Whether the project's tests boot it."""
    virtual_command_line: str = ""
    """Added on the virtual clock: speeds that are known there, and slow for it to measure."""
    counts_ticks: bool = False
    """It keeps time so, and loses some on the clock of a busy host."""
    virtio_agent: bool = False
    """The agent talks on a virtio port, and not a serial one."""
    lacks: dict[str, str] = field(default_factory=dict)
    """For `setting` or `setting=pattern`, the end of a sentence that begins "Linux VERSION"."""
    unnamed_atime: str = ""
    """What it does unless told otherwise, if mount has no word for that."""
    read_ahead_sysctls: list[str] = field(default_factory=list)
    """Where read-ahead is set, if not for each disk."""


@dataclass(frozen=True)
class EnginePart:
    """An engine, as workload/engines/NAME/engine.toml describes it."""

    code: str
    """Its subclass of Engine, as `module:Class` in bufferlab.engines."""
    releases: list[str]
    """The Debian releases that have it. A profile takes it from the newest that it can run."""
    title: str = ""
    """As its makers spell it."""
    tested_on: list[str] = field(default_factory=list)
    """The releases on which the project's tests run it."""
    needs_installer: bool = False
    """The user supplies it, and its licence forbids passing it on."""
    dump_headings: list[str] = field(default_factory=list)
    """How the comment begins that its tools put at the top of a dump."""
    dump_signs: list[str] = field(default_factory=list)
    """Patterns of its SQL. Rows may hold any text, so they match only outside of quotes."""
    archive_starts: list[str] = field(default_factory=list)
    """The first bytes of its dumps that are not SQL."""
    dump_origins: dict[str, str] = field(default_factory=dict)
    """For it and for each relative, a pattern whose group is the version that a dump is from."""
    versions: dict[str, Version] = field(default_factory=dict)
    """Those that take dumps and can be compiled, by their numbers, the oldest first."""
    since: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What differs from a version on. Traits adds these up."""
    source_sign: str = ""
    """A file that shows a folder to be its source."""
    source_version: dict[str, str] = field(default_factory=dict)
    """A file of its source, with a pattern whose groups are the parts of its major version."""
    format_files: list[str] = field(default_factory=list)
    """Patterns of the source files that define how it stores data."""
    replaced: list[str] = field(default_factory=list)
    """Patterns of the folders of Debian's build that go when the lab's own is installed."""

    def version_in(self, release: str) -> str:
        return next((x for x, each in self.versions.items() if each.release == release), "")


@dataclass(frozen=True)
class WorkloadPart:
    """A table of workloads.toml."""

    code: str
    """Its subclass of Workload, as `module:Class` in bufferlab.measure.workloads."""
    takes: list[str]
    """The settings that shape it. The other workloads refuse them."""
    built_in: list[str] = field(default_factory=list)
    """A client program's own scripts. The first is the default."""


def _found(pattern: str) -> dict[str, dict[str, Any]]:
    return {p.parent.name: tomllib.loads(p.read_text()) for p in sorted(RESOURCES.glob(pattern))}


def _kernel(version: str, own: dict[str, Any]) -> Kernel:
    """Reads a kernel's table. `shared` names a file that has more of its keys, files and hooks."""
    name = own.pop("shared", "")
    shared = tomllib.loads((RESOURCES / "kernel" / name).read_text()) if name else {}
    own["files"] = shared.get("files", {}) | own.get("files", {})
    own["hooks"] = shared.get("hooks", []) + own["hooks"]
    return Kernel(version, **shared | own)


def _engine(table: dict[str, Any]) -> EnginePart:
    versions = {number: Version(**own) for number, own in table.pop("versions", {}).items()}
    return EnginePart(**table, versions=versions)


KERNELS = {name: _kernel(name, table) for name, table in _found("kernel/*/kernel.toml").items()}
ENGINES = {name: _engine(table) for name, table in _found("workload/engines/*/engine.toml").items()}
WORKLOADS = {
    name: WorkloadPart(**table)
    for name, table in tomllib.loads(Path(__file__).with_name("workloads.toml").read_text()).items()
}
PROGRAMS = {name: part for name, part in WORKLOADS.items() if part.built_in}
"""The workloads that a client program runs. Each can make data of its own."""
