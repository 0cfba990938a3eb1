"""The kernel stage: Debian's source, our hooks, the user's patches, and the release's compiler."""

import shutil
from pathlib import Path

from bufferlab.base import paths
from bufferlab.base.files import digest_of, exclusive
from bufferlab.base.sizes import GIB
from bufferlab.debian.packages import Root
from bufferlab.debian.roots import BuildRoot, unpack
from bufferlab.image import kconfig
from bufferlab.image.anchors import Hook
from bufferlab.image.kernel_tree import KernelTree
from bufferlab.model.parts import KERNELS, Kernel
from bufferlab.model.profile import STANDARD, VARIANTS_FOLDER
from bufferlab.stages.cache import Stage, log_file
from bufferlab.stages.inputs import code_inputs, file_inputs

_KERNELS = paths.RESOURCES / "kernel"


def user_patches(version: str, variant: str = STANDARD) -> list[Path]:
    """Lists the user's patches.

    Those in kernel/ go to every kernel, those in kernel/<version>/ to that one; by name.

    A variant's own come after them all.
    """

    def patches_in(*folders: Path) -> list[Path]:
        found = (path for folder in folders for path in folder.glob("*"))
        patches = (path for path in found if path.suffix in (".patch", ".diff"))
        return sorted(patches, key=lambda path: path.name)

    return patches_in(_KERNELS, _KERNELS / version) + patches_in(VARIANTS_FOLDER / variant)


def tree_folder(version: str, source: Root, build_root: BuildRoot) -> Path:
    key = digest_of(source.inputs | build_root.root.inputs)[:12]
    return paths.home() / "trees" / f"linux-{version}-{key}"


def kernel_stage(
    version: str,
    source: Root,
    build_root: BuildRoot,
    variant: str = STANDARD,
    *,
    counting: bool = True,
) -> Stage:
    """Gives the stage that builds a kernel.

    Without `counting`, it is the kernel that the benchmark sets the counters' cost against.

    That one keeps our page flag's name, which costs nothing unused and would recompile everything.
    """
    recipe = KERNELS[version]
    patches = user_patches(version, variant)
    changes = VARIANTS_FOLDER / variant / "config"
    own_name = [] if variant == STANDARD else [variant]
    label = "-".join([version, *own_name, *([] if counting else ["uncounted"])])
    folder = tree_folder(version, source, build_root)
    # Patches can take turns in one tree. Another config would recompile all of it at each turn.
    if changes.exists():
        folder = folder.with_name(f"{folder.name}-{variant}")
    tree = KernelTree(folder)

    def build(out: Path, work: Path) -> None:
        def source_archive() -> Path:
            unpack(source, work / "package")
            return work / "package" / recipe.source_archive

        def step(name: str, what: str) -> None:
            command = ["sh", "/in/build.sh", name, *own_name]
            mounts = {"/linux": tree.source, "/in": config.parent, "/out": out}
            build_root.run(command, what=what, mounts=mounts, log=log, cwd="/linux")

        config = shutil.copytree(_KERNELS / version, work / "in") / "config"
        shutil.copytree(_KERNELS / "common", config.parent / "common")
        origin = f"kernel/{version}/config"
        # Written afresh, since Kconfig passes over a line with a stray space.
        own = changes.read_text() if changes.exists() else ""
        config.write_text(kconfig.overridden(config.read_text(), own))
        if own:
            origin += f" or kernel/variants/{variant}/config"
        with exclusive(folder / "lock", "the kernel's tree"):
            tree.unpack_once(source_archive, work)
            tree.drop_half_written_files()
            tree.edit(*_our_edits(recipe, counting), patches, work / "staging")
            log = log_file(f"kernel-{label}")
            step("configure", "configuring the kernel")
            kconfig.require_kept(config.read_text(), (tree.source / ".config").read_text(), origin)
            step("compile", "compiling the kernel")
            shutil.copyfile(tree.source / ".config", out / "kernel.config")

    inputs = {
        **source.inputs,
        **build_root.inputs,
        **file_inputs("kernel/common", f"kernel/{version}", *map(str, [*patches, changes])),
        **code_inputs("image/kernel", "image/kernel_tree", "image/anchors", "image/kconfig"),
    }
    space = GIB // 2 if tree.source.exists() else 3 * GIB
    return Stage("kernel", inputs, build, space, variant=label)


def _our_edits(recipe: Kernel, counting: bool) -> tuple[dict[str, Path], list[Hook]]:
    files = {name: _KERNELS / ours for name, ours in recipe.files.items()}
    hooks = (Hook(**hook) for hook in recipe.hooks)
    return files, [hook for hook in hooks if counting or not hook.for_counting]
