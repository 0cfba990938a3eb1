"""The engine disk: the database with its own libc, its control script and the replayer."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from bufferlab.base import tools
from bufferlab.base.paths import RESOURCES
from bufferlab.base.sizes import GIB, MIB
from bufferlab.debian.packages import Root
from bufferlab.debian.roots import BuildRoot, unpack
from bufferlab.image import ext2, toolbox
from bufferlab.image.engine_source import COMPILED
from bufferlab.image.oracle import Installer, unpack_installer
from bufferlab.image.system import remove_documentation
from bufferlab.model.parts import ENGINES
from bufferlab.stages.cache import Built, Stage
from bufferlab.stages.inputs import code_inputs, file_inputs

_WORKLOAD = RESOURCES / "workload"
_FOR_THE_HOST = ("engine.toml", "build.sh", "variants")
_MOUNT_POINTS = ("dev", "proc", "sys", "tmp", "data1", "data2", "scratch", "mnt")


def unpack_engine(
    engine: str,
    roots: Sequence[Root],
    build_root: BuildRoot,
    tree: Path,
    compiled: Built | None = None,
) -> None:
    """Unpacks the engine disk's files, as a tree that the host can also run to load a dataset."""
    for root in roots:
        unpack(root, tree)
    if compiled:
        for folder in [path for each in ENGINES[engine].replaced for path in tree.glob(each)]:
            shutil.rmtree(folder)
        tools.run(["tar", "-xf", compiled.folder / COMPILED], cwd=tree, what="adding the engine")
    ours = tree / "opt/bufferlab"
    ext2.install_files(_WORKLOAD / "engine-root", tree)
    shutil.copyfile(_WORKLOAD / "engines" / engine / "verbs.sh", ours / "verbs.sh")
    build_root.run(
        ["make", "-C", "/workload/replayer", f"ENGINE={engine}", "ROOT=/engine"],
        what="compiling the replayer",
        mounts={"/workload": _WORKLOAD, "/engine": tree},
    )
    remove_documentation(tree)
    shutil.rmtree(tree / "usr/include", ignore_errors=True)
    for name in _MOUNT_POINTS:
        (tree / name).mkdir(exist_ok=True)


def engine_stage(
    engine: str,
    roots: Sequence[Root],
    build_root: BuildRoot,
    installer: Installer | None = None,
    compiled: Built | None = None,
) -> Stage:
    """Gives the stage. Extensions follow the engine's root. `compiled` replaces Debian's build."""
    # Oracle's first database takes over 1 GB of the disk.
    spare, space = (2 * GIB, 5 * GIB) if installer else (32 * MIB, 2 * GIB)

    def build(out: Path, work: Path) -> None:
        if installer:
            unpack_installer(installer, work / "tree", work)
        unpack_engine(engine, roots, build_root, work / "tree", compiled)
        ext2.reproducible_disk(work / "tree", out / "engine.img", label="engine", spare=spare)

    inputs = {
        **{name: digest for root in roots for name, digest in root.inputs.items()},
        **build_root.inputs,
        **toolbox.inputs(),
        **file_inputs("workload/engine-root", "workload/replayer", "workload/repeatable"),
        **file_inputs(*map(str, _guests_half(engine))),
        **code_inputs("image/engine", "image/system", "image/ext2"),
    }
    if installer:
        inputs |= {"the installer": installer.sha256, **code_inputs("image/oracle")}
    if compiled:
        inputs |= {COMPILED: compiled.hashes[COMPILED]}
    label = "-".join([*(root.recipe.name for root in roots), *(["compiled"] if compiled else [])])
    return Stage("engine", inputs, build, space, variant=label)


def _guests_half(engine: str) -> list[Path]:
    found = (_WORKLOAD / "engines" / engine).iterdir()
    return sorted(path for path in found if path.name not in _FOR_THE_HOST)
