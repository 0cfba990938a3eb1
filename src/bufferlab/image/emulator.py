"""The emulator stage: Debian's QEMU with our patches, as static programs that run on any host."""

import shutil
from pathlib import Path

from bufferlab.base import paths
from bufferlab.base.sizes import GIB
from bufferlab.debian import downloads
from bufferlab.debian.packages import Root
from bufferlab.debian.roots import run_inside, unpack
from bufferlab.image import ext2
from bufferlab.image.source_tree import apply_patch, patches_in, unpack_source_package
from bufferlab.stages.cache import Stage, log_file
from bufferlab.stages.inputs import code_inputs, file_inputs

ROOTS = ("qemu-source", "qemu-build")
_OURS = "images/emulator"
_FIRMWARE = ("bios-256k.bin", "linuxboot_dma.bin", "kvmvapic.bin")
# What is linked in or shipped beside it.
_NOTICES = (
    *("qemu-system-data", "seabios", "libc6", "libglib2.0-0t64", "libpcre2-8-0", "zlib1g"),
    "gcc-*-base",
)


def emulator_stage(source: Root, build_root: Root) -> Stage:
    """Gives emulator.tar, and emulator-source.tar, from which anyone can build the same."""

    def build(out: Path, work: Path) -> None:
        recipe, tree, root, kept = (work / name for name in ("recipe", "qemu", "root", "kept"))
        ext2.install_files(paths.RESOURCES / _OURS, recipe)
        for pin in source.pins:
            shutil.copyfile(downloads.fetch(pin.download), recipe / pin.file_name)
        ext2.reproducible_archive(recipe, out / "emulator-source.tar")
        _unpack_and_patch(recipe, tree)
        unpack(build_root, root)
        (kept / "firmware").mkdir(parents=True)
        run_inside(
            root,
            ["sh", "/recipe/build.sh"],
            what="compiling QEMU",
            mounts={"/recipe": recipe, "/qemu": tree, "/out": kept},
            cwd="/qemu",
            log=log_file("emulator"),
        )
        for name in _FIRMWARE:
            shutil.copyfile(next(root.glob(f"usr/share/*/{name}")), kept / "firmware" / name)
        (kept / "doc").mkdir()
        for notice in (
            p for name in _NOTICES for p in root.glob(f"usr/share/doc/{name}/copyright")
        ):
            shutil.copyfile(notice, kept / "doc" / notice.parent.name)
        ext2.reproducible_archive(kept, out / "emulator.tar")

    inputs = {
        **source.inputs,
        **build_root.inputs,
        **file_inputs(_OURS),
        **code_inputs("image/emulator", "image/source_tree", "debian/roots"),
    }
    return Stage("emulator", inputs, build, 3 * GIB)


def _unpack_and_patch(recipe: Path, tree: Path) -> None:
    unpack_source_package(recipe, tree)
    hint = f"the patches in {_OURS}/ are for the version in images/locks/qemu-source.*"
    for patch in patches_in(recipe):
        apply_patch(patch, tree, hint)
