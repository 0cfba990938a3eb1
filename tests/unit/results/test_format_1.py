"""A real run's folder of format 1, and its experiment file. Never edit them."""

import shutil

import pytest
from helpers import CHECKOUT, bufferlab, read_rows
from records import stored

import bufferlab as api
from bufferlab.campaign.shards import merge
from bufferlab.lab.checking import load_experiment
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


def test_it_reads_as_a_run_on_the_hosts_clock_and_is_not_mixed_with_a_new_one(tmp_path):
    old = api.load(shutil.copytree(KEPT / "results", tmp_path / "old"))
    assert {row["clock"] for row in old.rows} == {"host"}
    assert old.images["default"]["method"]["disks"] == "throttle"
    new = stored(tmp_path / "new", (KEPT / "experiment.toml").read_text())
    assert "used different methods" in bufferlab("compare", old.folder, new.folder).stderr
    with pytest.raises(api.BadInput, match="different method"):
        merge([old.folder, new.folder], tmp_path / "mixed")
    assert merge([old.folder], tmp_path / "merged").rows == api.load(tmp_path / "merged").rows


def test_an_unfinished_one_reports_and_is_not_continued(tmp_path):
    folder = shutil.copytree(KEPT / "results", tmp_path / "old")
    (folder / "repetitions/cell0002-rep002.json").unlink()
    before = (folder / "run.json").read_bytes()
    assert bufferlab("report", folder).returncode == 0
    with pytest.raises(api.BadInput, match=r"different method \(host clock, QEMU's throttle"):
        stored(folder, (KEPT / "experiment.toml").read_text())
    assert (folder / "run.json").read_bytes() == before
