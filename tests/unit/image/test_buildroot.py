"""Our BR2_EXTERNAL tree, and the code that drives Buildroot.

Buildroot itself is never used: a makefile written here stands in for it, in a local mirror.
"""

import hashlib
import io
import json
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from bufferlab.base import tools
from bufferlab.base.errors import LabError
from bufferlab.base.files import sha256_of
from bufferlab.base.paths import RESOURCES
from bufferlab.image import buildroot, kconfig
from bufferlab.stages.cache import Cache

EXTERNAL = RESOURCES / "buildroot-overlay"
TARBALL = f"buildroot-{buildroot.BUILDROOT_INPUT['version']}.tar.xz"
SOURCE, SOURCE_CONTENT = "busybox-0.tar.bz2", b"a stand-in for BusyBox's source"

STAND_IN_MAKEFILE = """
bufferlab_defconfig:
	test `id -u` != 0
	mkdir -p $(O)
	grep -v '^{dropped}=' $(BR2_EXTERNAL)/configs/$@ >$(O)/.config
show-info:
	@cat info.json
source:
	test -s $(BR2_DL_DIR)/busybox/busybox-0.tar.bz2
all:
	mkdir -p $(O)/build/busybox-0 $(O)/images $(O)/target/dev
	grep -v '^{dropped}=' $(BR2_EXTERNAL)/busybox/config >$(O)/build/busybox-0/.config
	cp -r $(BR2_EXTERNAL)/rootfs-overlay/. $(O)/target
	touch $(O)/target/dev/console
	tar -C $(O)/target -cf $(O)/images/rootfs.tar .
"""


@pytest.fixture
def mirror(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """An empty folder in place of every site, and a cache with a space in its name."""
    folder = tmp_path / "the mirror"
    folder.mkdir()
    monkeypatch.setenv("BUFFERLAB_BUILDROOT_MIRROR", str(folder))
    monkeypatch.setenv("BUFFERLAB_HOME", str(tmp_path / "the cache"))
    monkeypatch.delenv("BUFFERLAB_DOWNLOADS", raising=False)
    monkeypatch.setattr(buildroot, "BUILDROOT_HOST_TOOLS", {"make": "make"})
    monkeypatch.setattr("bufferlab.stages.cache.require_space", lambda *_: None)
    return folder


def publish_stand_in(mirror: Path, monkeypatch: pytest.MonkeyPatch, dropped: str = "none") -> None:
    uris = [f"file+{(mirror / site).as_uri()}" for site in ("gone", "busybox")]
    info = {
        "busybox": {"dl_dir": "busybox", "downloads": [{"source": SOURCE, "uris": uris}]},
        "ours": {"dl_dir": "ours", "downloads": [{"source": "ours.tar.gz", "uris": ["local+/"]}]},
        "rootfs-tar": {"type": "rootfs"},
    }
    files = {
        "Makefile": STAND_IN_MAKEFILE.format(dropped=dropped),
        "info.json": json.dumps(info),
        "package/busybox.hash": f"sha256  {hashlib.sha256(SOURCE_CONTENT).hexdigest()}  {SOURCE}\n",
    }
    with tarfile.open(mirror / TARBALL, "w:xz") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"buildroot/{name}")
            entry.size = len(text.encode())
            tar.addfile(entry, io.BytesIO(text.encode()))
    monkeypatch.setitem(buildroot.BUILDROOT_INPUT, "hash", f"sha256:{sha256_of(mirror / TARBALL)}")
    (mirror / "busybox").mkdir()
    (mirror / "busybox" / SOURCE).write_bytes(SOURCE_CONTENT)


def test_every_path_that_the_tree_names_is_in_it() -> None:
    assert (EXTERNAL / "external.desc").read_text().startswith("name: BUFFERLAB\n")
    files = ["Config.in", "external.mk", "configs/bufferlab_defconfig"]
    text = "".join((EXTERNAL / name).read_text() for name in files)
    text += (EXTERNAL / "package/bufferlab-guest/bufferlab-guest.mk").read_text()
    named = re.findall(r"BR2_EXTERNAL_(\w+)_PATH\)?/([\w./-]+)", text)
    assert {tree for tree, _ in named} == {"BUFFERLAB"}
    assert [path for _, path in named if not (EXTERNAL / path).exists()] == []


def test_the_defconfig_chooses_our_package() -> None:
    package = (EXTERNAL / "package/bufferlab-guest/Config.in").read_text()
    chosen = kconfig.options((EXTERNAL / "configs/bufferlab_defconfig").read_text())
    assert chosen[package.split()[1]] == "y"


def test_the_package_builds_and_installs_with_the_hosts_compiler_as_a_stand_in(
    tmp_path: Path,
) -> None:
    shutil.copytree(EXTERNAL / "package/bufferlab-guest/src", tmp_path / "build")
    shutil.copy(EXTERNAL / "package/bufferlab-guest/bufferlab-guest.mk", tmp_path)
    (tmp_path / "Makefile").write_text(
        "INSTALL = install\nTARGET_DIR = target\nTARGET_CONFIGURE_OPTS = CC=gcc CFLAGS=-O0\n"
        "include bufferlab-guest.mk\n"
        "$(CURDIR)/build/.stamp:\n"
        "\t$(BUFFERLAB_GUEST_BUILD_CMDS)\n\t$(BUFFERLAB_GUEST_INSTALL_TARGET_CMDS)\n"
    )
    subprocess.run(["make"], cwd=tmp_path, check=True)
    installed = sorted(path.name for path in (tmp_path / "target/usr/bin").iterdir())
    assert installed == ["bufferlab-agent", "bufferlab-probe"]


def test_the_module_calls_are_appended_to_a_stand_in_busybox(tmp_path: Path) -> None:
    (tmp_path / "external").symlink_to(EXTERNAL)
    (tmp_path / "box/modutils").mkdir(parents=True)
    (tmp_path / "box/modutils/modutils-24.c").write_text(
        "#include <stddef.h>\n"
        "unsigned long create_module(const char *, size_t);\n"
        "int query_module(const char *, int, void *, size_t, size_t *);\n"
        "int main(void) { return create_module(0, 0) + query_module(0, 0, 0, 0, 0); }"
    )
    (tmp_path / "Makefile").write_text(
        "BR2_EXTERNAL_BUFFERLAB_PATH = external\ninclude external/external.mk\n"
        "box/linked:\n\t$(foreach hook,$(BUSYBOX_POST_PATCH_HOOKS),$($(hook)))\n"
        "\tgcc -Wall -Werror -static -o $@ box/modutils/modutils-24.c\n"
    )
    subprocess.run(["make"], cwd=tmp_path, check=True)
    assert (tmp_path / "box/linked").is_file()


def test_post_build_makes_only_the_scripts_executable(tmp_path: Path) -> None:
    target = tmp_path / "target"
    shutil.copytree(EXTERNAL / "rootfs-overlay", target, copy_function=shutil.copyfile)
    subprocess.run(["sh", EXTERNAL / "post-build.sh", target], check=True)
    assert (target / "sbin/bufferlab-init").stat().st_mode & 0o111 == 0o111
    assert (target / "etc/passwd").stat().st_mode & 0o111 == 0


def test_a_stand_in_builds_a_disk_with_only_features_that_2_4_mounts(
    mirror: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    publish_stand_in(mirror, monkeypatch)
    disk = Cache().get(buildroot.buildroot_system_stage()).folder / "system.img"

    def ask(request: str) -> str:
        return tools.run(["debugfs", "-R", request, disk.name], cwd=disk.parent, what="debugfs")

    features = re.findall(r"^Filesystem features:(.*)", ask("stats -h"), re.M)[0].split()
    assert set(features) <= {"(none)", "filetype", "sparse_super", "large_file"}
    assert "character special" in ask("stat /dev/console")
    assert "0755" in ask("stat /sbin/bufferlab-init")


@pytest.mark.parametrize("symbol", ["BR2_STATIC_LIBS", "CONFIG_FEATURE_2_4_MODULES"])
def test_a_symbol_that_a_stand_in_drops_fails_the_build(
    mirror: Path, monkeypatch: pytest.MonkeyPatch, symbol: str
) -> None:
    publish_stand_in(mirror, monkeypatch, dropped=symbol)
    with pytest.raises(LabError, match=rf"{symbol}=y \(now absent\)"):
        Cache().get(buildroot.buildroot_system_stage())


def test_a_second_fetch_of_a_stand_in_runs_nothing(
    mirror: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    publish_stand_in(mirror, monkeypatch)
    buildroot.fetch_buildroot_sources()
    assert (mirror.parent / "the cache/downloads" / SOURCE).read_bytes() == SOURCE_CONTENT
    monkeypatch.setattr(tools, "run", lambda *_, **__: pytest.fail("it ran a program"))
    buildroot.fetch_buildroot_sources()


def test_with_no_mirror_each_site_that_a_stand_in_names_is_tried(
    mirror: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    publish_stand_in(mirror, monkeypatch)
    monkeypatch.setattr(buildroot, "_RELEASES", mirror.as_uri())
    monkeypatch.delenv("BUFFERLAB_BUILDROOT_MIRROR")
    buildroot.fetch_buildroot_sources()
    assert (mirror.parent / "the cache/downloads" / SOURCE).read_bytes() == SOURCE_CONTENT


def test_a_source_that_the_stand_in_mirror_lacks_is_named_and_can_be_supplied(
    mirror: Path, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    publish_stand_in(mirror, monkeypatch)
    (mirror / "busybox" / SOURCE).rename(tmp_path / SOURCE)
    with pytest.raises(LabError, match=f"cannot get {SOURCE}") as failure:
        buildroot.fetch_buildroot_sources()
    assert "BUFFERLAB_DOWNLOADS" in failure.value.hint
    monkeypatch.setenv("BUFFERLAB_DOWNLOADS", str(tmp_path))
    buildroot.fetch_buildroot_sources()
    assert (tmp_path / "the cache/downloads" / SOURCE).is_file()


def test_a_tarball_with_another_hash_is_refused(mirror: Path) -> None:
    (mirror / TARBALL).write_bytes(b"something else")
    with pytest.raises(LabError, match="does not have the expected hash"):
        buildroot.fetch_buildroot_sources()


@pytest.mark.usefixtures("mirror")
def test_missing_host_tools_are_named_before_any_download(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(buildroot, "BUILDROOT_HOST_TOOLS", {"no-such-program": "its-package"})
    with pytest.raises(LabError, match="no-such-program") as failure:
        buildroot.fetch_buildroot_sources()
    assert failure.value.hint == "sudo apt-get install its-package"
