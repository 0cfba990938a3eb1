"""The hash of the measuring code, on an edited copy of the lab."""

import subprocess
import sys

import pytest
from records import IMAGE, stored

from bufferlab.base.errors import BadInput
from bufferlab.campaign.shards import merge
from bufferlab.lab.reproducible import copy_of_the_lab

PRINT_IT = """from pathlib import Path
from bufferlab.model.image import Image
from bufferlab.results.method import measuring_code
print(measuring_code(Image(Path(), {"inputs": []})))"""
EDITS = [
    ("report/page/headline.py", "X = 1", False),
    ("advice/answer.py", "X = 1", False),
    ("measure/pipeline.py", '# A comment.\n"""A docstring."""', False),
    ("measure/pipeline.py", "X = 1", True),
    ("measure/a_new_file.py", "X = 1", True),
    ("vm/counters.py", "X = 1", True),
    ("engines/postgres/work.py", "X = 1", True),
    ("data/workload/engines/mariadb/verbs.sh", "X=1", True),
]


def test_only_an_edit_of_what_measures_changes_it(tmp_path):
    def code():
        return subprocess.check_output(
            [sys.executable, "-c", PRINT_IT], env=variables, cwd=tmp_path
        )

    variables = copy_of_the_lab(tmp_path)
    last = code()
    for name, text, changes_it in EDITS:
        with (tmp_path / "bufferlab" / name).open("a") as file:
            print(text, file=file)
        before, last = last, code()
        assert (last != before) == changes_it, name


def test_another_versions_folder_is_neither_resumed_nor_merged(tmp_path):
    later = IMAGE | {"method": IMAGE["method"] | {"code": "later"}}
    first = stored(tmp_path / "a", "seed = 1", only=lambda each: each.number == 1)
    with pytest.raises(BadInput, match="another version of the lab"):
        stored(tmp_path / "a", "seed = 1", image=later)
    with pytest.raises(BadInput, match="another version of the lab"):
        merge(
            [first.folder, stored(tmp_path / "b", "seed = 1", image=later).folder], tmp_path / "c"
        )
