"""A dataset's keys. The image is a stand-in: only its manifest is read."""

from dataclasses import asdict, fields
from pathlib import Path

import pytest

from bufferlab.datasets import lab_data, loading, own_data
from bufferlab.datasets.dataset import dataset_key, dataset_stage
from bufferlab.datasets.recipe import Recipe
from bufferlab.engines import database
from bufferlab.engines.mariadb import engine as mariadb
from bufferlab.image import toolbox
from bufferlab.inputs.settings import read_settings
from bufferlab.measure.workloads import sysbench
from bufferlab.model.image import MANIFEST_FORMAT, Image
from bufferlab.model.profile import load_profile
from bufferlab.stages.imports import reachable_from

TINY = {"dataset": "tiny"}
SYSBENCH = {"workload": "sysbench", "script": "oltp_read_only", "scale": 2}


@pytest.fixture(autouse=True)
def _no_downloads(monkeypatch):
    monkeypatch.setattr(toolbox, "inputs", dict)


def keys(values, engine_disk="1"):
    """The stage's inputs, and the key under which an export holds the dataset."""
    manifest = {
        "format": MANIFEST_FORMAT,
        "profile": asdict(load_profile()),
        "artifacts": {"engine": {"sha256": engine_disk}},
    }
    image, settings = Image(Path(), manifest), read_settings(values, Path())
    return dataset_stage(image, settings).inputs, dataset_key(image, settings)


def both_differ(first, second):
    return first[0] != second[0] and first[1] != second[1]


@pytest.mark.parametrize(
    ("values", "module", "name", "value"),
    [
        (SYSBENCH, sysbench, "ROWS_A_SCALE", 7),
        (SYSBENCH, loading, "FIRST_DATABASE", "other"),
        (TINY, loading, "_LOAD_CACHE", 1 << 27),
        (TINY, database, "LOG_DIR", "/scratch/other"),
        (TINY, mariadb, "_ALWAYS", {}),
        (TINY, mariadb.MariaDB, "table_type", "Aria"),
    ],
)
def test_what_shapes_the_data_changes_both_keys(monkeypatch, values, module, name, value):
    before = keys(values)
    monkeypatch.setattr(module, name, value)
    assert both_differ(before, keys(values))


def test_so_do_the_layout_the_engine_disk_and_a_dumps_content(tmp_path):
    assert both_differ(keys(TINY), keys(TINY | {"page_size": "8K"}))
    assert both_differ(keys(TINY), keys(TINY, engine_disk="2"))
    found = []
    for name, table in (("a", "t"), ("b", "t"), ("c", "u")):
        (tmp_path / name).write_text(f"CREATE TABLE {table} (n INT);\n")
        found.append(keys({"dump": str(tmp_path / name)}))
    assert found[0] == found[1] and both_differ(found[1], found[2])


def test_settings_of_the_measurement_share_a_dataset():
    assert keys(TINY) == keys(TINY | {"cache": "32M", "io": "direct", "clients": 3})


def test_the_stage_is_keyed_by_the_whole_recipe_and_the_code_that_follows_it():
    inputs = keys(TINY)[0]
    assert {f"the recipe's {field.name}" for field in fields(Recipe)} <= set(inputs)
    # The first is imported inside a function, and the others only by way of other modules.
    assert {"datasets/rows.py", "image/qcow2.py", "debian/roots.py"} <= set(inputs)


@pytest.mark.parametrize("maker", [lab_data, own_data])
def test_a_load_cannot_reach_the_settings_or_an_engine(maker):
    reachable = set(reachable_from(maker.__name__))
    assert "datasets/recipe" in reachable
    assert not reachable & {"model/settings", "model/image", "engines/base", "datasets/loading"}
