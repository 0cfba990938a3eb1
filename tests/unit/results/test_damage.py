"""A header that was edited or damaged is refused by name, in every format."""

import json
import shutil

import pytest
from helpers import CHECKOUT
from records import stored

from bufferlab.base.errors import BadInput
from bufferlab.report.claims import verdicts
from bufferlab.results.store import load_results

FORMAT_1 = CHECKOUT / "tests/data/format-1/results"


def edited(folder, edit):
    header = json.loads((folder / "run.json").read_text())
    edit(header)
    (folder / "run.json").write_text(json.dumps(header))
    return folder


@pytest.mark.parametrize(
    "edit",
    [
        lambda header: header["experiment"]["cells"].pop(0),
        lambda header: header["experiment"]["cells"].clear(),
        lambda header: header["experiment"].update(repetitions="2"),
        lambda header: header.update(images=[]),
        lambda header: header.update(images={}),
        lambda header: header["images"]["default"].pop("hashes"),
    ],
)
@pytest.mark.parametrize("version", [1, 2])
def test_damage_is_refused(tmp_path, version, edit):
    if version == 1:
        folder = shutil.copytree(FORMAT_1, tmp_path / "run")
    else:
        folder = stored(tmp_path / "run", "[sweep]\ncpus = [1, 2]").folder
    with pytest.raises(BadInput, match=r"run\.json cannot be used"):
        load_results(edited(folder, edit))


def test_a_stored_run_with_names_that_fold_alike_is_judged_on_the_one_that_was_named(tmp_path):
    def rename(header):
        first, second = header["experiment"]["cells"]
        first["name"], second["name"] = "log-4", "Log 4"
        test = {"measure": "cache_mb", "cell": "log-4", "at_most": 8}
        header["experiment"]["claims"][0]["test"] = [test]

    folder = edited(shutil.copytree(FORMAT_1, tmp_path / "run"), rename)
    assert verdicts(load_results(folder))[0].outcome == "reproduced"
