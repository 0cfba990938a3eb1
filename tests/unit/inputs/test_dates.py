"""The date that a dump tells."""

from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bufferlab.inputs.dump_dates import DateFinder
from bufferlab.model.dates import read_date

END = datetime(2026, 3, 10, 9, 30)


def rows(count, step, end=END):
    return [f"{n}\t{end - n * step}\n" for n in range(count)]


def date_of(lines):
    finder = DateFinder()
    for line in lines:
        finder.see(line.encode())
    return finder.found()[0]


HOURLY = rows(2000, timedelta(hours=1))


@pytest.mark.parametrize(
    "others",
    [
        [],
        ["2035-01-01 00:00:01\n", "2031-06-01 10:00:00\n"],
        ["2030-12-31 23:59:59\n", "9999-12-31 00:00:00\n", "2026-13-45 99:99\n"] * 2000,
        rows(100, timedelta(days=1), END + timedelta(days=101)),
        rows(5000, timedelta(days=1), datetime(2015, 1, 1, 12)),
        [f"{(END + timedelta(days=n % 900)).date()}\n" for n in range(2000)],
    ],
    ids=["alone", "strays", "never", "a thin future", "a long past", "due dates"],
)
def test_it_is_where_the_timestamps_end(others):
    assert date_of([*others, *HOURLY]) == "2026-03-10 09:30:00"


def test_bare_dates_decide_where_there_are_no_times():
    assert date_of(f"{(END - timedelta(days=n)).date()}\n" for n in range(50)) == "2026-03-10"


@pytest.mark.parametrize(
    "line",
    [
        "-- Dump completed on 2026-04-01  7:05:00\n",
        "-- Started on 2026-04-01 07:05:00 UTC\n",
        ";\n; Archive created at 2026-04-01 07:05:00 UTC\n",
    ],
)
def test_a_stated_date_comes_first(line):
    assert date_of([*HOURLY, line]) == date_of([line, *HOURLY]) == "2026-04-01 07:05:00"


def test_a_time_zone_is_heeded_and_no_timestamp_is_no_date():
    assert date_of(["'2026-03-10 23:30:00.25-05'"]) == "2026-03-11 04:30:00"
    assert date_of(["SELECT 2026 - 3;\n"]) == ""


@given(st.integers(1, 300), st.integers(60, 40 * 86400), st.randoms())
def test_evenly_spread_rows_end_at_the_last_in_any_order(count, seconds, random):
    lines = rows(count, timedelta(seconds=seconds), datetime(2026, 3, 10, 23, 59))
    random.shuffle(lines)
    assert date_of(lines) == "2026-03-10 23:59:00"


@given(st.text("0123456789-:+. T\n", max_size=60))
def test_whatever_is_found_is_a_date_that_the_setting_takes(text):
    found = date_of([f"2026-03-10{text}", f"-- Started on {text}"])
    assert not found or read_date(found) == found
