"""What one profile lacks is refused with the name of one that has it."""

import pytest
from helpers import MODERN_EXPERIMENTS, bufferlab

from bufferlab.base.errors import BadInput
from bufferlab.inputs.sources import shipped
from bufferlab.lab.checking import load_experiment
from bufferlab.model.profile import load_profile


@pytest.mark.parametrize(
    ("line", "lacking", "having"),
    [
        ('cache = "3G"', "default", "modern"),
        ('ram = "64G"', "default", "modern"),
        ('filesystem = "ext4"', "default", "modern"),
        ('filesystem = "xfs"', "2002", "modern"),
        ('memory_limit = "256M"', "default", "modern"),
        ('sysfs.kernel.mm.lru_gen.enabled = "n"', "default", "modern"),
        ('cmdline = "quiet zswap.enabled=1"', "default", "modern"),
        ("trace = true", "2002", "default"),
        ('controller = "lsi"', "modern", "default"),
        ('filesystem = "ocfs2"', "modern", "default"),
    ],
)
def test_a_setting(tmp_path, line, lacking, having):
    (path := tmp_path / "one.toml").write_text(f"[fixed]\n{line}")
    assert load_experiment(path, load_profile(having)).cells
    with pytest.raises(BadInput, match=having):
        load_experiment(path, load_profile(lacking))


@pytest.mark.parametrize(
    ("profile", "part", "having"),
    [
        ("default", {"kernel": "6.12"}, "modern"),
        ("modern", {"kernel": "6.1"}, "default"),
        ("modern", {"system": "buildroot"}, "2002"),
        ("modern", {"engine": "oracle-xe"}, "2002"),
    ],
)
def test_a_part_for_another_architecture(profile, part, having):
    with pytest.raises(BadInput, match="is built for") as refusal:
        load_profile(profile, **part)
    assert having in refusal.value.hint


@pytest.mark.parametrize("name", MODERN_EXPERIMENTS)
def test_a_shipped_experiment(name):
    experiment = load_experiment(shipped()[name], load_profile("modern"))
    named = {cell for claim in experiment.claims for cell in claim.cells_named}
    assert named and named <= {cell.name for cell in experiment.cells}
    result = bufferlab("run", name, "--dry-run")
    assert result.returncode == 2 and "--profile modern" in result.stderr
