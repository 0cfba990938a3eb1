"""Which server a dump gets, and what is said where that is not its own."""

import gzip
from dataclasses import replace

import pytest
from helpers import CHECKOUT
from hypothesis import given, settings
from hypothesis import strategies as st

from bufferlab.base.errors import BadInput
from bufferlab.engines.registry import engine_of
from bufferlab.inputs.dump import examine, extensions_in
from bufferlab.lab.checking import load_experiment, profile_for
from bufferlab.lab.lab import Lab
from bufferlab.model.parts import ENGINES
from bufferlab.model.profile import load_profile

POSTGRES = "--\n-- PostgreSQL database dump\n--\n-- Dumped from database version {}\n{}"
MARIADB = "-- MariaDB dump 10.19\n-- Server version\t{}\n"
VECTOR = "CREATE EXTENSION IF NOT EXISTS vector WITH SCHEMA public;\n"
POSTGIS = 'create extension "postgis";\nCREATE EXTENSION pg_trgm;\n'


def chosen(tmp_path, text, profile="modern", **more):
    (dump := tmp_path / "dump.sql").write_text(text)
    lab = Lab(load_profile(profile))
    found = lab.settings({"engine": examine(dump).engine, "dump": str(dump), **more})
    return profile_for(found, lab.profile)


@pytest.mark.parametrize(
    ("text", "version", "add_ons"),
    [
        (POSTGRES.format("15.4 (Debian 15.4-1)", ""), "15", ""),
        (POSTGRES.format("9.6.24", ""), "15", ""),
        (POSTGRES.format("16.1", ""), "17", ""),
        (POSTGRES.format("18.0", ""), "18", ""),
        (POSTGRES.format("19devel", ""), "18", ""),
        (POSTGRES.format("15.4", VECTOR), "17", "extensions-trixie"),
        (POSTGRES.format("15.4", POSTGIS), "15", "postgis-bookworm"),
        (POSTGRES.format("18.1", POSTGIS + VECTOR), "18", "extensions-forky,postgis-forky"),
        ("CREATE TABLE t AS SELECT generate_series(1, 2);", "17", ""),
        (MARIADB.format("10.6.12-MariaDB-0ubuntu0.22.04.1"), "10.11", ""),
        (MARIADB.format("5.5.5-10.11.6-MariaDB"), "10.11", ""),
        (MARIADB.format("11.4.2-MariaDB"), "11.8", ""),
        (MARIADB.format("8.0.36"), "10.11", ""),
    ],
)
def test_a_dump_gets_its_version_or_the_next_with_its_extensions(tmp_path, text, version, add_ons):
    found = chosen(tmp_path, text)
    assert (found.version, found.add_ons) == (version, add_ons)


def test_a_given_version_outranks_the_dumps(tmp_path):
    assert (
        chosen(tmp_path, MARIADB.format("10.11.6-MariaDB"), engine_version=11.8).version == "11.8"
    )
    assert chosen(tmp_path, POSTGRES.format("17.2", ""), "default").version == "15"


@pytest.mark.parametrize(
    ("profile", "more", "said"),
    [
        ("modern", {"engine_version": "16"}, "PostgreSQL 15 and 17 and 18, and not 16"),
        ("modern", {"engine_version": "new"}, "not a major version"),
        ("modern", {"engine_version": 15}, 'vector is not there .* "17" or "18"'),
        ("modern", {"extensions": "nope"}, "no package of nope"),
        ("modern", {"dump_from": "x"}, "fills this in"),
        ("default", {"engine_version": "18"}, "use --profile modern"),
        ("default", {}, "vector is not there .* --profile modern"),
    ],
)
def test_what_is_not_to_be_had_is_named(tmp_path, profile, more, said):
    with pytest.raises(BadInput, match=said):
        chosen(tmp_path, POSTGRES.format("15.4", VECTOR), profile, **more)


def test_an_archive_tells_its_version():
    assert examine(CHECKOUT / "tests/data/dumps/pg_dump-17-custom.dump").origin == "PostgreSQL 17"


@settings(max_examples=25, derandomize=True, database=None, deadline=None)
@given(rows=st.integers(0, 300), name=st.from_regex(r"[a-z][a-z_-]{0,9}", fullmatch=True))
def test_an_extension_is_found_in_any_database_of_a_cluster(tmp_path_factory, rows, name):
    first = POSTGRES.format(
        "17.1", "CREATE TABLE t (a text);\n" + "1\tCREATE EXTENSION no\n" * rows
    )
    text = f'-- PostgreSQL database cluster dump\n{first}CREATE EXTENSION "{name}";\n'
    (path := tmp_path_factory.mktemp("all") / "all.gz").write_bytes(gzip.compress(text.encode()))
    assert extensions_in(path) == [name]


def test_a_version_names_a_cell_only_if_the_file_does(tmp_path):
    for version in ("15", "18"):
        (tmp_path / f"{version}.sql").write_text(POSTGRES.format(f"{version}.1", ""))
    fixed = '[fixed]\nengine = "postgres"\nworkload = "pgbench"\n'
    names = []
    for sweep in ('dump = ["15.sql", "18.sql"]', "engine_version = [15, 18]"):
        (file := tmp_path / "a.toml").write_text(f"{fixed}[sweep]\n{sweep}")
        names += [cell.name for cell in load_experiment(file, load_profile("modern")).cells]
    assert names == ["dump=15.sql", "dump=18.sql", "engine_version=15", "engine_version=18"]


def tree_of(tmp_path, version):
    (tmp_path / "configure.ac").write_text(f"AC_INIT([PostgreSQL], [{version}], [bugs])\n")
    return replace(load_profile("modern"), engine_source=str(tmp_path)).with_parts(
        engine="postgres"
    )


def test_a_tree_knows_its_version_and_has_the_traits_of_the_nearest(tmp_path):
    later, between = tree_of(tmp_path, "21devel"), tree_of(tmp_path, "16.4")
    assert (later.version, later.engine_release, between.version) == ("21", "trixie", "16")
    assert "io_method" in engine_of(later).traits.variables
    assert "pg_stat_bgwriter" in engine_of(between).traits.queries["checkpointed"]
    assert not engine_of(between).traits.new_pages_are_reads
    with pytest.raises(BadInput, match="is PostgreSQL 14"):
        tree_of(tmp_path, "14.9")


def test_the_modern_machine_has_every_version():
    for engine in ("postgres", "mariadb"):
        assert load_profile("modern", engine=engine).versions == list(ENGINES[engine].versions)
