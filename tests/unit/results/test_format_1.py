"""A real run's folder of format 1, and its experiment file. Never edit them."""

import shutil

from helpers import CHECKOUT, bufferlab, read_rows

import bufferlab as api
from bufferlab.measure.support import load_experiment
from bufferlab.model.profile import load_profile

KEPT = CHECKOUT / "tests/data/format-1"


def test_the_experiment_file_means_what_it_meant():
    experiment = load_experiment(KEPT / "experiment.toml", load_profile())
    assert experiment.identity == api.load(KEPT / "results").experiment.identity


def test_the_results_open_whole(tmp_path):
    folder = shutil.copytree(KEPT / "results", tmp_path / "results")
    api.load(folder).write_csv()
    then, now = read_rows(KEPT / "results"), read_rows(folder)
    assert len(then) == 4
    assert all(old.items() <= new.items() for old, new in zip(then, now, strict=True))
    result = bufferlab("report", folder)
    assert result.returncode == 0 and "F1 reproduced" in result.stdout
    assert "By object: small" in (folder / "report.html").read_text()
