"""A user's own source tree is copied, kept up to date, and never written in."""

import os
import subprocess

import pytest

from bufferlab.base.errors import BadInput
from bufferlab.image.kernel import own_kernel
from bufferlab.image.own_tree import OwnTree
from bufferlab.image.source_tree import SourceTree


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(folder)): path.read_text() for path in files}


@pytest.mark.parametrize("in_git", [False, True])
def test_only_what_changed_is_copied_again(tmp_path, in_git):
    (theirs := tmp_path / "theirs" / "src").mkdir(parents=True)
    for name in ("same.c", "edited.c", "gone.c", "patched.c", "built.o"):
        (theirs / name).write_text("old\n")
    if in_git:
        subprocess.run(["git", "init", "-q", theirs.parent], check=True)
        (theirs.parent / ".git/info/exclude").write_text("*.o")
    patch = tmp_path / "a.patch"
    patch.write_text("--- a/src/patched.c\n+++ b/src/patched.c\n@@ -1 +1 @@\n-old\n+ours\n")

    def build(number, patches):
        tree, before = (
            SourceTree(tmp_path / "kept", "source", OwnTree(theirs.parent)),
            contents(theirs),
        )
        tree.unpack_once(None, tmp_path)
        tree.edit({}, [], patches, tmp_path / str(number))
        assert contents(theirs) == before
        return contents(tree.source / "src"), (tree.source / "src/same.c").stat().st_mtime_ns

    files, first = build(1, [patch])
    assert files["patched.c"] == "ours\n" and "built.o" not in files
    (theirs / "edited.c").write_text("new\n")
    (theirs / "gone.c").unlink()
    assert build(2, []) == ({"same.c": "old\n", "edited.c": "new\n", "patched.c": "old\n"}, first)


def test_a_folder_that_is_no_kernel_or_too_old_a_one_is_named(tmp_path):
    with pytest.raises(BadInput, match="is not the source of Linux"):
        own_kernel(str(tmp_path))
    (tmp_path / "init").mkdir()
    (tmp_path / "init/main.c").touch()
    (tmp_path / "Makefile").write_text("VERSION = 5\nPATCHLEVEL = 15\n")
    with pytest.raises(BadInput, match=r"is Linux 5\.15"):
        own_kernel(str(tmp_path))


def test_a_copy_keeps_which_files_are_newer_and_takes_the_kernels_bc_script(tmp_path):
    (theirs := tmp_path / "theirs").mkdir()
    ages = {"gram.c": 5, "gram.y": 9, "scan.c": 5, "timeconst.bc": 1}
    for name, age in ages.items():
        (theirs / name).touch()
        os.utime(theirs / name, (age, age))
    (built := tmp_path / "gram.o").touch()
    OwnTree(theirs).copy_to(tmp_path / "copy", tmp_path / "listing", but=())
    made, source, other, script = ((tmp_path / "copy" / name).stat().st_mtime_ns for name in ages)
    assert built.stat().st_mtime_ns <= script < made == other < source
