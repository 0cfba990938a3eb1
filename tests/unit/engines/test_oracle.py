"""Oracle XE's settings and SQL, without Oracle. Every output here is a stand-in of our own."""

import subprocess
from pathlib import Path

import pytest

from bufferlab.base.paths import RESOURCES
from bufferlab.engines.database import split_rows
from bufferlab.engines.oracle.engine import OracleXE
from bufferlab.engines.registry import engine_of
from bufferlab.inputs.settings import read_settings
from bufferlab.model.profile import load_profile
from bufferlab.model.setting_types import SettingError

ENGINE = OracleXE("sarge")
GUEST_FILES = RESOURCES / "workload/engines/oracle-xe"


def test_the_profile_finds_the_engine() -> None:
    assert engine_of(load_profile("default", engine="oracle-xe")) == ENGINE


@pytest.mark.parametrize(
    ("values", "fits"),
    [
        ({"cache": "880M"}, True),
        ({"cache": "884M"}, False),
        ({"cache": "4G"}, False),
        ({"cache": "400M", "keep_cache": "400M", "recycle_cache": "80M"}, True),
        ({"cache": "400M", "keep_cache": "400M", "recycle_cache": "84M"}, False),
        ({"cache": "880M", "options": {"large_pool_size": "1M"}}, False),
        ({"cache": "896M", "options": {"pga_aggregate_target": "16M"}}, True),
    ],
)
def test_cells_past_one_gigabyte_are_left_out(values: dict[str, object], fits: bool) -> None:
    reason = ENGINE.reason_to_leave_out(read_settings(values))
    assert reason == "" if fits else "limit of 1 GB" in reason


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"cache": "66M"}, "cache: .* steps of 4M"),
        ({"keep_cache": "6M"}, "keep_cache: .* steps of 4M"),
        ({"options": {"db_cache_size": "64M"}}, "set cache instead"),
        ({"options": {"shared_pool_size": "1.5G"}}, "takes a size"),
        ({"options": {"optimizer_mode": "'first_rows'"}}, "without quotes"),
        ({"by_object": True, "options": {"statistics_level": "BASIC"}}, "keeps no reads"),
    ],
)
def test_what_oracle_cannot_honour_is_refused(values: dict[str, object], words: str) -> None:
    with pytest.raises(SettingError, match=words):
        ENGINE.check(read_settings(values))


def test_parameters_follow_the_settings() -> None:
    options = {"timed_statistics": False, "db_cache_advice": True, "nls_date_format": "YYYY-MM"}
    settings = read_settings({"io": "direct", "keep_cache": "64M", "options": options})
    ENGINE.check(settings)
    text = ENGINE.options_text(ENGINE.variables(settings))
    assert set(text.splitlines()) >= {
        "sga_target = 0",
        "db_keep_cache_size = 64M",
        "filesystemio_options = directio",
        "timed_statistics = false",
        "db_cache_advice = on",
        "nls_date_format = 'YYYY-MM'",
    }
    assert "recycle" not in text
    assert ENGINE.load_variables(settings) == ENGINE.load_variables(read_settings({}))


def test_a_table_takes_its_index_into_its_pool() -> None:
    pools = {"keep_cache": "8M", "keep": "stock", "recycle_cache": "8M", "recycle": "payment"}
    assert ENGINE.after_start_sql(read_settings(pools)).splitlines() == [
        "ALTER TABLE stock STORAGE (BUFFER_POOL KEEP);",
        "ALTER INDEX stock_pk STORAGE (BUFFER_POOL KEEP);",
        "ALTER TABLE payment STORAGE (BUFFER_POOL RECYCLE);",
    ]
    assert "CONSTRAINT stock_pk PRIMARY KEY" in ENGINE.keys_sql()


def batch(tmp_path: Path, printed: str, status: int = 0) -> subprocess.CompletedProcess[str]:
    """The real engine_batch, over a stand-in for SQL*Plus that prints this."""
    (tmp_path / "printed").write_text(printed)
    script = f'set -e; . "$0"; run_sqlplus() {{ cat printed; return {status}; }}; engine_batch'
    return subprocess.run(
        ["sh", "-c", script, GUEST_FILES / "verbs.sh"], cwd=tmp_path, capture_output=True, text=True
    )


def test_parameters_are_read_back_from_stand_in_output(tmp_path: Path) -> None:
    shown = {
        "processes": "150",
        "shared_pool_size": "100663296",
        "large_pool_size": "12582912",
        "java_pool_size": "0",
        "sga_target": "0",
        "event": "",
        "disk_asynch_io": "FALSE",
        "filesystemio_options": "NONE",
        "db_block_size": "8192",
        "db_cache_size": "67108864",
        "db_cache_advice": "OFF",
        "_db_cache_pre_warm": "FALSE",
        "db_file_multiblock_read_count": "16",
        "job_queue_processes": "0",
        "cursor_sharing": "FORCE",
        "pga_aggregate_target": "33554432",
    }
    printed = "".join(f"{name:80}|{value}\n" for name, value in shown.items())
    rows = split_rows(batch(tmp_path, printed).stdout)
    rounded_up = read_settings({"cache": "64M", "options": {"large_pool_size": "10M"}})
    assert ENGINE.not_in_effect(rounded_up, rows) == []
    assert ENGINE.not_in_effect(read_settings({"cache": "60M", "keep_cache": "4M"}), rows) == [
        "db_cache_size is 67108864, not 60M",
        "db_keep_cache_size is unknown to the server, not 4M",
    ]


def test_stand_in_numbers_lose_their_padding(tmp_path: Path) -> None:
    printed = f"{100000:30}|{10000049731234:30}\n\n{7340032:30}\n"
    rows = split_rows(batch(tmp_path, printed).stdout)
    assert rows == [["100000", "10000049731234"], ["7340032"]]


@pytest.mark.parametrize(
    ("printed", "status"), [("ERROR at line 1:\nORA-00942: no table", 1), ("SP2-0734: what?", 0)]
)
def test_a_stand_in_error_fails_the_batch(tmp_path: Path, printed: str, status: int) -> None:
    result = batch(tmp_path, printed, status)
    assert (result.returncode, result.stdout, result.stderr) == (1, "", f"{printed}\n")
