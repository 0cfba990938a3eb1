"""Kernel variants. Each compiles a kernel, so none runs in CI."""

import pytest
from helpers import CHECKOUT, bufferlab, read_rows

from bufferlab.base import paths
from bufferlab.lab.reproducible import copy_of_the_lab

pytestmark = pytest.mark.slow

LOOK = ["--", "sh", "-c", "uname -v; ls /proc/modules /proc/bufferlab"]


def add_the_manuals_variant(files):
    page = (CHECKOUT / "docs/modern.md").read_text()
    (folder := files / "kernel/variants/mine").mkdir()
    (folder / "less.patch").write_text(page.split("```diff\n")[1].split("```")[0])


def test_a_monolithic_kernel_has_counters_and_no_modules():
    monolithic = bufferlab("exec", "--set", "kernel_variant=monolithic", *LOOK).stdout
    assert monolithic.startswith("#monolithic ") and "/proc/bufferlab" in monolithic
    assert "/proc/modules" not in monolithic and "/proc/modules" in bufferlab("exec", *LOOK).stdout


def test_a_variants_patch_goes_to_that_kernel_alone(copy):
    add_the_manuals_variant(copy.files)
    script = (
        "bufferlab-probe write /data2/f 1048576 8; echo 1 >/proc/sys/vm/drop_caches; "
        "grep ' sde ' /proc/diskstats; bufferlab-probe read /data2/f 16384 >/dev/null; "
        "grep ' sde ' /proc/diskstats"
    )

    def requests(*flags):
        result = bufferlab("exec", *flags, "--", "sh", "-c", script, env=copy.env)
        before, after = (int(line.split()[3]) for line in result.stdout.splitlines()[1:])
        return after - before

    assert requests("--variant", "mine") > 2 * requests()


def test_one_experiment_compares_a_patched_6_12_with_the_plain_one_in_pairs(tmp_path):
    env = copy_of_the_lab(tmp_path) | {"BUFFERLAB_HOME": str(paths.home())}
    add_the_manuals_variant(tmp_path / "bufferlab/data")
    (file := tmp_path / "patched.toml").write_text(
        (CHECKOUT / "docs/modern.md").read_text().split("```toml\n")[-1].split("```")[0]
    )
    out = tmp_path / "out"
    result = bufferlab("run", file, "--profile", "modern", "--out", out, env=env)
    assert result.returncode == 0, result.stderr
    rows = read_rows(out)
    plain, patched = ([r for r in rows if r["kernel_variant"] == v] for v in ("standard", "mine"))
    assert len(plain) == 3
    for one, other in zip(plain, patched, strict=True):
        assert one["workload_sha256"] == other["workload_sha256"]
        # These reads are mostly random: less read-ahead makes them smaller, not more.
        assert int(other["data_read_bytes"]) < int(one["data_read_bytes"])
