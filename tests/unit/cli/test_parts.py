"""The options that choose a profile's parts."""

import pytest
from helpers import CHECKOUT, bufferlab


@pytest.mark.parametrize("variant", ["small-ring", "unpatched"])
def test_a_variant_of_the_files_engine_needs_no_engine_on_the_command_line(variant):
    gate = CHECKOUT / "experiments/examples/gate.toml"
    result = bufferlab("run", gate, "--engine-variant", variant, "--dry-run")
    assert result.returncode == 0, result.stderr
    assert f"engine=postgres engine_variant={variant}" in result.stdout + result.stderr
