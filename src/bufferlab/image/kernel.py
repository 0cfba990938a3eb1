"""The kernel stage: Debian's source or the user's, our hooks, and the user's patches."""

import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from bufferlab.base import paths, progress, tools
from bufferlab.base.errors import BadInput, LabError
from bufferlab.base.files import digest_of, exclusive, read_json, write_json
from bufferlab.base.sizes import GIB
from bufferlab.debian.packages import Root
from bufferlab.debian.roots import BuildRoot, unpack
from bufferlab.image import kconfig
from bufferlab.image.anchors import Hook, HookMismatch
from bufferlab.image.own_tree import OwnTree
from bufferlab.image.source_tree import SourceTree, patches_in
from bufferlab.model.parts import KERNELS, Kernel
from bufferlab.model.profile import STANDARD, VARIANTS_FOLDER
from bufferlab.stages.cache import Stage, log_file
from bufferlab.stages.inputs import code_inputs, file_inputs

NO_COUNTERS = "no-counters.txt"
"""Among the stage's files if the hooks did not fit. It says why."""
_KERNELS = paths.RESOURCES / "kernel"
_OLDEST_OWN = (6, 1)

Step = Callable[[str, str], None]
"""Runs a step of build.sh, given its name and what to call it."""


def user_patches(version: str, variant: str = STANDARD) -> list[Path]:
    """Lists the user's patches.

    Those in kernel/ go to every kernel, and those in kernel/<version>/ to that one, by name.
    A variant's own come after them all, and may be in a version's folder too.
    """
    own = VARIANTS_FOLDER / variant
    return patches_in(_KERNELS, _KERNELS / version) + patches_in(own, own / version)


def tree_folder(version: str, source: Root, build_root: BuildRoot) -> Path:
    key = digest_of(source.inputs | build_root.root.inputs)[:12]
    return paths.home() / "trees" / f"linux-{version}-{key}"


def own_kernel(folder: str) -> OwnTree:
    own = OwnTree.at(folder, "init/main.c", "Linux")
    makefile = (own.folder / "Makefile").read_text("latin-1")
    version = tuple(map(int, re.findall(r"^(?:VERSION|PATCHLEVEL) = ([0-9]+)", makefile, re.M)))
    if version < _OLDEST_OWN:
        cause = f"{folder} is Linux {'.'.join(map(str, version))}"
        raise BadInput(cause, hint="--kernel-source takes 6.1 or later")
    return own


def kernel_stage(
    version: str,
    source: Root | OwnTree,
    build_root: BuildRoot,
    variant: str = STANDARD,
    *,
    counting: bool = True,
) -> Stage:
    """Gives the stage that builds a kernel. With the user's tree, `version` gives only the config.

    Without `counting`, it is the kernel that the benchmark sets the counters' cost against.
    That one keeps our page flag's name, which costs nothing unused and would recompile everything.
    """
    recipe = KERNELS[version]
    patches = user_patches(version, variant)
    changes = VARIANTS_FOLDER / variant / "config"
    own_name = [] if variant == STANDARD else [variant]
    words = [version, *own_name, *([] if counting else ["uncounted"])]
    if isinstance(source, OwnTree):
        own, label = source, "-".join([*words, "yours"])
        key = digest_of([str(source.folder), build_root.root.inputs])[:12]
        folder = paths.home() / "trees" / f"linux-{version}-yours-{key}"
    else:
        own, label, folder = None, "-".join(words), tree_folder(version, source, build_root)
    # Patches can take turns in one tree. Another config would recompile all of it at each turn.
    if changes.exists():
        folder = folder.with_name(f"{folder.name}-{variant}")
    tree = SourceTree(folder, own=own)

    def build(out: Path, work: Path) -> None:
        def unpack_source(fresh: Path) -> None:
            assert isinstance(source, Root)
            unpack(source, work / "package")
            archive = work / "package" / recipe.source_archive
            command = ["tar", "-xaf", str(archive), "--strip-components=1", "--no-same-owner"]
            tools.run(command, cwd=fresh, what="unpacking the kernel's source")

        def step(name: str, what: str) -> None:
            command = ["sh", "/in/build.sh", name, *own_name]
            mounts = {"/linux": tree.source, "/in": config.parent, "/out": out}
            build_root.run(command, what=what, mounts=mounts, log=log, cwd="/linux")

        config = shutil.copytree(_KERNELS / version, work / "in") / "config"
        shutil.copytree(_KERNELS / "common", config.parent / "common")
        # Written afresh, since Kconfig passes over a line with a stray space.
        changed = changes.read_text() if changes.exists() else ""
        config.write_text(kconfig.overridden(config.read_text(), changed))
        origin = f"kernel/{version}/config"
        origin += f" or kernel/variants/{variant}/config" if changed else ""
        with exclusive(folder / "lock", "the kernel's tree"):
            tree.unpack_once(unpack_source, work)
            drop_half_written_files(tree.source)
            log = log_file(f"kernel-{label}")
            if not own:
                tree.edit(*_our_edits(recipe, counting), patches, work / "staging")
            elif reason := _edit_as_far_as_fits(tree, own, patches, work, step):
                (out / NO_COUNTERS).write_text(reason)
            step("configure", "configuring the kernel")
            final = (tree.source / ".config").read_text()
            if not own:
                kconfig.require_kept(config.read_text(), final, origin)
            elif lost := kconfig.lost_options(config.read_text(), final):
                progress.warn(f"your kernel does not take these of {origin}: {', '.join(lost)}")
            step("compile", "compiling the kernel")
            shutil.copyfile(tree.source / ".config", out / "kernel.config")

    inputs = {
        **source.inputs,
        **build_root.inputs,
        **file_inputs("kernel/common", f"kernel/{version}", *map(str, [*patches, changes])),
        **code_inputs("image/kernel", "image/source_tree", "image/anchors", "image/kconfig"),
    }
    space = GIB // 2 if tree.source.exists() else 3 * GIB
    return Stage("kernel", inputs, build, space, variant=label)


def _our_edits(recipe: Kernel, counting: bool = True) -> tuple[dict[str, Path], list[Hook]]:
    files = {name: _KERNELS / ours for name, ours in recipe.files.items()}
    hooks = (Hook(**hook) for hook in recipe.hooks)
    return files, [hook for hook in hooks if counting or not hook.for_counting]


def _edit_as_far_as_fits(
    tree: SourceTree, own: OwnTree, patches: Sequence[Path], work: Path, step: Step
) -> str:
    """Adds the hooks of the newest kernel whose hooks fit. If none do, it gives the reason.

    A misfit is remembered: trying the hooks changes a header, which recompiles everything.
    """
    known = read_json(tree.folder / "misfits.json") or {}
    recipes = [recipe for recipe in KERNELS.values() if recipe.tested]
    reasons = []
    for recipe in reversed(recipes):
        files, hooks = _our_edits(recipe)
        theirs = [own.hashes.get(name) for name in ("Makefile", *(hook.file for hook in hooks))]
        key = digest_of([theirs, recipe.hooks, file_inputs("kernel/common")])
        try:
            if key not in known:
                tree.edit(files, hooks, patches, work / recipe.version)
                step("configure", "configuring the kernel")
                step("try-counters", "compiling the counters")
                return ""
        except HookMismatch as error:
            known[key] = error.cause
        except LabError as error:
            said = re.search(r"^.*: error: .*", error.log_tail, re.M)
            if not (said and "bufferlab" in error.log_tail):  # Then the fault is the tree's own.
                raise
            known[key] = f"the hooks do not compile: {said[0].strip()}"
        write_json(tree.folder / "misfits.json", known)
        reasons.append(str(known[key]))
    tree.edit({}, [], patches, work / "plain")
    return reasons[0]


def drop_half_written_files(source: Path) -> None:
    """Removes what an interrupted build left unfinished.

    Kbuild notes a file's command only after it ends well: in .cmd, or on 2.4 in .flags.
    """
    for note in source.rglob(".*.*"):
        target = note.with_name(note.stem[1:] or "none")
        is_noted = note.suffix in (".cmd", ".flags") and target.is_file()
        if is_noted and note.stat().st_mtime_ns < target.stat().st_mtime_ns:
            target.unlink()
