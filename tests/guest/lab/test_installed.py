"""The package outside any checkout."""

import shutil
import site
import subprocess
import sys

from helpers import CHECKOUT, QUICK_EXPERIMENT, bufferlab, read_rows

from bufferlab.base import paths


def test_a_wheel_finds_the_same_image_and_runs_an_exported_one_with_no_qemu_of_the_hosts(
    quick, tmp_path
):
    target, exported, tools = tmp_path / "site", tmp_path / "exported image", tmp_path / "bin"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", target, CHECKOUT], check=True)
    assert not (target / "bufferlab/data/images/out").exists()
    assert bufferlab("export", "--dataset", "tiny", exported).returncode == 0
    tools.mkdir()
    (tools / "setpriv").symlink_to(shutil.which("setpriv"))

    def installed(*arguments, **variables):
        # -S leaves out the checkout's own editable install.
        libraries = ":".join([str(target), *site.getsitepackages()])
        command = [sys.executable, "-S", target / "bin/bufferlab", *arguments]
        variables = {"PYTHONPATH": libraries, "PATH": str(tools), "HOME": str(tmp_path)} | variables
        return subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True)

    assert installed("--version").stdout.startswith("bufferlab, version ")
    assert "15 boots" in installed("run", "cache-size", "--dry-run").stdout
    built = installed("build", BUFFERLAB_HOME=str(paths.home()))
    assert built.stdout.count("cached") == 6, built.stderr

    quick.write_text(QUICK_EXPERIMENT.replace("repetitions = 2", "repetitions = 1"))
    result = installed("run", quick, "--image", exported)
    assert result.returncode == 0, result.stderr
    (folder,) = tmp_path.glob("results/quick-*")
    assert len(read_rows(folder)) == 2 and "<svg" in (folder / "report.html").read_text()
    assert not (tmp_path / ".cache/bufferlab/stages").exists()

    assert installed("run", quick, "--image", exported, "--engine", "postgres").returncode == 2
    quick.write_text(
        quick.read_text().replace('dataset = "tiny"', "") + 'dataset = ["small", "tiny"]'
    )
    no_mirror = dict.fromkeys(("BUFFERLAB_MIRROR", "BUFFERLAB_SECURITY_MIRROR"), "absent")
    partly = installed("run", quick, "--image", exported, "--out", "partly", **no_mirror)
    assert partly.returncode == 1 and "BUFFERLAB_DOWNLOADS" in partly.stderr
    assert {row["dataset"] for row in read_rows(tmp_path / "partly")} == {"tiny"}

    (exported / "bzImage").write_bytes(b"damaged")
    assert "bzImage is missing or damaged" in installed("exec", "--image", exported, "true").stderr
