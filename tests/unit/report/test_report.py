"""Reports and tables, from made-up records."""

import re
import sys
from html.parser import HTMLParser

import pytest
from helpers import read_rows
from records import stored

from bufferlab.report.groups import groups_of
from bufferlab.report.page.headline import answer
from bufferlab.report.page.html import write_report
from bufferlab.stats.comparisons import Samples, holm
from bufferlab.stats.intervals import estimate

CONTRACT_COLUMNS = """cell repetition cache_mb transactions queries seconds tps latency_p50_ms
latency_p95_ms db_logical_reads db_physical_reads db_hit_ratio getblk_hits getblk_misses
getblk_hit_ratio page_hits page_misses page_hit_ratio data_read_bytes data_write_bytes
swap_in_pages swap_out_pages workload_sha256"""
SWEEP = '[sweep]\ncache = ["64M", "512M", "1536M"]'


def page_of(results):
    write_report(results)
    return results.report_path.read_text()


def test_intervals_and_tests_match_worked_examples():
    assert estimate([1, 2, 3]).half_width == pytest.approx(4.3027 / 3**0.5, rel=1e-4)
    assert estimate([5]).half_width is None and estimate([]) is None
    assert Samples([1, 2, 3], [4, 5, 6]).difference().p_value == pytest.approx(0.02131, rel=1e-3)
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_the_csv_has_the_promised_columns_and_leaves_a_ratio_of_nothing_empty(tmp_path):
    stored(tmp_path / "run", SWEEP, lambda *_: {"page_hit_ratio": None})
    rows = read_rows(tmp_path / "run")
    assert len(rows) == 9 and {*CONTRACT_COLUMNS.split(), "dataset", "ram"} <= rows[0].keys()
    assert (rows[0]["cache_mb"], rows[0]["page_hit_ratio"]) == ("64", "")
    assert re.fullmatch(r"0\.\d{4,}", rows[0]["db_hit_ratio"])


@pytest.mark.parametrize(("best", "swapping"), [(1, 3), (2, 3), (2, 1)])
def test_the_words_follow_the_numbers(tmp_path, best, swapping):
    def results(cell, repetition):
        speed = 100 if cell == best else 25 if cell == swapping else 99.9
        return {"tps": speed + (repetition - 2) / 2, "swap_reads": 500 * (cell == swapping)}

    run = stored(tmp_path / "run", SWEEP, results)
    names = [cell.name for cell in run.experiment.cells]
    page = page_of(run)
    smallest = names[min(best, 6 - best - swapping) - 1].replace("=", " = ")
    assert re.search(f'</h1>\\s*<p class="lead">Choose {smallest}:', page)
    assert f"likely reason why {names[swapping - 1]} was slow: it made 5.50" in page
    assert re.search(f"What swapping costs: with {names[swapping - 1]}.* 25% of the rate", page)
    assert all(f"Figure 4.{number}" in page for number in range(4, 10))


def test_titles_and_labels_stay_text_and_the_page_needs_no_network(tmp_path):
    title = "<script>alert(1)</script> & $x^$"
    cells = "".join(
        f"[[cell]]\nname = '{name}'\ncpus = {cpus}\n"
        for cpus, name in enumerate(["=1+1", "<img src=x> $\\frac$ 表", "@SUM(A1)"], 1)
    )
    run = stored(tmp_path / "run", f"title = '{title}'\n{cells}")
    tags, text, links = set(), [], []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            links.extend(value for name, value in attributes if name.endswith(("src", "href")))

        def handle_data(self, data):
            text.append(data)

    Reader().feed(page_of(run))
    assert "svg" in tags and not tags & {"script", "img", "link"}
    assert title in text and all(link.startswith("#") for link in links)
    assert {row["cell"][0] for row in read_rows(run.folder)} == {"'", "<"}


@pytest.mark.parametrize(("clock", "pooled"), [("host", False), ("virtual", True)])
def test_unlike_hosts_are_pooled_only_on_the_virtual_clock(tmp_path, clock, pooled):
    text = f'repetitions = 4\n[fixed]\nclock = "{clock}"'
    run = stored(tmp_path / "run", text, lambda _, n: {"tps": 10 if n < 3 else 90})
    for record in list(run.records.values())[2:]:
        record["host"] = record["host"] | {"kind": "faster", "name": "other"}
    page = page_of(run)
    assert ["10.0 ± 0.4" in page, "90.0 ± 4.0" in page] == [not pooled] * 2
    assert ("50.0 (0.0 to 123.5)" in page) == pooled


def test_the_report_says_where_the_host_or_the_cpu_showed_through(tmp_path):
    def results(cell, repetition):
        late = {(1, 1): 0.01, (2, 3): 0.04}.get((cell, repetition), 0)
        return {"late_ratio": late, "cpu_limited": cell == 3}

    page = page_of(stored(tmp_path / "run", SWEEP, results))
    assert "in 1 of the repetitions, with cache=512M: it finished up to 4%" in page
    assert "CPU was the limit with cache=1536M," in page
    assert "host was too slow" not in page_of(stored(tmp_path / "calm", SWEEP))


def test_one_repetition_or_none_still_gives_a_report(tmp_path):
    run = stored(tmp_path / "run", f"repetitions = 1\n{SWEEP}")
    assert "cannot be told from noise" in page_of(run)
    run.records.clear()
    assert "Repetitions that are missing: 3" in page_of(run)


def test_ten_times_the_cells_cost_about_ten_times_the_work(tmp_path):
    """Counts function calls, which a busy host does not change."""

    def calls_for(cells):
        count = 0

        def note(*_):
            nonlocal count
            count += 1

        sys.setprofile(note)
        try:
            sweep = f"[sweep]\ntransactions = {list(range(1, cells + 1))}"
            page_of(stored(tmp_path / str(cells), sweep))
        finally:
            sys.setprofile(None)
        return count

    assert calls_for(50) < 12 * calls_for(5)


@pytest.mark.parametrize(
    ("speeds", "noise", "words"),
    [
        ((50, 100, 60), 1, "clients=2 was the fastest, at 100.0"),
        ((50, 100, 99), 1, "clients=1 was slower than clients=2"),
        ((50, 60, 55), 20, "work differs: clients=3 made 3.00 data disk reads"),
    ],
)
def test_only_a_winner_that_can_be_told_from_the_rest_is_crowned(tmp_path, speeds, noise, words):
    def results(cell, repetition):
        return {"tps": speeds[cell - 1] + noise * (repetition - 2), "data_reads": 100 * cell}

    assert words in page_of(stored(tmp_path / "run", "[sweep]\nclients = [1, 2, 3]", results))


def test_a_headline_never_denies_what_its_table_shows(tmp_path):
    """One kind of read replaces another, so their sum is the same in both cells."""

    def results(cell, n):
        reads, swapped = ((143, 0), (53, 90))[cell - 1]
        return {"tps": 50 + cell + 4 * n, "data_reads": reads + n, "swap_reads": swapped}

    (headline,) = answer(groups_of(stored(tmp_path / "run", "[sweep]\ncpus = [1, 2]", results)))
    assert "cpus=1 made 1.45 data disk reads a transaction, against 0.55" in headline
    assert "cpus=2 made 0.90 swap disk reads a transaction, against 0.00" in headline
    assert re.search(r"1.02 times as fast \(0.8\d to 1.1\d\). About \d+ repetitions", headline)


def test_a_latency_far_under_a_millisecond_keeps_its_digits(tmp_path):
    run = stored(tmp_path / "run", "seed = 1", lambda _, n: {"latency_p95_ms": 0.036 + n / 1000})
    assert "0.038 ± 0.002" in page_of(run)


def test_a_tested_part_gets_no_banner_and_an_empty_table_is_left_out(tmp_path):
    run = stored(tmp_path / "run", SWEEP, lambda *_: {"log_writes": 0})
    run.images = {"default": {**run.images["default"]}}
    page = page_of(run)
    assert 'class="warning"' not in page and "Bytes and CPU" not in page
    run.images["default"]["caution"] = "UNTESTED, and never run by this project: kernel 2.4."
    assert "UNTESTED" in page_of(run)
