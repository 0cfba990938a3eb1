"""A real run's folder of format 4, and its experiment file. Never edit them."""

import shutil

from helpers import CHECKOUT, read_rows

import bufferlab as api
from bufferlab.lab.checking import load_experiment
from bufferlab.model.profile import load_profile
from bufferlab.report.page.html import write_report

KEPT = CHECKOUT / "tests/data/format-4"


def test_the_file_means_what_it_meant_and_the_results_open_whole(tmp_path):
    results = api.load(shutil.copytree(KEPT / "results", tmp_path / "results"))
    experiment = load_experiment(KEPT / "experiment.toml", load_profile())
    assert experiment.identity == results.experiment.identity and not results.estimates
    results.write_csv()
    then, now = read_rows(KEPT / "results"), read_rows(results.folder)
    assert [row["whole_cycles"] for row in then] == ["1", "0"]
    assert all(old.items() <= new.items() for old, new in zip(then, now, strict=True))
    timeline = results.timeline(results.records["cell0001-rep001"])
    assert sum(row["transactions"] for row in timeline) == int(then[0]["transactions"])
    write_report(results)
    assert "Over the window" in results.report_path.read_text()
