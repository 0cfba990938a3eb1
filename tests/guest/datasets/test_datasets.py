import hashlib
import subprocess

import pytest
from helpers import dataset_in

from bufferlab.base import tools
from bufferlab.base.sizes import MIB
from bufferlab.conformance.suite import started_database
from bufferlab.datasets.dataset import dataset_stage
from bufferlab.datasets.load_job import LoadJob
from bufferlab.datasets.rows import write_table
from bufferlab.engines.database import CONTROL
from bufferlab.image import toolbox
from bufferlab.model.schema import TABLES


def assert_holds_the_generated_rows(image, dataset, folder):
    with started_database(image, dataset) as database:
        for table in TABLES.values():
            write_table(table, "tiny", folder / "rows")
            is_number = [column.sql_type == "INTEGER" for column in table.columns]
            lines = sorted(
                "\t".join(
                    str(int(v)) if n else v for v, n in zip(line.split("|"), is_number, strict=True)
                )
                for line in (folder / "rows").read_text().splitlines()
            )
            wanted = hashlib.sha256("".join(f"{line}\n" for line in lines).encode()).hexdigest()
            dump = (
                f"echo 'SELECT * FROM {table.name};' | {CONTROL} batch | in-engine sort | sha256sum"
            )
            assert database.guest.run(dump).split()[0] == wanted, table.name


def test_both_engines_hold_the_same_rows(lab, tmp_path):
    checksums = set()
    for engine in ("mariadb", "postgres"):
        settings = lab.settings({"dataset": "tiny", "engine": engine})
        assert_holds_the_generated_rows(lab.image(settings), lab.dataset(settings), tmp_path)
        checksums.add(lab.dataset(settings).rows_sha256)
    assert len(checksums) == 1


@pytest.mark.slow
def test_a_load_inside_the_guest_gives_the_same_rows(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("BUFFERLAB_LOAD", "guest")
    monkeypatch.delattr(LoadJob, "_on_host")
    stage = dataset_stage(lab.image(), lab.settings({"dataset": "tiny"}))
    out = lab.cache.build_afresh(stage, tmp_path / "out")
    assert_holds_the_generated_rows(lab.image(), dataset_in(out), tmp_path)


@pytest.mark.parametrize(
    ("name", "megabytes"),
    [
        ("small", 350),
        pytest.param("medium", 700, marks=pytest.mark.slow),
        pytest.param("large", 1400, marks=pytest.mark.slow),
    ],
)
def test_the_size_on_innodb_is_the_studys(lab, name, megabytes):
    size = lab.dataset(lab.settings({"dataset": name})).bytes_on_disk
    assert size / MIB == pytest.approx(megabytes, rel=0.1)


def test_every_disk_is_sound_and_has_only_features_that_2_4_mounts(lab, tmp_path):
    image, dataset = lab.image(), lab.dataset(lab.settings({"dataset": "tiny"}))
    whole = [image.artifact(name) for name in ("system", "engine", "system_layer", "engine_layer")]
    partitioned = [image.artifact("data2"), dataset.data_disk, dataset.log_disk]
    for disk in (*whole, *partitioned):
        raw = tmp_path / "disk.raw"
        subprocess.run([toolbox.program("qemu-img"), "convert", "-O", "raw", disk, raw], check=True)
        filesystem = f"{raw}?offset={MIB if disk in partitioned else 0}"
        lines = tools.run(
            [toolbox.program("debugfs"), "-R", "stats -h", filesystem], what="debugfs"
        ).splitlines()
        fields = {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
        features = set(fields["Filesystem features"].split()) - {"(none)"}
        assert features <= {"filetype", "sparse_super", "large_file"}, disk
        assert (fields["Block size"], fields.get("Inode size", "128")) == ("4096", "128"), disk
        tools.run([toolbox.program("e2fsck"), "-fn", filesystem], what=f"checking {disk.name}")
        raw.unlink()
