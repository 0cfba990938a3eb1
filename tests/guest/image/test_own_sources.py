"""Engines and kernels from Debian's source and from a user's tree. Each compiles for minutes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import CHECKOUT, bufferlab, read_rows

from bufferlab.base import paths
from bufferlab.bench.changes import unpack_postgres
from bufferlab.image.own_tree import OwnTree
from bufferlab.image.source_tree import apply_patch

pytestmark = pytest.mark.slow

HOURS = 3 * 3600
OWN_FUNCTION = {"postgres": "PinBuffer", "mariadb": "buf_page_get"}


@pytest.mark.parametrize("profile", ["default", "modern"])
@pytest.mark.parametrize("engine", list(OWN_FUNCTION))
def test_a_compiled_engine_runs_and_its_hidden_functions_have_names(tmp_path, engine, profile):
    (tmp_path / "own.toml").write_text(
        f'repetitions = 1\n[fixed]\nengine = "{engine}"\nengine_variant = "unpatched"\n'
        'dataset = "tiny"\ncache = "16M"\ntransactions = 92\nwarmup_seconds = 0\nhotspots = true'
    )
    run = ["run", "own.toml", "--profile", profile, "--out", "out"]
    result = bufferlab(*run, cwd=tmp_path, timeout=HOURS)
    assert result.returncode == 0, result.stderr
    assert read_rows(tmp_path / "out")[0]["failed_transactions"] == "0"
    (folded,) = tmp_path.glob("out/repetitions/*.hotspots.folded")
    assert f";{OWN_FUNCTION[engine]}" in folded.read_text()


def test_the_recipe_for_ci_fails_a_slower_change_and_names_its_function(tmp_path):
    recipe = (CHECKOUT / "docs/changes.md").read_text().split("## In CI")[1].split("```")[1]
    on_base, on_change = recipe.removeprefix("sh").split("# On a change.")
    shutil.copy(CHECKOUT / "experiments/examples/gate.toml", tmp_path)
    unpack_postgres("bookworm", tree := tmp_path / "postgres")

    def job(commands):
        env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        command = ["sh", "-ec", commands]
        return subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False
        )

    result = job(on_base)
    assert result.returncode == 0, result.stderr
    apply_patch(CHECKOUT / "workload/engines/postgres/variants/busy-loop/loop.patch", tree, "")
    theirs = OwnTree(tree).hashes
    result = job(on_change)
    assert result.returncode == 3, result.stderr
    assert "waste_time" in (tmp_path / "comment.md").read_text()
    assert OwnTree(tree).hashes == theirs and not list(tree.rglob("*.o"))
    assert "dataset: building" not in result.stderr

    with (tree / "src/backend/executor/execMain.c").open("a") as file:
        file.write("this is no C\n")
    result = job(on_change.replace("--out change", "--out broken"))
    assert result.returncode == 1 and "execMain.c:" in result.stderr


def test_a_users_kernel_counts_while_the_hooks_fit_and_still_runs_when_they_do_not(tmp_path):
    (ours,) = (x for x in paths.home().glob("trees/linux-6.1-*") if x.name.count("-") == 2)
    shutil.copytree(ours / "linux", tree := tmp_path / "linux", symlinks=True)
    shutil.copytree(ours / "originals", tree, dirs_exist_ok=True)
    (tmp_path / "read.toml").write_text(
        'repetitions = 1\n[fixed]\ncommand = "bufferlab-probe write /data2/file 1048576 2; sync"'
    )

    def run(out):
        arguments = ["run", "read.toml", "--kernel-source", tree, "--out", out]
        result = bufferlab(*arguments, cwd=tmp_path, timeout=HOURS)
        assert result.returncode == 0, result.stderr
        return read_rows(tmp_path / out)[0]

    assert int(run("fits")["getblk_hits"]) > 0
    buffer = tree / "fs/buffer.c"
    buffer.write_text(buffer.read_text().replace("might_sleep();", "might_resched();"))
    row = run("misfit")
    assert row["getblk_hits"] == "" and int(row["data_write_bytes"]) >= 2**21
    assert "hook" in (tmp_path / "misfit/report.html").read_text()
