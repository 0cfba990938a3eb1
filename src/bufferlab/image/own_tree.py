"""A user's own source tree, which the lab copies and never writes in."""

import os
import shutil
import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bufferlab.base import tools
from bufferlab.base.errors import BadInput
from bufferlab.base.files import digest_of, read_json, sha256_of, write_json

# Outside git, nothing says which files a build of the user's own has left.
_BUILT_SUFFIXES = {".o", ".a", ".so", ".ko", ".cmd"}
_BUILT_NAMES = {".git", ".config", "config.status", "CMakeCache.txt", "CMakeFiles", "generated"}


@dataclass(frozen=True)
class OwnTree:
    folder: Path
    """Its top."""

    @classmethod
    def at(cls, folder: str, sign: str, of_what: str) -> "OwnTree":
        """Checks that a folder is the top of that program's source, by a file that is there."""
        if not Path(folder, sign).is_file():
            cause = f"{folder} is not the source of {of_what}: it has no {sign}"
            raise BadInput(cause, hint="give the top folder of the tree")
        return cls(Path(folder))

    @cached_property
    def hashes(self) -> dict[str, str]:
        """Of each file, by its path. In a git clone, those that git does not ignore."""
        paths = ((name, self.folder / name) for name in sorted(self._names()))
        return {
            name: f"link to {path.readlink()}" if path.is_symlink() else sha256_of(path)
            for name, path in paths
            if path.is_symlink() or path.is_file()
        }

    @property
    def inputs(self) -> dict[str, str]:
        return {"your source tree": digest_of(self.hashes)}

    def _names(self) -> list[str]:
        if (self.folder / ".git").exists():
            return self._known_to_git(Path())
        names = []
        for place, folders, files in os.walk(self.folder):
            folders[:] = set(folders) - _BUILT_NAMES
            links = [name for name in folders if Path(place, name).is_symlink()]
            kept = (x for x in files if Path(x).suffix not in _BUILT_SUFFIXES)
            within = Path(place).relative_to(self.folder)
            names += [str(within / name) for name in {*kept, *links} - _BUILT_NAMES]
        return names

    def _known_to_git(self, within: Path) -> list[str]:
        command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        listing = tools.run(command, cwd=self.folder / within, what="git ls-files")
        names = []
        for path in (within / name for name in listing.split("\0") if name):
            is_a_submodule = (self.folder / path / ".git").exists()
            names += self._known_to_git(path) if is_a_submodule else [str(path)]
        return names

    def copy_to(self, copy: Path, listing: Path, but: Collection[str]) -> None:
        """Brings a copy up to date. `listing` remembers its files, so that most are left alone."""
        before: dict[str, str] = read_json(listing) or {}
        wanted = {name: digest for name, digest in self.hashes.items() if name not in but}
        stale = {name for name, _ in before.items() ^ wanted.items()}
        # An interrupted copy must not be taken for either state.
        write_json(listing, before | dict.fromkeys(stale, ""))
        for name in stale - set(but):
            (copy / name).unlink(missing_ok=True)
        # For make, a copy must be newer than any object, and keep its order among the others.
        ages = {name: (self.folder / name).lstat().st_mtime_ns for name in stale & wanted.keys()}
        now = time.time_ns()
        times = {age: now + 1000 * rank for rank, age in enumerate(sorted(set(ages.values())))}
        for name, age in ages.items():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.folder / name, copy / name, follow_symlinks=False)
            os.utime(copy / name, ns=(times[age], times[age]), follow_symlinks=False)
        write_json(listing, wanted)
