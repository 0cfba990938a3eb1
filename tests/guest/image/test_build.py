"""Rebuilds, in a copy of the lab and its cache, under a folder with an awkward name."""

import hashlib
import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager

import pytest
from helpers import (
    bufferlab,
    descendant_named,
    descendants,
    is_running,
    start_bufferlab,
    wait_for,
    with_small_disk,
)

from bufferlab.base.paths import RESOURCES
from bufferlab.image import toolbox
from bufferlab.image.packer import assembly_under_packer, template_for

# ruff: noqa: E501, E101
BANNER_PATCH = """--- a/fs/bufferlab_counters.c
+++ b/fs/bufferlab_counters.c
@@ -1,3 +1,3 @@
 	/* %Lu, not %llu: every 2.4 vsprintf knows it. */
-	return sprintf(line, "%u:%u getblk_hits=%Lu getblk_misses=%Lu page_hits=%Lu page_misses=%Lu\\n",
+	return sprintf(line, "%u:%u getblk_hits=%Lu getblk_misses=%Lu page_hits=%Lu page_misses=%Lu mine=7\\n",
 		       totals->major, totals->minor,
@@ -9,3 +9,3 @@
 static int __init bufferlab_init(void)
-{
+{ printk("patched by the user\\n");
 \treturn port_create_proc_file("bufferlab", show_counters) ? 0 : -ENOMEM;
"""


def rebuilt(copy):
    result = bufferlab("build", env=copy.env)
    assert result.returncode == 0, result.stderr
    stages = dict(re.findall(r"^(\w+): (cached|built) \(", result.stdout, re.M))
    assert list(stages) == ["packages", "emulator", "kernel", "system", "engine", "image"]
    return {name for name, outcome in stages.items() if outcome == "built"}


def artifacts(copy):
    return json.loads((copy.home / "default/manifest.json").read_text())["artifacts"]


@contextmanager
def edited(copy, name, old, new):
    path = copy.files / name
    before = path.read_text() if path.exists() else None
    assert old in (before or "")
    path.write_text((before or "").replace(old, new, 1))
    try:
        yield
    finally:
        path.unlink() if before is None else path.write_text(before)


@pytest.fixture(autouse=True)
def baseline(copy):
    rebuilt(copy)


def test_the_manifest_is_true_and_another_folder_gives_the_same_bytes(copy, lab):
    for entry in artifacts(copy).values():
        content = (copy.home / "default" / entry["path"]).read_bytes()
        assert hashlib.sha256(content).hexdigest() == entry["sha256"]
    assert {name: x["sha256"] for name, x in artifacts(copy).items()} == lab.image().hashes
    inputs = {entry["name"]: entry for entry in lab.image().manifest["inputs"]}
    assert {"gcc-12-i686-linux-gnu", "linux-source-6.1", "kernel/6.1/config"} <= inputs.keys()
    assert all(entry["licence"] and entry["hash"] for entry in inputs.values())


def test_touching_every_file_rebuilds_nothing(copy):
    for path in copy.files.parent.rglob("*"):
        path.touch()
    assert rebuilt(copy) == set()


@pytest.mark.parametrize(
    ("name", "old", "new", "stages"),
    [
        ("buildroot-overlay/rootfs-overlay/etc/motd", "", "hello", {"system", "image"}),
        ("workload/replayer/replay.c", "a second", "per second", {"engine", "image"}),
        ("packer.json", '"2m"', '"3m"', {"image"}),
        ("experiments/cache-size.toml", "", "# An edit.\n", set()),
    ],
)
def test_an_edit_rebuilds_exactly_what_depends_on_it(copy, name, old, new, stages):
    with edited(copy, name, old, new):
        assert rebuilt(copy) == stages


def test_a_users_patch_is_applied_incrementally_even_after_kill_9(copy):
    untouched = next(copy.home.glob("trees/*/linux/mm/memory.o"))
    before = untouched.stat().st_mtime_ns
    with edited(copy, "kernel/banner.patch", "", BANNER_PATCH):
        for busy in ("make", "qemu-system"):
            process = start_bufferlab("build", env=copy.env)
            wait_for(lambda process=process, busy=busy: descendant_named(process.pid, busy))
            family = descendants(process.pid)
            process.send_signal(signal.SIGKILL)
            process.communicate()
            wait_for(lambda family=family: not any(map(is_running, family)), 20)
        assert rebuilt(copy) == {"image"}
        output = json.loads(bufferlab("exec", "--json", "dmesg", env=copy.env).stdout)
        assert "patched by the user" in output["stdout"] and output["counters"]["mine"] == 0
    assert untouched.stat().st_mtime_ns == before
    assert not list((copy.home / "tmp").iterdir())


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("kernel/6.1/config", "\n", "\nCONFIG_NO_SUCH=y\n", "CONFIG_NO_SUCH=y"),
        ("buildroot-overlay/rootfs-overlay/sbin/bufferlab-init", "set -e", "exit", "panicked"),
        ("kernel/6.1/kernel.toml", "no_timer_check", "bufferlab=8:49", "self-test failed"),
    ],
)
def test_a_bad_image_fails_the_build_and_the_last_good_one_stays(copy, name, old, new, words):
    before = artifacts(copy)
    with edited(copy, name, old, new):
        result = bufferlab("build", env=copy.env)
    assert result.returncode == 1 and words in result.stderr
    assert artifacts(copy) == before


def test_a_build_goes_on_after_ctrl_c_and_after_a_killed_qemu(copy):
    with edited(copy, "packer.json", '"2m"', '"4m"'):
        for status in (130, 1):
            process = start_bufferlab("build", env=copy.env)
            wait_for(
                lambda: any(log.stat().st_size for log in copy.home.glob("tmp/*/work/console.log"))
            )
            family = descendants(process.pid)
            if status == 130:
                process.send_signal(signal.SIGINT)
            else:
                os.kill(descendant_named(process.pid, "qemu-system"), signal.SIGKILL)
            errors = process.communicate(timeout=600)[1]
            assert process.returncode == status and "Traceback" not in errors
            wait_for(lambda family=family: not any(map(is_running, family)), 20)
        assert rebuilt(copy) == {"image"}


def test_a_build_goes_on_after_a_full_disk(copy):
    with edited(copy, "buildroot-overlay/rootfs-overlay/etc/motd", "", "a full disk"):
        result = bufferlab("build", env=copy.env, prefix=with_small_disk(copy.home / "tmp", 1))
        assert result.returncode == 1 and "free some space" in result.stderr
        assert rebuilt(copy) == {"system", "image"}


def test_a_damaged_image_is_found_and_built_again(copy):
    wanted = artifacts(copy)["system"]
    with (copy.home / "default" / wanted["path"]).open("r+b") as disk:
        disk.seek(100_000)
        disk.write(b"damage")
    result = bufferlab("build", env=copy.env)
    assert result.returncode == 0 and "system.img is damaged" in result.stdout
    content = (copy.home / "default" / wanted["path"]).read_bytes()
    assert hashlib.sha256(content).hexdigest() == wanted["sha256"]


def test_a_bundle_replaces_the_network(copy, tmp_path):
    assert bufferlab("bundle", tmp_path / "bundle", env=copy.env).returncode == 0
    subprocess.run(
        ["rm", "-r", copy.home / "downloads", *copy.home.glob("stages/system-*")], check=True
    )
    offline = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"]
    supplied = copy.env | {"BUFFERLAB_DOWNLOADS": str(tmp_path / "bundle")}
    result = bufferlab("build", env=supplied, prefix=offline)
    assert result.returncode == 0, result.stderr
    assert "packages: built" in result.stdout and "system: built" in result.stdout


def test_debians_packer_accepts_the_template_alone_and_with_the_machine(lab, tmp_path):
    filled = tmp_path / "packer.json"
    assembly = assembly_under_packer(tmp_path, lab.profile, tmp_path / "emulator")
    filled.write_text(json.dumps(template_for(assembly)))
    for template in (RESOURCES / "packer.json", filled):
        command = ["env", "CHECKPOINT_DISABLE=1", toolbox.program("packer"), "validate", template]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout
