"""These tests boot real guests. The first to run builds the image, in the usual cache."""

import shutil
import subprocess

import pytest
from helpers import QUICK_EXPERIMENT

from bufferlab.base import paths
from bufferlab.lab.lab import Lab
from bufferlab.lab.reproducible import copy_of_the_lab
from bufferlab.model.profile import load_profile


@pytest.fixture(scope="session", autouse=True)
def lab():
    built = Lab(load_profile())
    built.dataset(built.settings({"dataset": "tiny"}))
    return built


@pytest.fixture
def quick(tmp_path):
    path = tmp_path / "quick.toml"
    path.write_text(QUICK_EXPERIMENT)
    return path


class Copy:
    """A copy of the lab's files and of its cache, to edit and to damage."""

    def __init__(self, folder):
        self.home = folder / "a cache, é: 'odd' $name" / ("long" * 30)
        self.files = folder / "source" / "bufferlab" / "data"
        self.env = copy_of_the_lab(folder / "source") | {"BUFFERLAB_HOME": str(self.home)}
        (self.home / "stages").mkdir(parents=True)

    def take(self, *names):
        for name in names:
            source = paths.home() / name
            subprocess.run(["cp", "-a", source, (self.home / name).parent], check=True)


@pytest.fixture(scope="session")
def copy(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("copy")
    made = Copy(folder)
    (made.home / "trees").mkdir()
    standard = (tree for tree in paths.home().glob("trees/*") if tree.name.count("-") == 2)
    made.take(*(f"trees/{tree.name}" for tree in standard))
    under_way = shutil.ignore_patterns("*.partial")  # Another test may be downloading.
    shutil.copytree(paths.home() / "downloads", made.home / "downloads", ignore=under_way)
    for stage in (
        "toolchain-bookworm",
        "tools",
        "kernel-6.1",
        "system-debian-bookworm",
        "emulator",
    ):
        made.take(f"stages/{stage}")
    yield made
    subprocess.run(["rm", "-rf", folder], check=True)
