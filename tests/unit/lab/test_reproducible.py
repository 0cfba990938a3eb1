import tomllib

from helpers import CHECKOUT

from bufferlab.lab.reproducible import copy_of_the_lab


def test_a_copy_of_the_lab_has_all_that_a_wheel_has(tmp_path):
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    places = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"].values()
    copy_of_the_lab(tmp_path)
    assert [place for place in places if not (tmp_path / place).exists()] == []
