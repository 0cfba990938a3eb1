"""The README's first command, on a Debian that has nothing but make, git and Python."""

import json
import os
import shutil
import subprocess

import pytest
from helpers import CHECKOUT, read_rows

from bufferlab.build import archive
from bufferlab.build.reproducible import PROMISED

# What tells this host how to reach its package mirrors.
NETWORK_FILES = (
    "/etc/resolv.conf",
    "/etc/hosts",
    "/etc/pip.conf",
    "/etc/ssl/certs/ca-certificates.crt",
)


@pytest.mark.slow
@pytest.mark.parametrize("release", ["bookworm", "trixie"])
def test_a_bare_debian_builds_the_same_bytes_and_runs_the_default_experiment(
    lab, tmp_path, release
):
    if os.geteuid() or not shutil.which("mmdebstrap"):
        pytest.skip("making a Debian root needs mmdebstrap, and root")
    root, wanted = tmp_path / "root", "--include=make,git,python3,ca-certificates"
    subprocess.run(
        ["mmdebstrap", "--variant=apt", wanted, release, root, archive.mirror(release)], check=True
    )
    subprocess.run(["git", "clone", "--quiet", CHECKOUT, root / "lab"], check=True)
    for file in filter(os.path.exists, NETWORK_FILES):
        shutil.copyfile(file, root / file[1:])
    # Not chroot, inside which no user namespace can be made.
    enter = ["bwrap", "--bind", root, "/", "--dev", "/dev", "--bind", "/proc", "/proc"]
    enter += ["--cap-add", "ALL", "--die-with-parent", "--chdir", "/lab"]
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "BUFFERLAB_HOME"))}
    variables = kept | {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root"}
    subprocess.run([*enter, "make", "run-experiment", "OUT=out"], env=variables, check=True)
    assert len(read_rows(root / "lab/out")) == 15
    theirs = json.loads((root / "lab/images/out/default/manifest.json").read_text())["artifacts"]
    assert {part: theirs[part]["sha256"] for part in PROMISED}.items() <= lab.image().hashes.items()
