"""The system disk from Debian's packages: BusyBox, our two programs and the rootfs overlay."""

import shutil
from pathlib import Path

from bufferlab.base.paths import RESOURCES
from bufferlab.base.sizes import MIB
from bufferlab.debian.packages import Root
from bufferlab.debian.roots import BuildRoot, unpack
from bufferlab.image import ext2, toolbox
from bufferlab.stages.cache import Stage
from bufferlab.stages.inputs import code_inputs, file_inputs

OVERLAY = "buildroot-overlay/rootfs-overlay"
DEVICE_TABLE = "buildroot-overlay/device_table.txt"
PROGRAMS = "buildroot-overlay/package/bufferlab-guest/src"


def remove_documentation(tree: Path) -> None:
    """Removes manuals and the like.

    Each package's copyright file stays, since an image may be passed on.
    """
    for name in ("man", "info", "locale", "lintian", "bash-completion"):
        shutil.rmtree(tree / "usr/share" / name, ignore_errors=True)
    for path in list((tree / "usr/share/doc").glob("*/*")):
        if path.name != "copyright" and path.is_file() and not path.parent.is_symlink():
            path.unlink()


def make_system_disk(tree: Path, out: Path) -> None:
    disk, devices = out / "system.img", RESOURCES / DEVICE_TABLE
    ext2.reproducible_disk(tree, disk, label="system", spare=8 * MIB, device_table=devices)


def debian_system_stage(root: Root, build_root: BuildRoot) -> Stage:
    def build(out: Path, work: Path) -> None:
        tree = work / "tree"
        unpack(root, tree)
        remove_documentation(tree)
        # The rest are linked in the guest, by Packer: this host may not run its programs.
        for applet in ("sh", "mount", "swapon") if (tree / "bin/busybox").exists() else ():
            (tree / "bin" / applet).symlink_to("busybox")
        (tree / "usr/bin").mkdir(parents=True, exist_ok=True)
        build_root.run(
            ["make", "-C", "/sources", "OUT=/out"],
            what="compiling the guest's programs",
            mounts={"/sources": RESOURCES / PROGRAMS, "/out": tree / "usr/bin"},
        )
        ext2.install_files(RESOURCES / OVERLAY, tree)
        make_system_disk(tree, out)

    inputs = {
        **root.inputs,
        **build_root.inputs,
        **toolbox.inputs(),
        **file_inputs(OVERLAY, DEVICE_TABLE, PROGRAMS),
        **code_inputs("image/system", "image/ext2"),
    }
    return Stage("system", inputs, build, 256 * MIB, variant=f"debian-{root.recipe.release}")
