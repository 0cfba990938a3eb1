"""`hotspots`, and the gate, on runs of real guests."""

import json
from collections import Counter

import pytest
from helpers import bufferlab, read_rows

from bufferlab.image.symbols import folded
from bufferlab.lab.lab import Lab
from bufferlab.measure.repetition import measure
from bufferlab.model.profile import load_profile


@pytest.mark.parametrize("profile", ["default", "modern"])
def test_samples_change_no_figure_and_name_the_kernels_and_the_engines_functions(profile):
    lab = Lab(load_profile(profile))
    values = {
        "dataset": "tiny",
        "cache": "8M",
        "clients": 4,
        "transactions": 92,
        "warmup_seconds": 0,
    }
    plain, sampled = (
        measure(lab.image(x), lab.dataset(x), x, seed=1, repetition=1)
        for x in (lab.settings(values | {"hotspots": wanted}) for wanted in (False, True))
    )
    assert plain["results"] | {"wall_seconds": 0} == sampled["results"] | {"wall_seconds": 0}
    lines = (line.split(" ") for line in folded(sampled["samples"], lab.image()).splitlines())
    counts = Counter({tuple(stack.split(";")): int(count) for stack, count in lines})
    assert counts.total() == pytest.approx(plain["results"]["instructions"], rel=0.01)
    names = {(binary, function) for _, binary, function in counts}
    assert {("mariadbd", "MYSQLparse"), ("kernel", "__schedule")} <= names
    assert any(binary == "libc.so.6" and "malloc" in function for binary, function in names)
    assert (
        sum(n for (_, binary, _), n in counts.items() if binary == "[no-file]")
        < counts.total() / 50
    )
    assert ("replay", "kernel") in {stack[:2] for stack in counts}


def test_the_gate_passes_the_same_run_and_fails_a_slower_one_with_what_grew(tmp_path):
    for name, count in (("a", 2000), ("b", 2200)):
        (tmp_path / f"{name}.toml").write_text(
            f'repetitions = 3\n[fixed]\nhotspots = true\ndisk_speed = "nvme"\n'
            f'command = "dd if=/dev/zero of=/dev/null bs=64k count={count}"'
        )
        result = bufferlab("run", f"{name}.toml", "--out", name, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
    assert "Where the instructions went" in (tmp_path / "a/report.html").read_text()
    assert read_rows(tmp_path / "a")[0]["hotspots"] == "true"
    assert bufferlab("compare", "a", "a", "--fail-on=2%", cwd=tmp_path).returncode == 0
    result = bufferlab("compare", "a", "b", "--fail-on=2%", "--format=json", cwd=tmp_path)
    found = json.loads(result.stdout)
    assert result.returncode == 3 and found["set_up_differently"] == ["command"]
    assert found["grown"][0]["binary"] == "kernel"
    assert found["grown"][0]["function"] == "clear_user" and found["grown"][0]["is_shown"]
