import os
import subprocess

import pytest
from helpers import CHECKOUT

from bufferlab.base.errors import LabError
from bufferlab.image import kconfig
from bufferlab.image.anchors import Hook, attach
from bufferlab.image.kernel import drop_half_written_files
from bufferlab.image.source_tree import SourceTree

SOURCE = """int wanted(int);

static int other(void)
{
\treturn  wanted(1);
}

struct thing *
wanted(int a,
\tint b)
{
\tstep();
\tstep();
\treturn wanted(1);
}
"""


def hook(anchor, function="wanted"):
    return Hook("count it", "fs/x.c", anchor, function, before="\tcount();")


def test_a_hook_lands_in_its_own_function():
    lines = attach(hook("return wanted(1);"), SOURCE).splitlines()
    assert lines.count("\tcount();") == 1 and lines[-3] == "\tcount();"


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (hook("step();"), r"fs/x.c, wanted\(\).*matches 2 times"),
        (hook("absent();"), "matches 0 times"),
        (hook("step();", "absent"), r"absent\(\).*defined 0 times"),
    ],
)
def test_a_mismatch_names_the_file_and_function(bad, words):
    with pytest.raises(LabError, match=words):
        attach(bad, SOURCE)


def test_a_dropped_option_is_named():
    wanted = "# why\nCONFIG_A=y\nCONFIG_B=y\n# CONFIG_C is not set\n# CONFIG_D is not set\n"
    with pytest.raises(LabError, match=r"CONFIG_B=y \(now n\), CONFIG_C=n \(now y\)$"):
        kconfig.require_kept(wanted, "CONFIG_A=y\n# CONFIG_B is not set\nCONFIG_C=y\n", "config")


def test_a_patch_is_applied_and_undone_touching_nothing_else(tmp_path):
    tree = SourceTree(tmp_path / "tree")
    (tree.source / "fs").mkdir(parents=True)
    hooked, patched, added = (tree.source / "fs" / name for name in ("x.c", "y.c", "z.c"))
    hooked.write_text(SOURCE)
    patched.write_text("old\n")
    patch = tmp_path / "mine.patch"
    patch.write_text(
        "--- a/fs/y.c\n+++ b/fs/y.c\n@@ -1 +1 @@\n-old\n+new\n"
        "--- /dev/null\n+++ b/fs/z.c\n@@ -0,0 +1 @@\n+added\n"
    )
    hooks = [hook("return wanted(1);")]
    tree.edit({}, hooks, [], tmp_path / "1")
    untouched = hooked.stat().st_mtime_ns
    tree.edit({}, hooks, [patch], tmp_path / "2")
    assert (patched.read_text(), added.read_text()) == ("new\n", "added\n")
    tree.edit({}, hooks, [], tmp_path / "3")
    assert patched.read_text() == "old\n" and not added.exists()
    assert hooked.stat().st_mtime_ns == untouched

    patch.write_text("--- a/fs/y.c\n+++ b/fs/y.c\n@@ -1 +1 @@\n-other\n+new\n")
    with pytest.raises(LabError, match=r"applying mine\.patch"):
        tree.edit({}, hooks, [patch], tmp_path / "4")
    assert patched.read_text() == "old\n"


def test_a_file_that_a_killed_compiler_was_writing_is_dropped(tmp_path):
    tree = SourceTree(tmp_path)
    tree.source.mkdir()
    times = {"whole.o": 1, ".whole.o.cmd": 2, "cut.a": 3, ".cut.a.cmd": 2, ".config.old": 1}
    for name, time in times.items():
        (tree.source / name).touch()
        os.utime(tree.source / name, (time, time))
    drop_half_written_files(tree.source)
    assert {path.name for path in tree.source.iterdir()} == times.keys() - {"cut.a"}


@pytest.mark.parametrize(
    "source",
    [
        *CHECKOUT.glob("workload/replayer/*.c"),
        *CHECKOUT.glob("buildroot-overlay/package/*/src/*.c"),
    ],
    ids=lambda path: path.name,
)
def test_the_guests_c_is_gnu89(source):
    flags = ["-std=gnu89", "-Wall", "-Wextra", "-Wdeclaration-after-statement", "-Werror"]
    result = subprocess.run(
        ["gcc", *flags, "-fsyntax-only", source], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")


def test_a_config_line_is_used_however_it_is_spaced_or_else_refused():
    written = "\ufeffCONFIG_A = y\r\n  CONFIG_B=m \r\n #CONFIG_C is not set\r\n# why\r\n"
    assert kconfig.overridden(written, "") == "CONFIG_A=y\nCONFIG_B=m\n# CONFIG_C is not set\n"
    with pytest.raises(LabError, match="'CONFIG_A y' sets nothing"):
        kconfig.options("CONFIG_A y")
