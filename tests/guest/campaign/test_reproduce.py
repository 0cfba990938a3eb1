"""`bufferlab reproduce`, on a stored run of a user's own dump and script."""

import json
import shutil

import pytest
from helpers import CHECKOUT, bufferlab, read_rows

from bufferlab.base.files import digest_of

EXPERIMENT = """
repetitions = 2
[fixed]
workload = "replay"
dump = "shop.sql"
script = "look.sql"
transactions = 5
warmup_seconds = 0
[sweep]
cache = ["16M", "32M"]
"""
ONE = ("--cell", "cache=16M", "--repetition", "2")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    shutil.copy(CHECKOUT / "tests/data/dumps/mariadb-by-hand.sql", folder / "shop.sql")
    (folder / "look.sql").write_text("SELECT * FROM customers;\n" * 9)
    (folder / "mine.toml").write_text(EXPERIMENT)
    for shard in ("1", "2"):
        options = ("--shard", f"{shard}/2", "--out", folder / shard)
        assert bufferlab("run", folder / "mine.toml", *options).returncode == 0
    assert bufferlab("merge", folder / "1", folder / "2", "--out", folder / "run").returncode == 0
    return folder


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original / "run", tmp_path / "run")


def contents(folder):
    return {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in folder.rglob("*") if p.is_file()}


def test_a_merged_run_is_equal_and_is_left_as_it_is(run):
    before = contents(run)
    result = bufferlab("reproduce", run)
    assert (result.returncode, result.stdout) == (0, "equal: every figure of 4 repetitions\n")
    assert contents(run) == before


def test_the_first_figure_that_differs_is_named(run):
    path = run / "repetitions/cell0001-rep002.json"
    record = json.loads(path.read_text())
    true = record["results"]["instructions"]
    record["results"]["instructions"] += 1
    path.write_text(json.dumps(record))
    unsigned = bufferlab("reproduce", run, *ONE)
    assert unsigned.returncode == 2 and "edited or damaged" in unsigned.stderr

    del record["sha256"]
    path.write_text(json.dumps(record | {"sha256": digest_of(record)}))
    result = bufferlab("reproduce", run, *ONE)
    assert result.returncode == 1
    assert f"repetition 2: instructions was {true + 1}, and is {true} now" in result.stdout


def test_a_figure_that_was_changed_in_the_table_alone_differs_too(run):
    tps = read_rows(run)[1]["tps"]
    (run / "cells.csv").write_text((run / "cells.csv").read_text().replace(tps, "1234.5"))
    result = bufferlab("reproduce", run, *ONE)
    assert result.returncode == 1 and f"tps is 1234.5 in cells.csv, and {tps}" in result.stdout


def test_another_machine_needs_the_export_and_the_script_but_not_the_dump(original, run, tmp_path):
    elsewhere = {"BUFFERLAB_HOME": str(tmp_path / "empty cache")}
    for name, options in (("bare", ("--dataset", "tiny")), ("whole", ("--for", run))):
        assert bufferlab("export", *options, tmp_path / name).returncode == 0
    assert (tmp_path / "whole/emulator-source.tar").stat().st_size > 10**7

    def reproduce(image, *options):
        arguments = ("reproduce", run, *ONE, "--image", tmp_path / image, *options)
        return bufferlab(*arguments, env=elsewhere)

    lacking = reproduce("bare")
    assert lacking.returncode == 2 and "the load of shop.sql" in lacking.stderr
    (tmp_path / "sent").mkdir()
    (original / "look.sql").rename(tmp_path / "sent/look.sql")
    try:
        lacking = reproduce("whole")
        assert lacking.returncode == 2 and "look.sql is not here" in lacking.stderr
        assert reproduce("whole", "--files", tmp_path / "sent").returncode == 0
    finally:
        (tmp_path / "sent/look.sql").rename(original / "look.sql")
