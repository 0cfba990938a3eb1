"""The packages stage: pins and downloads every root's packages before any long work starts."""

import platform
import tomllib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from bufferlab.base import paths, progress
from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of, require_space, sha256_of
from bufferlab.base.sizes import GIB
from bufferlab.build import archive, downloads
from bufferlab.build.locks import Pin, read_lock, with_licence, write_lock
from bufferlab.build.resolve import resolve

_HOST_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "i686": "i386"}


@dataclass(frozen=True)
class RootRecipe:
    name: str
    release: str
    packages: list[str]
    architecture: str = "i386"
    dependencies: bool = True
    skip: list[str] = field(default_factory=list)
    links: dict[str, str] = field(default_factory=dict)
    compiler: str = ""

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
    pins: list[Pin]
    locked: bool
    downloaded: int = 0

    @property
    def inputs(self) -> dict[str, str]:
        identity = [[pin.digest for pin in self.pins], self.recipe.links, self.recipe.compiler]
        return {f"packages of {self.recipe.name}": digest_of(identity)}


@cache
def recipes() -> dict[str, RootRecipe]:
    table = tomllib.loads((paths.RESOURCES / "images" / "roots.toml").read_text())
    return {name: RootRecipe(name=name, **entry) for name, entry in table.items()}


def obtain(name: str, *, strict: bool = False) -> Root:
    recipe = recipes()[name]
    pinned = read_lock(recipe.lock_path, recipe.request)
    fallback = None if strict else _recorded_fallback(recipe)
    problem = "no lock file pins them"
    for pins in filter(None, [fallback, pinned]):
        try:
            return Root(recipe, pins, pins is pinned, _download_missing(pins))
        except downloads.Gone as gone:
            problem = gone.cause
    if strict:
        raise LabError(
            f"cannot get the pinned packages of {name}: {problem}",
            hint="supply them with BUFFERLAB_DOWNLOADS, run `make lock`, or build without --strict",
        )
    progress.warn(f"taking the mirror's current packages for {name}: {problem}")
    pins = current_pins(recipe)
    write_lock(recipe.fallback_lock_path, recipe.request, pins)
    return Root(recipe, pins, locked=False, downloaded=len(pins))


def current_pins(recipe: RootRecipe) -> list[Pin]:
    available = [
        package if recipe.dependencies else {**package, "Depends": "", "Pre-Depends": ""}
        for suite in archive.RELEASES[recipe.release]
        for package in archive.package_list(suite, recipe.debian_architecture)
    ]
    pins = [Pin.of(package) for package in resolve(available, recipe.packages, recipe.skip)]
    _download_missing(pins)
    return [with_licence(pin, downloads.fetch(pin.download)) for pin in pins]


def refresh_locks(releases: set[str]) -> Iterator[Path]:
    for recipe in recipes().values():
        if recipe.release in releases:
            write_lock(recipe.lock_path, recipe.request, current_pins(recipe))
            yield recipe.lock_path


def _recorded_fallback(recipe: RootRecipe) -> list[Pin] | None:
    path = recipe.fallback_lock_path
    return read_lock(downloads.supplied_file(path.name) or path, recipe.request)


def _download_missing(pins: list[Pin]) -> int:
    """Files that are already here are hashed when they are unpacked."""
    folder = downloads.folder()
    missing = [pin.download for pin in pins if not (folder / pin.file_name).exists()]
    if missing:
        require_space(paths.home(), GIB, "downloading packages")
        progress.say(f"packages: fetching {len(missing)}")
        pool = ThreadPoolExecutor(4)
        try:
            list(pool.map(downloads.fetch, missing))
        finally:
            pool.shutdown(cancel_futures=True)
    return len(missing)
