"""A kernel tree that is kept between builds, so that make recompiles only what changed."""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from bufferlab.base import tools
from bufferlab.base.errors import LabError
from bufferlab.base.files import read_json, write_atomically, write_json
from bufferlab.image.anchors import Hook, attach


class KernelTree:
    def __init__(self, folder: Path) -> None:
        self.source = folder / "linux"
        self._originals = folder / "originals"
        self._edited = folder / "edited.json"

    def unpack_once(self, fetch_archive: Callable[[], Path], scratch: Path) -> None:
        if self.source.exists():
            return
        fresh = scratch / "linux"
        fresh.mkdir()
        tools.run(
            ["tar", "-xaf", fetch_archive(), "--strip-components=1", "--no-same-owner"],
            cwd=fresh,
            what="unpacking the kernel's source",
        )
        self.source.parent.mkdir(parents=True, exist_ok=True)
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
        names.update(name for patch in patches for name in _files_in(patch))
        names.update(self._remember_originals(names))
        for name in names:
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            if (origin := files.get(name, self._originals / name)).exists():
                shutil.copyfile(origin, staging / name)
        for hook in hooks:
            if not (path := staging / hook.file).exists():
                raise LabError(f"the hook '{hook.name}' needs {hook.file}, which this kernel lacks")
            path.write_text(attach(hook, path.read_text("latin-1")), "latin-1")
        for patch in patches:
            tools.run(
                ["patch", "-p1", "--batch", "--forward", "--fuzz=0", "--input", patch],
                cwd=staging,
                what=f"applying {patch.name}",
                hint="make it with `diff -u a/FILE b/FILE` against the tree that "
                f"{self.source} holds without it, or remove it",
            )
        for name in names:
            self._put(staging / name, self.source / name)

    def drop_half_written_files(self) -> None:
        """Removes what an interrupted build left unfinished.

        Kbuild notes a file's command only after it ends well: in .cmd, or on 2.4 in .flags.
        """
        for note in self.source.rglob(".*.*"):
            target = note.with_name(note.stem[1:] or "none")
            is_noted = note.suffix in (".cmd", ".flags") and target.is_file()
            if is_noted and note.stat().st_mtime_ns < target.stat().st_mtime_ns:
                target.unlink()

    def _remember_originals(self, names: set[str]) -> set[str]:
        """Returns every file ever edited, so that a patch taken away is undone."""
        edited = set((read_json(self._edited) or {}).get("files", []))
        for name in names - edited:
            if (self.source / name).is_file():
                write_atomically(self._originals / name, (self.source / name).read_bytes())
        write_json(self._edited, {"files": sorted(edited | names)})
        return edited

    @staticmethod
    def _put(wanted: Path, target: Path) -> None:
        if not wanted.exists():
            target.unlink(missing_ok=True)
        elif not target.exists() or target.read_bytes() != wanted.read_bytes():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(wanted.read_bytes())


def _files_in(patch: Path) -> set[str]:
    text = patch.read_text("latin-1")
    headers = re.findall(r"^--- (\S+).*\n\+\+\+ (\S+)", text, re.M)
    written = [PurePosixPath(name) for pair in headers for name in pair if name != "/dev/null"]
    if not written or any(".." in path.parts or len(path.parts) < 2 for path in written):
        raise LabError(
            f"{patch.name} is not a unified diff with paths like a/mm/filemap.c",
            hint="make it with `git diff`, or `diff -u a/FILE b/FILE`",
        )
    return {"/".join(path.parts[1:]) for path in written}
