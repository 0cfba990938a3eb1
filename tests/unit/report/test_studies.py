"""The shipped experiments, the scorecard, and the report's parts that serve them."""

import json
import re
import shutil
from dataclasses import asdict

import pytest
from helpers import CHECKOUT, MODERN_EXPERIMENTS, bufferlab
from records import IMAGE, stored

from bufferlab.base.errors import BadInput
from bufferlab.inputs.sources import shipped
from bufferlab.lab.checking import load_experiment
from bufferlab.measure.workloads.command import printed_figures
from bufferlab.model.profile import load_profile
from bufferlab.report.claims import verdicts
from bufferlab.report.groups import groups_of
from bufferlab.report.page.html import write_report
from bufferlab.report.page.objects import advice, usages
from bufferlab.report.page.text import summary_table
from bufferlab.report.scorecard.markdown import scorecard, update_page

STUDIES = {name: path for name, path in shipped().items() if name not in MODERN_EXPERIMENTS}
COUNTS = {"N": 9, "DB": 7, "OS": 5, "P": 4, "C": 8, "K": 5}
CLAIM_IDS = sorted(f"{paper}{n + 1}" for paper, count in COUNTS.items() for n in range(count))
CLAIM = """
[sweep]
cpus = [1, 2]
[[claim]]
id = "X1"
source = "a | b"
says = "<b>two</b> are faster"
test = [{ measure = "tps", cell = "cpus=2", over = "cpus=1", at_least = 1.1 }]
"""


def test_the_shipped_files_hold_each_claim_once_about_cells_that_they_have():
    experiments = [load_experiment(path, load_profile()) for path in STUDIES.values()]
    claims = [claim for experiment in experiments for claim in experiment.claims]
    assert sorted(claim.id for claim in claims) == CLAIM_IDS
    # Or a run on another machine would read as refuting the paper.
    assert [claim.id for claim in claims if not claim.published] == []
    for experiment in experiments:
        named = {name for claim in experiment.claims for name in claim.cells_named}
        assert named <= {cell.name for cell in experiment.cells}


@pytest.mark.parametrize(
    ("page", "names", "profile"),
    [
        ("scorecard.md", set(STUDIES), "default"),
        ("scorecard-modern.md", set(MODERN_EXPERIMENTS) - {"innodb-cliff", "side-load"}, "modern"),
    ],
)
def test_a_published_scorecard_is_one_whole_run_of_one_commit(page, names, profile, tmp_path):
    experiments = {name: load_experiment(shipped()[name], load_profile(profile)) for name in names}
    scored = {name: each for name, each in experiments.items() if each.claims}
    text = (CHECKOUT / "docs" / page).read_text()
    claims = sorted(claim.id for each in scored.values() for claim in each.claims)
    assert sorted(re.findall(r"^\| \*\*(\w+)\*\*", text, re.M)) == claims
    assert sorted(re.findall(r"EXPERIMENT=([\w-]+)", text)) == sorted(scored)
    sections = {x["title"]: x for x in json.loads((CHECKOUT / f"docs/{page}.json").read_bytes())}
    for experiment in scored.values():
        section = sections[experiment.title]
        assert [x["id"] for x in section["claims"]] == [x.id for x in experiment.claims]
        assert set(section["digits"]) == {each.label for each in experiment.in_rounds()}
    (commit,) = {commit for section in sections.values() for commit in section["commits"]}
    assert re.fullmatch(r"[0-9a-f]+", commit) and f"commit {commit}." in text
    for path in (CHECKOUT / "docs").glob(f"{page}.*"):
        shutil.copy(path, tmp_path)
    update_page(tmp_path / page, [])
    assert (tmp_path / page).read_text() == text


def test_a_contradiction_names_the_counter_that_changed_and_text_stays_text(tmp_path):
    def results(cell, repetition):
        return {"tps": 100 + repetition, "data_reads": 50 * cell + repetition}

    run = stored(tmp_path / "run", CLAIM, results)
    assert verdicts(run)[0].counters == (
        "From cpus=1 to cpus=2: Data disk reads a transaction: 0.52 to 1.02.",
    )
    page = scorecard([run])
    assert "| contradicted | 1 | X1 |" in page and r"\<b\>two\</b\> are faster | a \| b |" in page


def test_a_new_run_replaces_its_own_part_of_a_scorecard_and_no_other(tmp_path):
    def run(folder, title, gain):
        text = f'title = "{title}"\n{CLAIM.replace("X1", title)}'
        return stored(tmp_path / folder, text, lambda cell, n: {"tps": 100 * gain**cell + n})

    old, other, new = run("old", "A", 1), run("other", "AB", 1), run("new", "A", 2)
    page = tmp_path / "page.md"
    update_page(page, [old, other])
    assert "| contradicted | 2 | A, AB |" in page.read_text()
    update_page(page, [new])
    assert page.read_text() == f"{scorecard([new, other])}\n"
    assert "| reproduced | 1 | A |" in page.read_text()
    page.write_text("My notes")
    with pytest.raises(BadInput, match="not a scorecard"):
        update_page(page, [new])
    assert page.read_text() == "My notes"


@pytest.mark.parametrize(
    ("base", "engines", "variables"),
    [
        ("default", ["mariadb"], ""),
        ("default", ["mariadb", "postgres"], ""),
        ("default", ["postgres"], " ENGINE=postgres"),
        ("modern", ["postgres"], " PROFILE=modern ENGINE=postgres"),
    ],
)
def test_a_scorecard_gives_a_command_that_make_takes(base, engines, variables, tmp_path):
    run = stored(tmp_path / "run", CLAIM)
    profiles = [load_profile(base).with_parts(engine=engine) for engine in engines]
    run.images = {each.name: IMAGE | {"profile": asdict(each)} for each in profiles}
    assert f"`make run-experiment EXPERIMENT=FILE.toml{variables}`" in scorecard([run])


def test_a_run_is_checked_against_a_page_in_every_column_but_the_hosts(tmp_path):
    def check(name, text=CLAIM, **changed):
        def results(cell, n):
            return {"tps": 10 + n} | (changed if cell == n == 2 else {})

        stored(tmp_path / name, text, results)
        return bufferlab("scorecard", "--check", "page.md", name, cwd=tmp_path)

    ours = stored(tmp_path / "ours", CLAIM, lambda _, n: {"tps": 10 + n})
    for record in ours.records.values():
        record["host"]["commit"] = "abc1234"
    assert "page.md.json is missing" in check("early").stderr
    update_page(tmp_path / "page.md", [ours])
    assert "commit abc1234" in (tmp_path / "page.md").read_text()
    same = check("same", wall_seconds=99)
    assert same.returncode == 0 and "equal in every figure of 6 repetitions" in same.stdout
    tested, untested = check("tested", tps=12.000001), check("untested", swap_reads=77)
    assert tested.returncode == untested.returncode == 1 and "abc1234" in tested.stdout
    assert "cpus=2, repetition 2: the page has tps=12 " in tested.stdout
    assert "tps=12.000001" in tested.stdout and untested.stdout.count("the page has") == 1
    assert check("other", f'title = "Other"\n{CLAIM}').returncode == 2


def test_advice_follows_the_shares_of_cache_and_of_reads(tmp_path):
    run = stored(tmp_path / "run", "[fixed]\nby_object = true")
    objects = {"resident": (600, 50), "polluter": (100, 650), "even": (299, 300), "speck": (1, 0)}
    for record in run.records.values():
        record["objects"] = {
            name: {"kind": "table", "cached_pages": pages, "physical_reads": reads}
            for name, (pages, reads) in objects.items()
        }
    found = usages(groups_of(run)[0])
    assert [(usage.name, usage.advice) for usage in found] == [
        *(("polluter", "recycle"), ("even", ""), ("resident", "keep"), ("speck", ""))
    ]
    assert advice(found, 1 << 20).startswith(
        "Keep resident: 60% of the cached pages (600 MB), and 5%"
    )


def test_a_commands_figures_are_read_tabled_and_plotted(tmp_path):
    printed = "took_ms=1.5\nnote: x=1\nwords=many\nhuge=1e999\nDown=2\nchange=-2e3\n"
    assert printed_figures(printed) == {"out_took_ms": 1.5, "out_down": 2, "out_change": -2000}
    run = stored(tmp_path / "run", 'title = "T"\n[fixed]\ncommand = "true"')
    for record in run.records.values():
        record["results"] = {"seconds": 2.0, "out_took_ms": 1.5}
    write_report(run)
    assert "Took (ms)" in summary_table(run)
    assert run.report_path.read_text().count("Took (ms)") >= 3


def test_three_sizes_of_database_get_the_studys_first_figures(tmp_path):
    sweep = '[sweep]\ncache = ["64M", "256M"]\ndataset = ["small", "medium", "large"]'
    write_report(run := stored(tmp_path / "run", sweep))
    assert "Figure 4.2, the medium database" in run.report_path.read_text()


def test_a_page_is_made_from_its_data_file_and_is_kept_if_that_is_lost(tmp_path):
    update_page(page := tmp_path / "page.md", [stored(tmp_path / "run", CLAIM)])
    written = page.read_text()
    page.write_text("# Scorecard\nThe data file decides, and not this page.")
    update_page(page, [])
    assert page.read_text() == written
    (tmp_path / "page.md.json").unlink()
    with pytest.raises(BadInput, match="is missing"):
        update_page(page, [])
    assert page.read_text() == written


def test_a_reader_gets_the_citation_the_plot_and_only_a_cause_that_fits_the_verdict(tmp_path):
    text = CLAIM.replace("at_least = 1.1", "at_least = 1.1, published = 1.5").replace("|", "x: y")
    run = stored(tmp_path / "run", text, lambda cell, n: {"tps": 100 * 2**cell + n / 100})
    (tmp_path / "page.md.toml").write_text(
        'sources."a x: y b" = "A, *On B*"\nreproduced.X1 = "Both work"\ncontradicted.X1 = "Stale"'
    )
    update_page(page := tmp_path / "page.md", [run])
    shown, folded = page.read_text().split("<details>")
    assert "A, *On B*" in shown and "(page.md.svg)" in shown and "Stale" not in shown
    assert "| Transactions a second: 2.00 times | **reproduced**<br>Both work |" in shown
    assert "wanted at least 1.1" in folded and "wanted" not in shown
    assert "X1 Transactions a second" in (tmp_path / "page.md.svg").read_text()


def test_a_ratio_over_zero_is_put_in_words(tmp_path):
    text = CLAIM.replace('"tps"', '"swap_reads"')
    run = stored(tmp_path / "run", text, lambda cell, n: {"swap_reads": (cell - 1) * (256 + n)})
    shown = scorecard([run]).partition("<details>")[0]
    assert ": some, against none |" in shown


def test_every_cell_leaves_out_one_with_no_event_but_not_one_with_no_result(tmp_path):
    text = CLAIM.replace('"tps", cell = "cpus=2", over = "cpus=1"', '"page_hit_ratio"')
    ratios = {1: 1.0, 2: None}
    run = stored(
        tmp_path / "run",
        text.replace("1.1", "0.9"),
        lambda cell, _: {"page_hit_ratio": ratios[cell]},
    )
    assert verdicts(run)[0].outcome == "reproduced"
    assert "page_hit_ratio at cpus=2 has no event, and is left out" in verdicts(run)[0].evidence
    for key, record in run.records.items():
        if key.startswith("cell0002"):
            record["results"] = {"out_of_memory": 1}
    assert verdicts(run)[0].outcome == "inconclusive"
