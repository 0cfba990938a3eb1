"""What `reproduce` refuses before any guest boots."""

import json

import pytest
from helpers import CHECKOUT, bufferlab
from records import IMAGE, stored

from bufferlab.model.image import BOOTED, MANIFEST_FORMAT
from bufferlab.report.page.caveats import untested_notes

DATA = CHECKOUT / "tests/data"
EMPTY = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"


def exported(folder, **changes):
    """A stand-in for an image, whose every part is one empty file."""
    folder.mkdir()
    (folder / "part").touch()
    parts = (*BOOTED, "system", "emulator_source")
    manifest = {
        "format": MANIFEST_FORMAT,
        "profile": IMAGE["profile"],
        "artifacts": {name: {"path": "part", "sha256": EMPTY} for name in parts},
        "inputs": [{"used_in": "mariadb-bookworm", "locked": False}],
        "kernel_release": "6.1",
        "engine_version": "10.11",
    }
    (folder / "manifest.json").write_text(json.dumps(manifest | changes))
    return folder


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((DATA / "format-1/results",), "ran on the host's clock"),
        ((DATA / "format-2/results",), "whose runs were not exact"),
        ((DATA / "format-2/results", "--cell", "nine"), "has no cell 'nine'"),
        ((DATA / "format-2/results", "--repetition", "2"), "holds no such repetition"),
    ],
)
def test_what_cannot_be_reproduced_is_named(arguments, words):
    result = bufferlab("reproduce", *arguments)
    assert result.returncode == 2 and words in result.stderr


def test_another_image_is_told_apart_by_its_parts_and_its_stand_ins(tmp_path):
    run = stored(tmp_path / "run", "repetitions = 1")
    result = bufferlab("reproduce", run.folder, "--image", exported(tmp_path / "image"))
    assert result.returncode == 2 and "differs in emulator, kernel, system, engine" in result.stderr
    assert "not the pinned one: newer packages stood in for some of mariadb-" in result.stderr


def test_a_run_says_that_its_image_was_not_the_pinned_one(tmp_path):
    run = stored(tmp_path / "run", "repetitions = 1")
    assert untested_notes(run) == []
    run.images = {"default": IMAGE | {"unpinned": ["linux-6.1"]}}
    assert "not the pinned one" in untested_notes(run)[0]


@pytest.mark.parametrize("old", [1, 2])
def test_an_image_that_an_older_release_exported_is_refused(tmp_path, old):
    result = bufferlab("exec", "--image", exported(tmp_path / "image", format=old), "true")
    assert result.returncode == 2 and "export it again" in result.stderr
