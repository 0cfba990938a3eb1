import os
import threading
import time

import pytest
from filelock import FileLock, Timeout

from bufferlab.base.errors import LabError
from bufferlab.base.files import hold_cache
from bufferlab.base.sizes import GIB, MIB
from bufferlab.image import ext2
from bufferlab.lab.reproducible import differences
from bufferlab.stages.cache import Cache, Stage, remove_built


def write(out, _):
    (out / "file").write_text("content")


def get(build=write, space=0, **inputs):
    said = []
    built = Cache(lambda *words: said.extend(words)).get(Stage("thing", inputs, build, space))
    return built.folder, said[1], said[2]


def test_a_rebuild_names_what_changed():
    assert get(a="1", b="1")[2].startswith("first build")
    assert get(a="1", b="1")[1] == "cached"
    assert get(a="1", b="2")[2].startswith("changed: b;")
    assert get(a="1", b="1")[1] == "cached"


def test_damage_is_found_even_with_size_and_time_kept():
    file = get()[0] / "file"
    before = file.stat()
    file.touch()
    assert get()[1] == "cached"
    time.sleep(0.02)  # File times move in ticks.
    file.write_text("CONTENT")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert get()[2].startswith("file is damaged")
    assert file.read_text() == "content"


def test_a_failed_stage_leaves_nothing(home):
    def fail(out, work):
        write(out, work)
        raise LabError("no")

    with pytest.raises(LabError):
        get(fail)
    assert not list(home.rglob("file"))
    assert get()[1] == "built"


def test_two_at_once_build_once():
    builds = []

    def slowly(out, work):
        builds.append(out)
        time.sleep(0.3)
        write(out, work)

    threads = [threading.Thread(target=get, args=(slowly,)) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(builds) == 1


def test_a_cached_stage_does_not_wait_for_the_build_of_another():
    def ask_meanwhile(out, work):
        assert get(a="1")[1] == "cached"
        write(out, work)

    get(a="1")
    assert get(ask_meanwhile, a="2")[1] == "built"


def test_a_fresh_build_holds_the_stages_lock_and_leaves_nothing_cached(home, tmp_path):
    def build(out, work):
        with pytest.raises(Timeout):
            FileLock(home / "stages/thing/lock").acquire(timeout=0)
        write(out, work)

    cached = get()[0]
    fresh = Cache().build_afresh(Stage("thing", {}, build, 0), tmp_path / "fresh")
    assert (fresh / "file").read_text() == "content"
    assert list(home.rglob("file")) == [cached / "file"]


def test_free_space_is_checked_first():
    with pytest.raises(LabError, match="not enough free space"):
        get(lambda *_: pytest.fail("it began"), space=10**9 * GIB)


def test_cleaning_leaves_results_downloads_and_the_users_own_files(home):
    folder = get()[0]
    names = ("results/cells.csv", "downloads/a.deb", "tmp/thesis/draft", "stages/mine/notes")
    kept = [home / name for name in names]
    for path in kept:
        path.parent.mkdir(parents=True)
        path.touch()
    remove_built(downloads=False)
    assert not folder.exists() and all(path.exists() for path in kept)


def test_cleaning_refuses_while_a_command_uses_the_cache(home):
    folder = get()[0]
    hold_cache(home)
    with pytest.raises(LabError, match="another command"):
        remove_built(downloads=False)
    assert folder.exists()


def make_disk(folder, umask, names, content="x"):
    before = os.umask(umask)
    try:
        (folder / "tree/etc").mkdir(parents=True)
        for name in names:
            (folder / "tree/etc" / name).write_text(content if name == "b" else name)
        ext2.reproducible_disk(folder / "tree", folder / "disk.img", label="test", spare=MIB)
    finally:
        os.umask(before)
    return folder / "disk.img"


def test_a_disk_depends_on_its_files_alone_and_a_difference_is_named(tmp_path):
    first = make_disk(tmp_path / "one", 0o022, "abc")
    assert make_disk(tmp_path / "t: w,o", 0o077, "cba").read_bytes() == first.read_bytes()
    other = make_disk(tmp_path / "three", 0o022, "abc", content="y")
    assert differences(first, other, tmp_path / "work") == "/etc/b"
