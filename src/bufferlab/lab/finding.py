"""Finds an image or a dataset by what it holds, among those already built or exported."""

from bufferlab.base import paths
from bufferlab.base.files import hold_cache, read_json
from bufferlab.datasets.dataset import read_dataset
from bufferlab.lab.portable import exported_datasets
from bufferlab.model.image import MANIFEST_FORMAT, Dataset, Image, disks_digest
from bufferlab.stages.cache import intact_stages


def built_image(identity: str) -> Image | None:
    """Finds an image by its identity.

    The cache keeps earlier builds too, such as the one before a kernel patch.
    """
    hold_cache(paths.home())
    for built in intact_stages("image"):
        image = Image(built.folder, read_json(built.folder / "manifest.json") or {})
        if image.manifest.get("format") == MANIFEST_FORMAT and image.identity == identity:
            return image
    return None


def loaded_dataset(image: Image, disks_sha256: str) -> Dataset | None:
    """Finds a dataset among those in the cache, and those that were exported with the image."""
    hold_cache(paths.home())
    for built in intact_stages("dataset"):
        if disks_digest(built.hashes) == disks_sha256:
            return read_dataset(built.folder, built.hashes)
    return next((x for x in exported_datasets(image) if x.disks_sha256 == disks_sha256), None)
