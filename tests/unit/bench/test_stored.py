"""The benchmarks' figures, and the manual's tables of them."""

import json
import shutil

import pytest
from helpers import CHECKOUT

from bufferlab.base.errors import BadInput
from bufferlab.bench import stored
from bufferlab.bench.figures import Figure
from bufferlab.bench.suite import BENCHMARKS

PAGE = "All are of commit none.\n\n<!-- bench: speed -->\n| old |\n\nText.\n"


@pytest.mark.parametrize(
    ("figure", "text"),
    [
        (Figure("", "", [2345.6]), "2,346"),
        (Figure("", "", [57, 58, 59]), "58.0 ± 2.5"),
        (Figure("", "", []), "none"),
        (Figure("", "", [3], [2], form="sides"), "3.00 / 2.00 = 1.50"),
        (Figure("", "", [19], [20], form="count"), "19 of 20"),
        (Figure("", "", [9, 13, 17], [10, 10, 10]), "1.26 (0.57 to 2.78)"),
    ],
)
def test_a_figure_reads_as_a_person_would_write_it(figure, text):
    assert str(figure) == text


@pytest.mark.parametrize(("passes", "is_missed"), [(18, True), (19, False), (0, True)])
def test_a_target_includes_its_end(passes, is_missed):
    assert Figure("", "", [passes], [20], at_least=1 - 1 / 20).is_missed == is_missed


@pytest.fixture
def bench(tmp_path, monkeypatch):
    for name in stored.PAGES:
        (tmp_path / name).write_text(PAGE)

    def run(name, commit):
        monkeypatch.setattr(stored, "commit_of", lambda _: commit)
        figures = [Figure("a", "x", [2], [1], at_most=1), Figure("b", "y", [7])]
        stored.store(tmp_path / "results", name, figures, 1)
        stored.update_pages(tmp_path, tmp_path / "results")
        return (tmp_path / stored.PAGES[0]).read_text()

    return run


def test_a_page_gets_the_table_and_the_commit_and_keeps_its_text(bench):
    table = "|  | x | y |\n|---|---|---|\n| a | **2.00** |  |\n| b |  | 7.00 |\n"
    assert bench("speed", "abc1234") == PAGE.replace("none", "abc1234").replace("| old |\n", table)


@pytest.mark.parametrize(("name", "commit"), [("cpus", "def5678"), ("speed", "abc1234-dirty")])
def test_figures_of_another_commit_or_of_edits_change_nothing(bench, tmp_path, name, commit):
    page = bench("speed", "abc1234")
    with pytest.raises(BadInput, match=f"{name}: {commit}"):
        bench(name, commit)
    assert (tmp_path / stored.PAGES[0]).read_text() == page
    assert list(json.loads((tmp_path / stored.STORE).read_text())) == ["speed"]


def test_the_manuals_tables_are_the_stored_figures_and_no_benchmark_goes_unstated(tmp_path):
    for name in (*stored.PAGES, stored.STORE):
        shutil.copy(CHECKOUT / "docs" / name, tmp_path)
    pages = [(tmp_path / name).read_text() for name in stored.PAGES]
    stored.update_pages(tmp_path, tmp_path / "none")
    assert [(tmp_path / name).read_text() for name in stored.PAGES] == pages
    # The fit's figures are a CPU's file.
    assert {*stored.TABLE.findall("".join(pages)), "cpu-fit"} == set(BENCHMARKS)
