"""A profile: which kernel, system disk and engine make up an image."""

import re
import shlex
import tomllib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from bufferlab.base import names
from bufferlab.base.errors import BadInput
from bufferlab.base.paths import RESOURCES
from bufferlab.model.machine import MachineDefault, load_machine
from bufferlab.model.parts import ENGINES, KERNELS, Kernel
from bufferlab.model.versions import add_ons_of, in_order, root_for

SYSTEMS = ("debian", "buildroot")
_RELEASES = {"i386": ("bookworm", "sarge"), "amd64": ("trixie",)}  # The newest first.
STANDARD = "standard"
VARIANT_NAME = r"[a-z0-9][a-z0-9_-]{0,23}"
VARIANTS_FOLDER = RESOURCES / "kernel" / "variants"
UNPATCHED = "unpatched"
_SOURCES = ("kernel_source", "engine_source")


def kernel_variants() -> list[str]:
    return [STANDARD, *_variants_in(VARIANTS_FOLDER)]


def engine_variants_folder(engine: str) -> Path:
    return RESOURCES / "workload" / "engines" / engine / "variants"


def _variants_in(folder: Path) -> list[str]:
    names = (path.name for path in folder.glob("*") if path.is_dir())
    return sorted(name for name in names if re.fullmatch(VARIANT_NAME, name))


@dataclass(frozen=True)
class Profile:
    base: str
    """Its file's name in images/profiles/."""
    kernel: str
    """A folder in kernel/."""
    system: str
    """`debian` or `buildroot`."""
    engine: str
    """A folder in workload/engines/."""
    variant: str = STANDARD
    """Of the kernel: a folder in kernel/variants/."""
    machine: str = "study"
    """A file in images/machines/."""
    engine_variant: str = STANDARD
    """Debian's own build, `unpatched`, or a folder in the engine's variants/."""
    kernel_source: str = ""
    """The user's own tree, if that is to be built."""
    engine_source: str = ""
    """The same for the engine."""
    engine_version: str = ""
    """Its major version, unless that is the one of the kernel's Debian release."""
    add_ons: str = ""
    """The sets of extensions that its disk has too, with commas between their names."""

    @property
    def compiles_engine(self) -> bool:
        return self.engine_variant != STANDARD or bool(self.engine_source)

    @property
    def kernel_part(self) -> Kernel:
        return KERNELS[self.kernel]

    @property
    def defaults(self) -> dict[str, Any]:
        """The settings whose defaults are the profile's."""
        machine = load_machine(self.machine).defaults
        own = {"engine": self.engine, "kernel_variant": self.variant}
        own["engine_variant"] = self.engine_variant
        if self.engine_version and not self.engine_source:
            own["engine_version"] = self.engine_version
        overridable = ["cpu"]
        if "controller=virtio-scsi" not in self.kernel_part.lacks:
            overridable.append("controller")
        return machine | own | {name: MachineDefault(machine[name]) for name in overridable}

    @property
    def name(self) -> str:
        """The image's folder: a profile with a part overridden has its own."""
        words = [self.base]
        for part, value in self._overrides.items():
            label = part.replace("_", "-")
            words.append(
                label if part in _SOURCES else f"{label}-{value}" if "variant" in part else value
            )
        return "+".join(words)

    @property
    def flags(self) -> str:
        """What chooses it on the command line."""
        chosen = {"profile": self.base, **self._overrides}
        for implied in ("add_ons", *(["engine_version"] if self.engine_source else [])):
            chosen.pop(implied, None)
        return " ".join(f"--{k.replace('_', '-')} {shlex.quote(v)}" for k, v in chosen.items())

    @property
    def _overrides(self) -> dict[str, str]:
        original = asdict(_read(self.base))
        return {part: value for part, value in asdict(self).items() if value != original[part]}

    @property
    def release(self) -> str:
        """Debian 12's libc cannot run on 2.4, so the kernel decides the Debian release."""
        return self.kernel_part.release

    @property
    def architecture(self) -> str:
        return self.kernel_part.architecture

    @property
    def version(self) -> str:
        """The engine's major version. Empty for an engine of Debian 3.1."""
        return self.engine_version or ENGINES[self.engine].version_in(self._usual_release)

    @property
    def versions(self) -> list[str]:
        """Those that Debian has for this machine, the oldest first."""
        known = ENGINES[self.engine].versions
        if not ENGINES[self.engine].version_in(self._usual_release):
            return []
        return [x for x in known if root_for(self.engine, known[x].release, self.architecture)]

    @property
    def extensions(self) -> dict[str, str]:
        """Gives the set of packages that has each extension that can be added."""
        root = root_for(self.engine, self.engine_release, self.architecture)
        return {} if self.compiles_engine else add_ons_of(root)

    @property
    def engine_release(self) -> str:
        """The one that the engine's disk comes from. The lab's own builds all have the same."""
        if self.engine_version and not self.compiles_engine:
            return ENGINES[self.engine].versions[self.engine_version].release
        return self._usual_release

    @property
    def _usual_release(self) -> str:
        """An old libc runs on a newer kernel, and never the other way round."""
        releases = _RELEASES[self.architecture]
        usable = releases[releases.index(self.release) :]
        return next((each for each in usable if each in ENGINES[self.engine].releases), "")

    @property
    def parts(self) -> tuple[str, str, str]:
        """The three parts as `verify` records them, each with the release that it comes from."""
        system = f"debian {self.release}" if self.system == "debian" else self.system
        return (
            f"kernel {self.kernel}",
            f"system {system}",
            f"engine {self.engine} on {self.engine_release}",
        )

    @property
    def untested(self) -> list[str]:
        """The parts that the project's tests do not boot. Nobody has reported running them."""
        kernel = self.kernel_part.tested
        engine = self.engine_release in ENGINES[self.engine].tested_on
        tested = (kernel, kernel and self.system == "debian", engine)
        return [part for part, known in zip(self.parts, tested, strict=True) if not known]

    def with_parts(
        self,
        kernel: str | None = None,
        system: str | None = None,
        engine: str | None = None,
        variant: str | None = None,
        engine_variant: str | None = None,
        engine_version: str | None = None,
    ) -> "Profile":
        chosen = replace(
            self,
            kernel=names.choose(kernel or self.kernel, KERNELS, "kernel"),
            system=names.choose(system or self.system, SYSTEMS, "system"),
            engine=names.choose(engine or self.engine, ENGINES, "engine"),
        )
        if chosen.engine != self.engine:
            chosen = replace(chosen, engine_version="", add_ons="")
        if variant and variant != self.variant:
            known = kernel_variants()
            chosen = replace(chosen, variant=names.choose(variant, known, "kernel variant"))
        if engine_variant and (engine_variant, chosen.engine) != (self.engine_variant, self.engine):
            known = [STANDARD, UNPATCHED, *_variants_in(engine_variants_folder(chosen.engine))]
            what = f"variant of {chosen.engine}"
            chosen = replace(chosen, engine_variant=names.choose(engine_variant, known, what))
        chosen._require_one_architecture()
        lack = chosen.kernel_part.lacks.get("kernel_variant")
        if lack and chosen.variant != STANDARD:
            raise BadInput(f"Linux {chosen.kernel} {lack}")
        if not chosen.engine_release:
            others = [name for name in ENGINES if replace(chosen, engine=name).engine_release]
            raise BadInput(
                f"{chosen.engine} cannot run on Linux {chosen.kernel}: its libc needs a later one",
                hint=f"use ENGINE={' or ENGINE='.join(others)} with KERNEL={chosen.kernel}",
            )
        if chosen.compiles_engine and not chosen.versions:
            cause = f"the lab cannot compile {chosen.engine} for Debian {chosen.engine_release}"
            raise BadInput(cause, hint="use the default or the modern profile")
        if chosen.kernel_source and not chosen.kernel_part.tested:
            raise BadInput("--kernel-source needs the default or the modern profile")
        return chosen._with_version(engine_version or chosen.engine_version)

    def with_extensions(self, wanted: Iterable[str]) -> "Profile":
        """Adds the sets that have them. Others come with the engine, or are not to be had."""
        known = self.extensions
        return replace(self, add_ons=",".join(sorted({known[x] for x in wanted if x in known})))

    def _with_version(self, number: str) -> "Profile":
        part = ENGINES[self.engine]
        if self.engine_source and (own := _version_of_tree(self.engine, self.engine_source)):
            if number not in ("", own):
                raise BadInput(f"{self.engine_source} is {part.title} {own}, not {number}")
            if in_order(own) < in_order(oldest := next(iter(part.versions))):
                cause = f"{self.engine_source} is {part.title} {own}"
                raise BadInput(cause, hint=f"give a tree of version {oldest} or later")
            number = own
        elif number and number not in self.versions and not self.engine_source:
            have = f"has {part.title} {' and '.join(self.versions)}"
            have = have if self.versions else f"has no choice of {self.engine}'s version"
            others = (
                x for x in _known() if number in replace(_read(x), engine=self.engine).versions
            )
            hint = next((f"use --profile {x}" for x in others), "")
            raise BadInput(f"the {self.base} profile {have}, and not {number}", hint=hint)
        usual = part.version_in(self._usual_release)
        return replace(self, engine_version="" if number == usual else number)

    def _require_one_architecture(self) -> None:
        needs = {
            f"Linux {self.kernel}": {self.kernel_part.architecture},
            "Buildroot": {"i386"} if self.system == "buildroot" else set(_RELEASES),
            self.engine: {
                a for a, r in _RELEASES.items() if {*r} & {*ENGINES[self.engine].releases}
            },
        }
        for part, fitting in needs.items():
            if load_machine(self.machine).architecture not in fitting:
                others = [
                    n for n in _known() if load_machine(_read(n).machine).architecture in fitting
                ]
                raise BadInput(
                    f"{part} is built for {min(fitting)}, which the {self.base} profile is not",
                    hint=f"use --profile {' or '.join(others)}",
                )


def load_profile(
    name: str = "default",
    kernel: str | None = None,
    system: str | None = None,
    engine: str | None = None,
    variant: str | None = None,
    engine_variant: str | None = None,
    engine_version: str | None = None,
) -> Profile:
    base = names.choose(name, _known(), "profile")
    return _read(base).with_parts(kernel, system, engine, variant, engine_variant, engine_version)


def profiles_with(engine: str) -> list[Profile]:
    """Gives a profile for each version of an engine, on each machine that takes dumps."""
    usual = (replace(_read(name), engine=engine) for name in _known())
    return [each.with_parts(engine_version=x) for each in usual for x in each.versions]


def _version_of_tree(engine: str, tree: str) -> str:
    """Gives empty if the tree is gone, as a stored run's may be."""
    for name, pattern in ENGINES[engine].source_version.items():
        file = Path(tree, name)
        if file.is_file() and (found := re.search(pattern, file.read_text(errors="replace"))):
            return ".".join(found.groups())
    return ""


def _known() -> list[str]:
    return sorted(path.stem for path in (RESOURCES / "images" / "profiles").glob("*.toml"))


@cache
def _read(name: str) -> Profile:
    path = RESOURCES / "images" / "profiles" / f"{name}.toml"
    return Profile(base=name, **tomllib.loads(path.read_text()))
