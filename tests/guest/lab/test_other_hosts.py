"""The README's two commands, on a Debian that has nothing but make, git and Python."""

import json
import os
import shutil
import subprocess

import pytest
from helpers import CHECKOUT, read_rows

from bufferlab.debian import archive

pytestmark = pytest.mark.slow

# What tells this host how to reach its package mirrors.
NETWORK_FILES = (
    "/etc/resolv.conf",
    "/etc/hosts",
    "/etc/pip.conf",
    "/etc/ssl/certs/ca-certificates.crt",
)
OUR_VARIABLES = ("PYTHON", "PYTEST", "MAKE", "BUFFERLAB_HOME")


@pytest.fixture(scope="module", params=["bookworm", "trixie"])
def root(request, tmp_path_factory):
    if os.geteuid() or not shutil.which("mmdebstrap"):
        pytest.skip("making a Debian root needs mmdebstrap, and root")
    release, wanted = request.param, "--include=make,git,python3,ca-certificates"
    root = tmp_path_factory.mktemp(release) / "root"
    subprocess.run(
        ["mmdebstrap", "--variant=apt", wanted, release, root, archive.mirror(release)], check=True
    )
    subprocess.run(["git", "clone", "--quiet", CHECKOUT, root / "lab"], check=True)
    for file in filter(os.path.exists, NETWORK_FILES):
        shutil.copyfile(file, root / file[1:])
    return root


def make(root, *words):
    # Not chroot, inside which no user namespace can be made.
    enter = ["bwrap", "--bind", root, "/", "--dev", "/dev", "--bind", "/proc", "/proc"]
    enter += ["--cap-add", "ALL", "--die-with-parent", "--chdir", "/lab"]
    kept = {name: value for name, value in os.environ.items() if not name.startswith(OUR_VARIABLES)}
    variables = kept | {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root"}
    return subprocess.run([*enter, "make", *words], env=variables, check=False).returncode


def test_a_bare_debian_runs_the_default_experiment(root):
    assert make(root, "run-experiment", "OUT=out") == 0
    assert len(read_rows(root / "lab/out")) == 15


def test_a_bare_debian_passes_the_tests_and_builds_the_same_bytes(lab, root):
    assert make(root, "test") == 0
    theirs = json.loads((root / "lab/images/out/default/manifest.json").read_text())["artifacts"]
    assert {part: entry["sha256"] for part, entry in theirs.items()} == lab.image().hashes
