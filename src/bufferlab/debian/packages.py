"""The packages stage: pins and downloads every root's packages before any long work starts."""

import platform
import tomllib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

from bufferlab.base import paths, progress
from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of, require_space, sha256_of
from bufferlab.base.sizes import GIB
from bufferlab.debian import archive, downloads
from bufferlab.debian.locks import (
    Pin,
    date_of_lock,
    files_in,
    provided_in,
    read_lock,
    with_licence,
    write_lock,
)
from bufferlab.debian.resolve import resolve

_HOST_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "i686": "i386"}


@dataclass(frozen=True)
class RootRecipe:
    name: str
    """Its table's, in images/roots.toml."""
    release: str
    """Debian's code name."""
    packages: list[str]
    """Those that are wanted."""
    architecture: str = "i386"
    """Debian's name for it, or `host`, or `source`."""
    dependencies: bool = True
    """Whether what those depend on comes too."""
    skip: list[str] = field(default_factory=list)
    """Dependencies to leave out."""
    links: dict[str, str] = field(default_factory=dict)
    """Symbolic links to add, with their targets."""
    compiler: str = ""
    """The C compiler's name, in a build root."""
    adds_to: str = ""
    """For an engine's extensions, the root whose packages they need not bring."""

    @cached_property
    def provides(self) -> list[str]:
        """The names of those extensions."""
        return provided_in(self.lock_path)

    @property
    def debian_architecture(self) -> str:
        if self.architecture != "host":
            return self.architecture
        return _HOST_ARCHITECTURES.get(platform.machine(), platform.machine())

    @property
    def request(self) -> str:
        return digest_of([self.release, self.packages, self.skip, self.dependencies])[:16]

    @property
    def lock_path(self) -> Path:
        return paths.RESOURCES / "images/locks" / f"{self.name}.{self.debian_architecture}.lock"

    @property
    def fallback_lock_path(self) -> Path:
        """What stood in for the lock on this host. A new lock starts afresh."""
        shipped = sha256_of(self.lock_path)[:12] if self.lock_path.exists() else "unlocked"
        return downloads.folder() / f"{self.lock_path.stem}.{shipped}.lock"


@dataclass(frozen=True)
class Root:
    """A set of Debian packages that is unpacked into one tree."""

    recipe: RootRecipe
    """What was asked for."""
    pins: list[Pin]
    """The packages that answer it."""
    locked: bool
    """False if a newer package stood in for a pinned one."""
    downloaded: int = 0
    """How many had to be fetched this time."""

    @property
    def inputs(self) -> dict[str, str]:
        identity = [[pin.digest for pin in self.pins], self.recipe.links, self.recipe.compiler]
        return {f"packages of {self.recipe.name}": digest_of(identity)}


@cache
def recipes() -> dict[str, RootRecipe]:
    found: dict[str, RootRecipe] = {}
    for name, entry in tomllib.loads((paths.RESOURCES / "images/roots.toml").read_text()).items():
        if like := entry.pop("like", ""):
            found[name] = replace(found[like], name=name, **entry)
        else:
            found[name] = RootRecipe(name=name, **entry)
    return found


def obtain(name: str, *, strict: bool = False) -> Root:
    """Gives pinned files if any source has them, and stand-ins for only those that none has."""
    recipe = recipes()[name]
    pinned = read_lock(recipe.lock_path, recipe.request) or []
    pins = pinned if strict else _with_stand_ins(pinned, _recorded_fallback(recipe) or [])
    fetched = sum(not _is_downloaded(pin) for pin in pins)
    gone = _download_missing(pins, date_of_lock(recipe.lock_path))
    if pins and not gone:
        return Root(recipe, pins, pins == pinned, fetched)
    problem = (
        f"no source has {', '.join(p.file_name for p in gone)}" if gone else "no lock pins them"
    )
    if strict:
        raise LabError(
            f"cannot get the pinned packages of {name}: {problem}",
            hint="supply them with BUFFERLAB_DOWNLOADS, set BUFFERLAB_SNAPSHOT_MIRROR, run "
            "`make lock`, or build without --strict",
        )
    progress.warn(f"taking the mirror's current packages for {name}, where needed: {problem}")
    kept = [pin for pin in pins if pin not in gone and not archive.SUITES[pin.suite].moves]
    pins = current_pins(recipe, kept)
    write_lock(recipe.fallback_lock_path, recipe.request, pins)
    return Root(recipe, pins, locked=False, downloaded=fetched or len(pins))


def _with_stand_ins(pinned: list[Pin], earlier: list[Pin]) -> list[Pin]:
    """Replaces the pins that were missing before.

    What stood in before does so again, unless the pinned file has turned up.
    """
    at_hand = {
        pin.name: pin
        for pin in pinned
        if _is_downloaded(pin) or downloads.supplied_file(pin.file_name)
    }
    if len(at_hand) < len(pinned) and any(archive.SUITES[pin.suite].moves for pin in pinned):
        at_hand = {}
    if not earlier or (pinned and len(at_hand) == len(pinned)):
        return pinned
    return [at_hand.get(pin.name, pin) for pin in earlier]


def current_pins(recipe: RootRecipe, kept: Sequence[Pin] = ()) -> list[Pin]:
    if recipe.architecture == archive.SOURCE:
        return _current_source(recipe)
    available = [
        package if recipe.dependencies else {**package, "Depends": "", "Pre-Depends": ""}
        for suite in archive.RELEASES[recipe.release]
        for package in archive.package_list(suite, recipe.debian_architecture)
    ]
    pins = {pin.name: pin for pin in kept}
    skipped = list(recipe.skip)
    if base := recipes().get(recipe.adds_to):
        skipped += [
            *base.skip,
            *(x["Package"] for x in resolve(available, base.packages, base.skip)),
        ]
    current = map(Pin.of, resolve(available, recipe.packages, skipped))
    _download_missing(fresh := [pin for pin in current if pin.name not in pins])
    pins |= {pin.name: with_licence(pin, downloads.fetch(pin.download)) for pin in fresh}
    return [pins[name] for name in sorted(pins)]


def _current_source(recipe: RootRecipe) -> list[Pin]:
    """Pins a source package's newest files.

    A source package's files belong to one version, so none is kept from another.
    """
    files = (
        file for name in recipe.packages for file in archive.source_files(recipe.release, name)
    )
    pins = [replace(Pin.of(file), licence="see its debian/copyright") for file in files]
    _download_missing(pins)
    return pins


def refresh_locks(releases: set[str], also: Sequence[str] = ()) -> Iterator[Path]:
    for recipe in recipes().values():
        if recipe.release in releases or recipe.name in also:
            pins = current_pins(recipe)
            write_lock(recipe.lock_path, recipe.request, pins, _extensions_in(recipe, pins))
            yield recipe.lock_path


def _extensions_in(recipe: RootRecipe, pins: Sequence[Pin]) -> list[str]:
    """Names them by their control files."""
    debs = (downloads.fetch(pin.download) for pin in pins if recipe.adds_to)
    files = map(Path, [*recipe.links, *(name for deb in debs for name in files_in(deb))])
    return sorted({file.stem for file in files if file.match("extension/*.control")})


def _recorded_fallback(recipe: RootRecipe) -> list[Pin] | None:
    path = recipe.fallback_lock_path
    return read_lock(downloads.supplied_file(path.name) or path, recipe.request)


def _is_downloaded(pin: Pin) -> bool:
    """Files that are already here are hashed when they are unpacked."""
    return (downloads.folder() / pin.file_name).exists()


def _download_missing(pins: list[Pin], lock_date: str = "") -> list[Pin]:
    """Downloads from the user's folder, the mirror or the snapshots. Gives those that none has."""

    def is_found(pin: Pin) -> bool:
        for source in filter(None, [pin.download, pin.from_snapshot(lock_date)]):
            with suppress(downloads.Gone):
                return bool(downloads.fetch(source))
        return False

    if not (missing := [pin for pin in pins if not _is_downloaded(pin)]):
        return []
    require_space(paths.home(), GIB, "downloading packages")
    progress.say(f"packages: fetching {len(missing)}")
    pool = ThreadPoolExecutor(4)
    try:
        return [
            p for p, found in zip(missing, pool.map(is_found, missing), strict=True) if not found
        ]
    finally:
        pool.shutdown(cancel_futures=True)
