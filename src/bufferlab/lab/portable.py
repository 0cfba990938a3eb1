"""Takes the lab to another machine: a bundle of its inputs, or an exported image."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from bufferlab.base.errors import BadInput, LabError
from bufferlab.base.files import read_json, require_space, sha256_of, write_json
from bufferlab.datasets.dataset import dataset_key, read_dataset
from bufferlab.datasets.own_data import RESTORE_ROOT
from bufferlab.debian import downloads, packages
from bufferlab.image.pipeline import plan
from bufferlab.model.image import MANIFEST_FORMAT, Dataset, Image
from bufferlab.model.parts import ENGINES
from bufferlab.model.profile import Profile
from bufferlab.model.settings import Settings

_EXPORT_MARK = ".bufferlab-export"
_MANIFEST_KEYS = {"format", "profile", "artifacts", "kernel_release", "engine_version"}
_DATASET_FILES = ("data.qcow2", "log.qcow2", "dataset.json")


def write_bundle(profile: Profile, folder: Path, *, strict: bool) -> None:
    planned = plan(profile, strict=strict)
    roots = [*planned.roots, packages.obtain(RESTORE_ROOT, strict=strict)]
    files = [downloads.fetch(pin.download) for root in roots for pin in root.pins]
    files += [root.recipe.fallback_lock_path for root in roots if not root.locked]
    _copy_all({folder / file.name: file for file in files + planned.other_files})


def refuse_to_export(profile: Profile, folder: Path) -> None:
    if ENGINES[profile.engine].needs_installer:
        raise BadInput(
            f"an image with {profile.engine} cannot be exported: its licence forbids that",
            hint="build it on the other machine, from that machine's own installer",
        )
    if folder.exists() and not (folder / _EXPORT_MARK).exists() and any(folder.iterdir()):
        raise BadInput(f"{folder} holds other files", hint="export into a new folder")


def write_export(image: Image, datasets: Sequence[tuple[Settings, Dataset]], folder: Path) -> None:
    copies = {
        folder / entry["path"]: image.artifact(name)
        for name, entry in image.manifest["artifacts"].items()
    }
    listed = {}
    for settings, dataset in datasets:
        place = f"datasets/{dataset_key(image, settings)}"
        copies |= {folder / place / file: dataset.folder / file for file in _DATASET_FILES}
        listed[place] = {file: sha256_of(dataset.folder / file) for file in _DATASET_FILES}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _EXPORT_MARK).touch()
    (folder / "manifest.json").unlink(missing_ok=True)
    _copy_all(copies)
    write_json(folder / "manifest.json", {**image.manifest, "datasets": listed})


def open_export(folder: Path) -> Image:
    manifest = read_json(folder / "manifest.json")
    if manifest and manifest.get("format") in range(1, MANIFEST_FORMAT):
        raise BadInput(
            f"{folder} was exported by an older bufferlab, whose images this one cannot run",
            hint="export it again with this bufferlab; see CHANGELOG.md. Stored results still open",
        )
    if not manifest or _MANIFEST_KEYS - manifest.keys() or manifest["format"] != MANIFEST_FORMAT:
        raise BadInput(
            f"{folder} has no manifest.json that this bufferlab can read",
            hint="give a folder that `bufferlab export` finished",
        )
    image = Image(folder.resolve(), manifest)
    for name, digest in image.hashes.items():
        _require_intact(image.artifact(name), digest)
    return image


def exported_dataset(image: Image, settings: Settings) -> Dataset | None:
    place = f"datasets/{dataset_key(image, settings)}"
    return _exported_at(image, place) if place in image.manifest.get("datasets", {}) else None


def exported_datasets(image: Image) -> list[Dataset]:
    return [_exported_at(image, place) for place in image.manifest.get("datasets", {})]


def _exported_at(image: Image, place: str) -> Dataset:
    hashes = image.manifest["datasets"][place]
    for file, digest in hashes.items():
        _require_intact(image.folder / place / file, digest)
    return read_dataset(image.folder / place, hashes)


def _require_intact(path: Path, digest: str) -> None:
    if not downloads.is_intact(path, f"sha256:{digest}"):
        raise LabError(f"{path} is missing or damaged", hint="copy or export the image again")


def _copy_all(copies: dict[Path, Path]) -> None:
    needed = sum(source.stat().st_size for source in copies.values())
    require_space(next(iter(copies)).absolute(), needed, "the copy")
    for target, source in copies.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f"{target.name}.partial")
        shutil.copyfile(source, partial)
        partial.replace(target)
