"""The dataset stage: the lab's rows, generated and loaded, or else the user's own data."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from bufferlab.base.files import digest_of, read_json, write_json
from bufferlab.base.sizes import MIB
from bufferlab.datasets import lab_data, own_data
from bufferlab.datasets.loading import Loader, job_of
from bufferlab.datasets.recipe import Recipe
from bufferlab.engines.database import SETTINGS_FOLDER
from bufferlab.engines.registry import engine_of
from bufferlab.image import toolbox
from bufferlab.inputs.own_files import path_of, size_of
from bufferlab.inputs.sources import read_text
from bufferlab.model.image import Dataset, Image, disks_digest
from bufferlab.model.schema import CUSTOMERS, OWN
from bufferlab.model.settings import Settings
from bufferlab.stages.cache import Cache, Stage, log_file
from bufferlab.stages.imports import reachable_from
from bufferlab.stages.inputs import code_inputs

_PEAK_BYTES_A_CUSTOMER = 600
_PEAK_BYTES_A_SCALE = 128 * MIB
_PEAK_BYTES_EMPTY = 2560 * MIB  # Oracle has a gigabyte of its own tables.


def get_dataset(image: Image, settings: Settings, cache: Cache) -> Dataset:
    built = cache.get(dataset_stage(image, settings))
    return read_dataset(built.folder, built.hashes)


def dataset_stage(image: Image, settings: Settings) -> Stage:
    """Gives the stage, keyed by the recipe and by all the code and tools that can act on it."""
    recipe, engine = recipe_of(image, settings), engine_of(image.profile, settings).name
    dump = path_of(settings, settings.dump) if settings.dump else None
    maker = own_data if recipe.name == OWN else lab_data
    code = reachable_from(maker.__name__, recipe.dump_reader.partition(":")[0])
    inputs = {
        **{f"the recipe's {part}": digest_of(value) for part, value in asdict(recipe).items()},
        **code_inputs("datasets/dataset", "datasets/guest_load", *code),
        **toolbox.inputs(),
        **(own_data.tool_inputs() if dump else {}),
    }

    def build(out: Path, work: Path) -> None:
        files = {**recipe.control_files, **_after_load(settings)}
        job = job_of(replace(recipe, control_files=files), image, out, work)
        log = log_file(f"dataset-{recipe.name}-{engine}", is_private=bool(dump))
        job.inbox.mkdir()
        found = own_data.load(job, dump, log) if recipe.name == OWN else lab_data.load(job, log)
        job.pack()
        write_json(out / "dataset.json", {"name": recipe.name, **found})

    space = _peak_bytes(settings) + _PEAK_BYTES_EMPTY
    stage = Stage(f"dataset-{recipe.name}", inputs, build, space, variant=engine)
    return replace(stage, check=partial(own_data.refuse_early, dump)) if dump else stage


def _after_load(settings: Settings) -> dict[str, str]:
    if not settings.after_load:
        return {}
    text = read_text(path_of(settings, settings.after_load), MIB, "put rows in the dump")
    return {f"{SETTINGS_FOLDER}/after-load.sql": text}


def dataset_key(image: Image, settings: Settings) -> str:
    """Tells apart the datasets of one image."""
    return f"{settings.dataset}-{recipe_of(image, settings).digest[:12]}"


def recipe_of(image: Image, settings: Settings) -> Recipe:
    return Loader(image, engine_of(image.profile, settings), settings).recipe


def read_dataset(folder: Path, hashes: Mapping[str, str]) -> Dataset:
    """Opens a built dataset. `hashes` are those of its files, by name."""
    disks = disks_digest(hashes)
    return Dataset(folder=folder, disks_sha256=disks, **(read_json(folder / "dataset.json") or {}))


def _peak_bytes(settings: Settings) -> int:
    """Gives the files, a raw disk and its packed copy. A packed dump may need more."""
    if settings.dataset != OWN:
        return CUSTOMERS[settings.dataset] * _PEAK_BYTES_A_CUSTOMER
    if settings.dump:
        return 4 * size_of(path_of(settings, settings.dump))
    return (settings.scale or 1) * _PEAK_BYTES_A_SCALE
