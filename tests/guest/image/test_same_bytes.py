"""A shipped dataset and a blank disk are the same bytes, whatever the host is doing."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from bufferlab.base import tools
from bufferlab.base.files import sha256_of
from bufferlab.base.sizes import GIB, MIB
from bufferlab.conformance.suite import started_database
from bufferlab.datasets.dataset import dataset_stage
from bufferlab.image import ext2, qcow2, toolbox
from bufferlab.lab.lab import Lab
from bufferlab.model.profile import load_profile

FILES = ("data.qcow2", "log.qcow2", "dataset.json")
POSTGRES = {"engine": "postgres"}
LAYOUTS = (
    {"page_size": "4K"},
    {"page_size": "64K"},
    {"file_per_table": True},
    {"tables": "myisam"},
)


@contextmanager
def on_one_busy_core():
    cores, umask = os.sched_getaffinity(0), os.umask(0o077)
    os.sched_setaffinity(0, {min(cores)})
    spin = tools.tied_to_this_process([sys.executable, "-c", "while True: pass"])
    with subprocess.Popen(spin) as loop:
        try:
            yield
        finally:
            loop.kill()
            os.sched_setaffinity(0, cores)
            os.umask(umask)


def case(profile, dataset, values, *marks):
    name = "-".join([profile, dataset, *(f"{key}={value}" for key, value in values.items())])
    return pytest.param(profile, {"dataset": dataset, **values}, id=name, marks=marks)


def slow(profile, dataset, *variants):
    return [case(profile, dataset, values, pytest.mark.slow) for values in variants]


@pytest.mark.parametrize(
    ("profile", "values"),
    [
        case("default", "tiny", {}),
        case("default", "tiny", POSTGRES),
        *slow("default", "tiny", *LAYOUTS),
        *slow("default", "small", {}, POSTGRES, *LAYOUTS),
        *slow("default", "large", {}, POSTGRES),
        *slow("modern", "tiny", {}, POSTGRES, *LAYOUTS),
        *slow("modern", "small", {}, POSTGRES),
    ],
)
def test_a_dataset_is_the_same_when_loaded_again_on_one_busy_core(tmp_path, profile, values):
    lab = Lab(load_profile(profile))
    settings = lab.settings(values)
    first, stage = lab.dataset(settings).folder, dataset_stage(lab.image(settings), settings)
    with on_one_busy_core():
        second = lab.cache.build_afresh(stage, tmp_path / "out")
    differing = [name for name in FILES if sha256_of(first / name) != sha256_of(second / name)]
    for name in FILES:
        (second / name).unlink()
    assert not differing


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["mariadb", "postgres"])
def test_a_load_inside_the_guest_gives_the_same_disks(lab, tmp_path, monkeypatch, engine):
    settings = lab.settings({"dataset": "tiny", "engine": engine})
    first = lab.dataset(settings).folder
    monkeypatch.setenv("BUFFERLAB_LOAD", "guest")
    second = lab.cache.build_afresh(dataset_stage(lab.image(settings), settings), tmp_path / "out")
    assert not [name for name in FILES if sha256_of(first / name) != sha256_of(second / name)]


def test_postgres_starts_with_statistics_and_spare_logs_and_without_recovery(lab):
    settings = lab.settings({"dataset": "tiny", **POSTGRES})
    with started_database(lab.image(settings), lab.dataset(settings)) as database:
        spare = "pg_ls_waldir() WHERE name > pg_walfile_name(pg_current_wal_lsn())"
        assert database.query(f"SELECT COUNT(*) FROM {spare}") == [["7"]]
        analysed = "SELECT COUNT(DISTINCT tablename) FROM pg_stats WHERE schemaname = 'public'"
        assert database.query(analysed) == [["9"]]
        assert "database system was shut down" in database.guest.read("/tmp/bufferlab/server.log")


def test_mariadb_starts_with_statistics_and_nothing_to_purge_or_recover(lab):
    with started_database(lab.image(), lab.dataset(lab.settings({"dataset": "tiny"}))) as database:
        analysed = "mysql.innodb_table_stats WHERE database_name = 'lab' AND n_rows > 0"
        assert database.query(f"SELECT COUNT(*) FROM {analysed}") == [["9"]]
        assert database.query("SHOW STATUS LIKE 'Innodb_history_list_length'")[0][1] == "0"
        log = database.guest.read("/tmp/bufferlab/server.log")
        assert "ready for connections" in log and "crash" not in log and "ERROR" not in log


def write_tree(tree, *, otherwise):
    """The same names and contents; `otherwise`, in another order, with holes and other modes."""
    (tree / "folder").mkdir(parents=True)
    for name in sorted(("a", "b", "folder/c"), reverse=otherwise):
        with (tree / name).open("wb") as file:
            file.write(b"" if otherwise else bytes(2 * MIB))
            file.seek(2 * MIB)
            file.write(name.encode())
        if otherwise:
            (tree / name).chmod(0o666)
            os.utime(tree / name, (1, 1))
    (tree / "link").symlink_to("/elsewhere")
    return tree


@pytest.mark.parametrize("filesystem", ["ext2", "ext4"])
@pytest.mark.parametrize("blank", [True, False])
def test_a_disk_follows_from_its_files_alone(tmp_path, filesystem, blank):
    shape = ext2.Shape("data1", 3 * GIB, filesystem)
    for name in ("a", "b"):
        tree = None if blank else write_tree(tmp_path / name, otherwise=name == "b")
        ext2.make_disk(tree, tmp_path / f"{name}.qcow2", shape, tmp_path)
    assert sha256_of(tmp_path / "a.qcow2") == sha256_of(tmp_path / "b.qcow2")
    qemu_img(tmp_path, "convert", "-O", "raw", "a.qcow2", "raw")
    check = [toolbox.program("e2fsck"), "-fn", f"raw?offset={ext2.PARTITION_START}"]
    tools.run(check, cwd=tmp_path, what="e2fsck")


def qemu_img(folder, *words):
    tools.run([toolbox.program("qemu-img"), *words], cwd=folder, what="qemu-img")


@pytest.mark.parametrize("megabytes", [1, pytest.param(2100, marks=pytest.mark.slow)])
def test_qemu_reads_our_qcow2_as_the_raw_disk(tmp_path, megabytes):
    """Past 2G of data, a second block of counts is needed."""
    with (tmp_path / "raw").open("wb") as file:
        for _ in range(megabytes):
            file.write(os.urandom(MIB))
        file.seek(5 * GIB)
        file.write(b"the end, in part of a cluster".ljust(512))
    qcow2.convert(tmp_path / "raw", tmp_path / "disk")
    qemu_img(tmp_path, "check", "disk")
    qemu_img(tmp_path, "compare", "-f", "raw", "-F", "qcow2", "raw", "disk")
    for name in ("raw", "disk"):
        (tmp_path / name).unlink()


@pytest.mark.parametrize("filesystem", ["ext2", "ext4"])
def test_a_folder_of_more_files_than_the_usual_inodes_comes_back_whole(tmp_path, filesystem):
    (folder := tmp_path / "tree/base/1").mkdir(parents=True)
    files = {f"{n}_vm": str(n) for n in range(33_000)}
    for name, text in files.items():
        (folder / name).write_text(text)
    shape, disk = ext2.Shape("data1", 1 << 30, filesystem), tmp_path / "disk"
    ext2.make_disk(tmp_path / "tree", disk, shape, tmp_path)
    qemu_img(tmp_path, "convert", "disk", "raw")
    check = [toolbox.program("e2fsck"), "-fn", f"raw?offset={ext2.PARTITION_START}"]
    assert subprocess.run(check, cwd=tmp_path, capture_output=True).returncode == 0
    ext2.take_files(disk, tmp_path / "back")
    assert {path.name: path.read_text() for path in (tmp_path / "back/base/1").iterdir()} == files
