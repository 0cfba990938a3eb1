"""The emulator stage: Debian's QEMU with its own libraries, as one archive that runs anywhere."""

import re
import shutil
from pathlib import Path

from bufferlab.base import tools
from bufferlab.base.sizes import GIB
from bufferlab.build import ext2
from bufferlab.build.packages import Root
from bufferlab.build.roots import unpack
from bufferlab.build.stages import Stage, code_inputs

ROOT = "qemu-trixie"
# Packer always starts a VNC server, which wants a keymap.
_FIRMWARE = ("bios-256k.bin", "linuxboot_dma.bin", "kvmvapic.bin", "keymaps/en-us")
# The loader is called qemu-system, since the process takes its name.
_LAUNCHER = """#!/bin/sh
here=${0%/*}
exec "$here/qemu-system" --library-path "$here/lib" "$here/bin/${0##*/}" -L "$here/firmware" "$@"
"""


def emulator_stage(root: Root, program: str) -> Stage:
    def build(out: Path, work: Path) -> None:
        tree, kept = work / "tree", work / "kept"
        unpack(root, tree)
        (loader,) = tree.glob("usr/lib/*/ld-linux*.so.*")
        libraries = loader.parent.relative_to(tree)
        listing = tools.run(
            [
                loader,
                "--inhibit-cache",
                "--library-path",
                libraries,
                "--list",
                f"usr/bin/{program}",
            ],
            cwd=tree,
            what="listing QEMU's libraries",
        )
        files = {"qemu-system": loader, f"bin/{program}": tree / "usr/bin" / program}
        for name in re.findall(r"^\s(lib\S+) =>", listing, re.M):
            files[f"lib/{name}"] = loader.parent / name
        files |= {f"firmware/{n}": next(tree.glob(f"usr/share/*/{n}")) for n in _FIRMWARE}
        files |= {f"doc/{p.parent.name}": p for p in tree.glob("usr/share/doc/*/copyright")}
        for name, source in files.items():
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, kept / name)
        (kept / program).write_text(_LAUNCHER)
        (kept / program).chmod(0o755)
        ext2.reproducible_archive(kept, out / "emulator.tar")

    inputs = {**root.inputs, "the program": program, **code_inputs("build/emulator", "build/ext2")}
    return Stage("emulator", inputs, build, GIB, variant=program)
