"""A real run's folder of format 2, and its experiment file. Never edit them."""

import shutil

from helpers import CHECKOUT, read_rows

import bufferlab as api
from bufferlab.lab.checking import load_experiment
from bufferlab.model.profile import load_profile
from bufferlab.report.page.html import write_report

KEPT = CHECKOUT / "tests/data/format-2"


def test_the_file_means_what_it_meant_and_the_results_open_whole(tmp_path):
    results = api.load(shutil.copytree(KEPT / "results", tmp_path / "results"))
    experiment = load_experiment(KEPT / "experiment.toml", load_profile())
    assert experiment.identity == results.experiment.identity
    results.write_csv()
    then, now = read_rows(KEPT / "results"), read_rows(results.folder)
    assert [row["clock"] for row in then] == ["virtual", "host"]
    assert all(old.items() <= new.items() for old, new in zip(then, now, strict=True))
    assert {(row["cpu_speed"], row["instructions"]) for row in now} == {("", "")}
    write_report(results)
    assert "host and virtual clock, drive models in the kernel" in results.report_path.read_text()
