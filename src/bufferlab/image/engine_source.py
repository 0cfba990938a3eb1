"""The stage that compiles a database: Debian's source with a variant's patches, or the user's."""

import shutil
from fnmatch import fnmatchcase
from pathlib import Path

from bufferlab.base import paths
from bufferlab.base.files import digest_of, exclusive, sha256_of
from bufferlab.base.sizes import GIB
from bufferlab.debian import downloads
from bufferlab.debian.packages import Root
from bufferlab.debian.roots import run_inside, unpacked
from bufferlab.image import ext2
from bufferlab.image.own_tree import OwnTree
from bufferlab.image.source_tree import SourceTree, files_in, patches_in, unpack_source_package
from bufferlab.model.parts import ENGINES
from bufferlab.model.profile import Profile, engine_variants_folder
from bufferlab.stages.cache import Stage, log_file
from bufferlab.stages.inputs import code_inputs, file_inputs

COMPILED, FORMAT = "compiled.tar", "format.txt"
"""The stage's files. The second is empty if its data files are like those of Debian's build."""


def variant_patches(profile: Profile) -> list[Path]:
    """Lists a variant's patches: those for every version, then those in its version's folder."""
    folder = engine_variants_folder(profile.engine) / profile.engine_variant
    return patches_in(folder) + patches_in(folder / profile.version)


def compiled_stage(profile: Profile, source: Root | OwnTree, compilers: Root) -> Stage:
    engine, patches = profile.engine, variant_patches(profile)
    script = paths.RESOURCES / "workload/engines" / engine / "build.sh"
    own = source if isinstance(source, OwnTree) else None
    # All variants take turns in one tree, so that each compiles only the files that it changes.
    # So do the user's trees of one version: a CI runner may check each change out in a new folder.
    key = digest_of([f"your {profile.version}" if own else source.inputs, compilers.inputs])[:12]
    tree = SourceTree(paths.home() / "trees" / f"{engine}-{key}", "source", own)
    label = f"{engine}-{profile.engine_release}"

    def build(out: Path, work: Path) -> None:
        def unpack_source(fresh: Path) -> None:
            assert isinstance(source, Root)
            for pin in source.pins:
                (work / pin.file_name).symlink_to(downloads.fetch(pin.download))
            unpack_source_package(work, fresh)

        objects = tree.folder / f"objects-{sha256_of(script)[:12]}"
        with exclusive(tree.folder / "lock", f"the tree of {engine}"):
            tree.unpack_once(unpack_source, work)
            tree.edit({}, [], patches, work / "staging")
            for folder in (objects, work / "in", work / "installed"):
                folder.mkdir(exist_ok=True)
            shutil.copyfile(script, work / "in" / script.name)
            mounts = {"/source": tree.source, "/objects": objects}
            run_inside(
                unpacked(compilers, f"compilers-{engine}"),
                ["sh", "/in/build.sh"],
                what=f"compiling {engine}",
                mounts=mounts | {"/in": work / "in", "/out": work / "installed"},
                cwd="/objects",
                log=log_file(f"compiled-{label}"),
            )
            (out / FORMAT).write_text(_format_of(tree, patches, profile))
        ext2.reproducible_archive(work / "installed", out / COMPILED)

    inputs = {
        **source.inputs,
        **compilers.inputs,
        **file_inputs(*map(str, [script, *patches])),
        **code_inputs("image/engine_source", "image/source_tree", "debian/roots"),
        "the files of its format": digest_of(ENGINES[engine].format_files),
    }
    return Stage("compiled", inputs, build, 3 * GIB, variant=label)


def _format_of(tree: SourceTree, patches: list[Path], profile: Profile) -> str:
    """Hashes the source files that define how the data are stored, unless they are Debian's."""
    patched = (name for patch in patches for name in files_in(patch))
    patterns, is_foreign = ENGINES[profile.engine].format_files, tree.own or profile.engine_version
    if not is_foreign and not any(fnmatchcase(name, each) for name in patched for each in patterns):
        return ""
    files = sorted(path for pattern in patterns for path in tree.source.glob(pattern))
    return digest_of([sha256_of(path) for path in files])
