"""Packer and the programs that make disks: pinned, and unpacked when first needed."""

from pathlib import Path

from bufferlab.base.sizes import GIB
from bufferlab.debian import packages
from bufferlab.debian.roots import unpack
from bufferlab.stages.cache import Cache, Stage
from bufferlab.stages.inputs import code_inputs

ROOT = "tools-bookworm"
_PROGRAMS = ("usr/bin/genext2fs", "usr/bin/qemu-img", "sbin/mke2fs", "sbin/debugfs", "sbin/e2fsck")
# They write a raw disk that is packed and then deleted, so syncing it only costs time.
_NEVER_SYNCING = ("sbin/mke2fs", "sbin/debugfs")
# Through a descriptor: the loader reads a colon or a dollar in a folder's name as syntax.
_LAUNCHER = """#!/bin/sh
exec 9<"${{0%/*}}/../tree"
tree=/proc/self/fd/9
export MKE2FS_CONFIG=$tree/etc/mke2fs.conf
exec $tree/{loader} --library-path $tree/{libraries}:$tree/usr/{libraries} \\
    {options} $tree/{program} "$@"
"""


def inputs() -> dict[str, str]:
    return packages.obtain(ROOT).inputs | code_inputs("image/toolbox")


def folder() -> Path:
    """Gives the folder whose bin/ has each program."""
    return Cache().get(Stage("tools", inputs(), _build, GIB)).folder


def program(name: str) -> Path:
    return folder() / "bin" / name


def _build(out: Path, _work: Path) -> None:
    unpack(packages.obtain(ROOT), tree := out / "tree")
    (loader,) = (path.relative_to(tree) for path in tree.glob("lib/*/ld-linux*.so.*"))
    (out / "bin").mkdir()
    for each in _PROGRAMS:
        launcher = out / "bin" / Path(each).name
        options = "--preload libeatmydata.so" if each in _NEVER_SYNCING else ""
        launcher.write_text(
            _LAUNCHER.format(loader=loader, libraries=loader.parent, options=options, program=each)
        )
        launcher.chmod(0o755)
    # It starts itself again for each plug-in, which a loader would spoil. It needs only libc.
    (out / "bin" / "packer").symlink_to("../tree/usr/bin/packer")
