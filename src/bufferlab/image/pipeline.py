"""Packages, then QEMU, kernel, system and engine disks, then Packer: for every profile alike."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bufferlab.base import paths
from bufferlab.base.files import digest_of, read_json
from bufferlab.debian import packages
from bufferlab.debian.packages import Root
from bufferlab.debian.roots import BuildRoot
from bufferlab.image import buildroot, emulator, oracle, toolbox
from bufferlab.image.engine import engine_stage
from bufferlab.image.engine_source import FORMAT, compiled_stage
from bufferlab.image.kernel import NO_COUNTERS, kernel_stage, own_kernel
from bufferlab.image.own_tree import OwnTree
from bufferlab.image.packer import image_stage
from bufferlab.image.system import debian_system_stage
from bufferlab.model.image import MANIFEST_FORMAT, Image
from bufferlab.model.parts import ENGINES
from bufferlab.model.profile import Profile
from bufferlab.model.versions import root_for
from bufferlab.stages.cache import Built, Cache, Stage


@dataclass(frozen=True)
class Plan:
    """Every download is present, and no long work has begun."""

    roots: list[Root]
    """The sets of packages that the stages use."""
    stages: list[Stage]
    """In the order in which they are built."""
    other_inputs: list[dict[str, str]]
    """For the manifest: what is neither a Debian package nor a file of ours."""
    other_files: list[Path]
    """The downloads among those."""
    compiled: Stage | None = None
    """Compiles the engine, unless Debian's build of it is used."""
    engine_with: Callable[[Built], Stage] | None = None
    """Gives the stage that then takes the place of the last one."""


def plan(profile: Profile, *, strict: bool = False) -> Plan:
    roots: dict[str, Root] = {}

    def root(name: str) -> Root:
        if name not in roots:
            roots[name] = packages.obtain(name, strict=strict)
        return roots[name]

    def root_of(kind: str, release: str) -> Root:
        recipe = root_for(kind, release, profile.architecture)
        assert recipe
        return root(recipe.name)

    def build_root(release: str) -> BuildRoot:
        return BuildRoot(root_of("build", release))

    # First, so that a missing installer is named before anything is downloaded.
    installer = oracle.find_installer() if ENGINES[profile.engine].needs_installer else None
    other_inputs, other_files = [], []
    release, engine_release = profile.release, profile.engine_release
    root(toolbox.ROOT)
    source = (
        own_kernel(profile.kernel_source)
        if profile.kernel_source
        else root(f"linux-{profile.kernel}")
    )
    kernel = kernel_stage(profile.kernel, source, build_root(release), profile.variant)
    if profile.system == "buildroot":
        other_files += buildroot.fetch_buildroot_sources()
        other_inputs.append(buildroot.BUILDROOT_INPUT)
        system = buildroot.buildroot_system_stage()
    else:
        system = debian_system_stage(root(f"system-{release}"), build_root(release))
    part, add_ons = ENGINES[profile.engine], filter(None, profile.add_ons.split(","))
    version = part.versions.get(part.version_in(engine_release))
    engine_roots = (
        [root_of(profile.engine, engine_release), *map(root, add_ons)],
        build_root(version.built_with if version and version.built_with else engine_release),
    )
    if installer:
        other_inputs.append(installer.manifest_entry)
    engine = engine_stage(profile.engine, *engine_roots, installer)
    qemu = emulator.emulator_stage(*map(root, emulator.ROOTS))
    compiled = _compiled(profile, root) if profile.compiles_engine else None
    with_it = partial(engine_stage, profile.engine, *engine_roots, installer)
    stages = [qemu, kernel, system, engine]
    return Plan(list(roots.values()), stages, other_inputs, other_files, compiled, with_it)


def _compiled(profile: Profile, root: Callable[[str], Root]) -> Stage:
    engine, part = profile.engine, ENGINES[profile.engine]
    own = profile.engine_source and OwnTree.at(profile.engine_source, part.source_sign, engine)
    source = own or root(f"source-{engine}-{part.versions[profile.version].release}")
    return compiled_stage(profile, source, root(f"compilers-{engine}-{profile.engine_release}"))


def build_image(profile: Profile, cache: Cache, *, strict: bool = False) -> Image:
    planned = plan(profile, strict=strict)
    count = len({pin.digest for root in planned.roots for pin in root.pins})
    if fetched := sum(root.downloaded for root in planned.roots):
        cache.announce("packages", "built", f"fetched {fetched} of {count}")
    else:
        cache.announce("packages", "cached", f"all {count} are here")
    files: dict[str, Path] = {}
    hashes: dict[str, str] = {}
    stages, description = list(planned.stages), _describe(profile, planned)
    if planned.compiled and planned.engine_with:
        compiled = cache.get(planned.compiled)
        if own_format := (compiled.folder / FORMAT).read_text():
            description["engine_format"] = digest_of([own_format, stages[-1].inputs])
        stages[-1] = planned.engine_with(compiled)
    for stage in stages:
        built = cache.get(stage)
        files |= {name: built.folder / name for name in built.hashes}
        hashes |= built.hashes
    if NO_COUNTERS in files:
        description["no_counters"] = files[NO_COUNTERS].read_text()
    folder = cache.get(image_stage(files, hashes, description, profile.name)).folder
    _point_at(paths.home() / profile.name, folder)
    return Image(folder, read_json(folder / "manifest.json") or {})


def _describe(profile: Profile, planned: Plan) -> dict[str, Any]:
    pinned = [
        {
            "name": pin.name,
            "version": pin.version,
            "hash": pin.digest,
            "licence": pin.licence,
            "used_in": root.recipe.name,
            "locked": root.locked,
        }
        for root in planned.roots
        for pin in root.pins
    ]
    own_files = [
        {
            "name": name,
            "hash": f"sha256:{digest}",
            "licence": _licence_of(name),
            "used_in": stage.name,
        }
        for stage in filter(None, [*planned.stages, planned.compiled])
        for name, digest in stage.inputs.items()
        if (paths.RESOURCES / name).is_file()
    ]
    return {
        "format": MANIFEST_FORMAT,
        "profile": asdict(profile),
        "inputs": pinned + own_files + planned.other_inputs,
    }


def _licence_of(own_file: str) -> str:
    if own_file.startswith("images/emulator/"):
        return "GPL-2.0-or-later"
    return "GPL-2.0-only" if own_file.startswith("kernel/") else "MIT"


def _point_at(link: Path, folder: Path) -> None:
    """Points the profile's link at an image.

    A run holds the folder itself, so a rebuild never changes the image under it.
    """
    if link.resolve() == folder.resolve():
        return
    if link.is_dir() and not link.is_symlink():  # A copy of the cache followed the link.
        link.rename(link.with_name(f"{link.name}.replaced-{os.getpid()}"))
    fresh = link.with_name(f".{link.name}.{os.getpid()}")
    fresh.unlink(missing_ok=True)
    fresh.symlink_to(folder.relative_to(link.parent))
    fresh.replace(link)
