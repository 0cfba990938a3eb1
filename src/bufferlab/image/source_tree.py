"""A source tree that is kept between builds, so that make recompiles only what changed."""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bufferlab.base import tools
from bufferlab.base.errors import LabError
from bufferlab.base.files import read_json, write_atomically, write_json
from bufferlab.image.anchors import Hook, HookMismatch, attach
from bufferlab.image.own_tree import OwnTree


@dataclass(frozen=True)
class SourceTree:
    folder: Path
    """Holds the tree, and what is needed to undo its edits."""
    name: str = "linux"
    """Of the tree, within that."""
    own: OwnTree | None = None
    """The user's tree, if this is a copy of one."""

    @property
    def source(self) -> Path:
        return self.folder / self.name

    def unpack_once(self, unpack: Callable[[Path], None], scratch: Path) -> None:
        if not self.source.exists():
            (fresh := scratch / self.name).mkdir()
            if not self.own:
                unpack(fresh)
            self.folder.mkdir(parents=True, exist_ok=True)
            fresh.rename(self.source)

    def edit(
        self,
        files: Mapping[str, Path],
        hooks: Sequence[Hook],
        patches: Sequence[Path],
        staging: Path,
    ) -> None:
        """Makes the tree the original plus these edits, writing only the files that differ."""
        names = {*files, *(hook.file for hook in hooks)}
        names.update(name for patch in patches for name in files_in(patch))
        names.update(self._remember_originals(names))
        originals = self.own.folder if self.own else self.folder / "originals"
        for name in names:
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            if (origin := files.get(name, originals / name)).exists():
                shutil.copyfile(origin, staging / name)
        for hook in hooks:
            if not (path := staging / hook.file).exists():
                raise HookMismatch(f"the hook '{hook.name}' needs {hook.file}, which is not there")
            path.write_text(attach(hook, path.read_text("latin-1")), "latin-1")
        for patch in patches:
            apply_patch(
                patch,
                staging,
                hint="make it with `diff -u a/FILE b/FILE` against the tree that "
                f"{self.source} holds without it, or remove it",
            )
        if self.own:
            self.own.copy_to(self.source, self.folder / "copied.json", but=names)
        for name in names:
            self._put(staging / name, self.source / name)

    def _remember_originals(self, names: set[str]) -> set[str]:
        """Returns every file ever edited, so that a patch taken away is undone."""
        listing = self.folder / "edited.json"
        edited = set((read_json(listing) or {}).get("files", []))
        for name in () if self.own else names - edited:
            if (file := self.source / name).is_file():
                write_atomically(self.folder / "originals" / name, file.read_bytes())
        write_json(listing, {"files": sorted(edited | names)})
        return edited

    @staticmethod
    def _put(wanted: Path, target: Path) -> None:
        if not wanted.exists():
            target.unlink(missing_ok=True)
        elif not target.exists() or target.read_bytes() != wanted.read_bytes():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(wanted.read_bytes())


def patches_in(*folders: Path) -> list[Path]:
    """Lists the patches of those folders, by name."""
    found = (path for folder in folders for path in folder.glob("*"))
    patches = (path for path in found if path.suffix in (".patch", ".diff"))
    return sorted(patches, key=lambda path: path.name)


def apply_patch(patch: Path, tree: Path, hint: str) -> None:
    command: list[str | Path] = ["patch", "-p1", "--batch", "--forward", "--fuzz=0", "-i", patch]
    tools.run(command, cwd=tree, what=f"applying {patch.name}", hint=hint)


def files_in(patch: Path) -> set[str]:
    text = patch.read_text("latin-1")
    headers = re.findall(r"^--- (\S+).*\n\+\+\+ (\S+)", text, re.M)
    written = [PurePosixPath(name) for pair in headers for name in pair if name != "/dev/null"]
    if not written or any(".." in path.parts or len(path.parts) < 2 for path in written):
        raise LabError(
            f"{patch.name} is not a unified diff with paths like a/mm/filemap.c",
            hint="make it with `git diff`, or `diff -u a/FILE b/FILE`",
        )
    return {"/".join(path.parts[1:]) for path in written}


def unpack_source_package(files: Path, tree: Path) -> None:
    """Unpacks the Debian source package whose files are in a folder, with Debian's patches."""
    tree.mkdir(exist_ok=True)
    for pattern, options in (("*.orig.tar.*z*", ["--strip-components=1"]), ("*.debian.tar.*", [])):
        (archive,) = (path for path in files.glob(pattern) if path.suffix != ".asc")
        command = ["tar", "-xaf", str(archive), "--no-same-owner", "--force-local", *options]
        tools.run(command, cwd=tree, what=f"unpacking {archive.name}")
    patches = tree / "debian" / "patches"
    for line in (patches / "series").read_text().splitlines():
        if name := line.partition("#")[0].strip():
            apply_patch(patches / name, tree, hint="run `make lock`")
