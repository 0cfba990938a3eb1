"""Misses, names and the planner's settings, in one guest with a real PostgreSQL."""

import pytest

from bufferlab.engines.steps import Clients, Step
from bufferlab.measure.prepared import prepared
from bufferlab.replay.turns import Turn

NAMES = ["x.y/z", " two\twords\n ", 'mark"é', "other.t"]
QUOTED = ['"' + name.replace('"', '""') + '"' for name in NAMES]
DUMP = "".join(f"CREATE TABLE {name} AS SELECT 1 AS n;\n" for name in QUOTED) + (
    "CREATE SCHEMA other; CREATE TABLE other.t (n int);\n"
    "CREATE TABLE log (n int PRIMARY KEY, line char(900));\n"
    "/* a /* nested */\n\\c elsewhere\n*/\n"
    "ALTER DATABASE bufferlab SET random_page_cost = 2.5;\n"
)
FREE_SPACE_MAP = 5
"""At most so many pages of a table's map of free space are written, and then really read."""


@pytest.fixture(scope="module")
def dataset_and_settings(lab, tmp_path_factory):
    (dump := tmp_path_factory.mktemp("names") / "pg.sql").write_text(DUMP)
    values = {"disk_speed": "ssd", "controller": "virtio-scsi", "cache": "16M", "ram": "256M"}
    settings = lab.settings({"engine": "postgres", "dump": str(dump), "by_object": True, **values})
    return lab.dataset(settings), settings


@pytest.fixture(scope="module")
def database(lab, dataset_and_settings):
    dataset, settings = dataset_and_settings
    with prepared(lab.image(settings), dataset, settings) as database:
        database.start()
        yield database


def rows(first, count):
    return f"INSERT INTO log SELECT n, '' FROM generate_series({first}, {first + count - 1}) n"


def test_each_table_has_its_pages_under_its_own_name(database, dataset_and_settings):
    assert len(dataset_and_settings[0].table_bytes) == len(NAMES) + 2
    database.run_script("".join(f"TABLE {name};\n" for name in QUOTED))
    database.await_counts()
    reads = {name: found.physical_reads for name, found in database.objects().items()}
    assert [reads[name] for name in NAMES[:-1]] == [1, 1, 1]
    assert (reads['table "other.t"'], reads['table "other"."t"']) == (1, 0)


def test_the_planner_follows_the_machine_where_the_dump_is_silent(database):
    assert database.query("SHOW effective_cache_size; SHOW random_page_cost") == [
        ["192MB"],
        ["2.5"],
    ]
    assert database.choices() == {"from_machine": {"effective_cache_size": "192MB"}}


def test_a_new_page_is_no_miss_until_it_has_to_be_read(database):
    before = database.objects()["log"]
    statements = enumerate((rows(0, 400), rows(400, 400), "ANALYZE log"))
    lines = [Turn(0, [sql]).line(number, False) for number, sql in statements]
    assert 0 <= Clients(database).run(Step(), lines).counts["db_physical_reads"] <= FREE_SPACE_MAP
    assert 0 <= database.objects()["log"].since(before).physical_reads <= FREE_SPACE_MAP

    database.run_script(f"{rows(800, 800)};\n")
    database.guest.run("db stop; db start")
    database.run_script("SELECT MAX(line) FROM log;\n")
    database.await_counts()
    pages = 1600 // 8
    assert pages <= database.totals().counts["db_physical_reads"] <= pages + FREE_SPACE_MAP
