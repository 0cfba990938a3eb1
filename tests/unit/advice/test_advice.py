"""The cells that `advise` asks for, and its answer from made-up records."""

import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from markupsafe import escape
from records import fail, stored

from bufferlab.advice.answer import answer_to
from bufferlab.advice.question import Asked
from bufferlab.advice.scaling import Scale
from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import GIB, MIB
from bufferlab.engines.postgres.work import PostgresWork
from bufferlab.model.machine import load_machine
from bufferlab.model.settings import Settings
from bufferlab.report.groups import SUSTAINED_TPS, groups_of
from bufferlab.report.page.headline import answer
from bufferlab.report.page.html import write_report
from bufferlab.report.page.text import opening_as_text

BY_6_S = ", going by 6.0 s of the server's time."
HELPS = "What else would help, the most first"
SIZES = {f"cache={n}M": f"{n}M" for n in (64, 128, 256)}
CELLS = "".join(f'[[cell]]\nname = "{name}"\ncache = "{size}"\n' for name, size in SIZES.items())
CELLS += '[[cell]]\nname = "an SSD"\ndisk_speed = "ssd"\ncache = "256M"\n'
CELLS += '[[cell]]\nname = "cpus=4"\ncpus = 4\ncache = "256M"\n'


def advised(folder, figures, today="", fixed="", more="", **options):
    sizes = ", ".join(f'"{name}" = "{size}"' for name, size in SIZES.items())
    text = (
        f'[advice]\nsetting = "innodb_buffer_pool_size"\ntoday = "{today}"\nsizes = {{{sizes}}}\n'
    )
    # By `tps` alone the last would win: it has put its writes off.
    run = stored(
        folder,
        f"{text}{more}\n[fixed]\n{fixed}\n{CELLS}",
        lambda c, n: {"tps": 200 * c, "workload_sha256": str(n), **figures(c, n)},
        **options,
    )
    for record in run.records.values():
        record["objects"] = {
            "orders": {"kind": "table", "cached_pages": 1, "physical_reads": 9},
            "orders_pk": {"kind": "index", "cached_pages": 1, "physical_reads": 1},
        }
    return run, answer_to(run)


def sustained(*speeds):
    return lambda cell, _: {"sustained_tps": speeds[cell - 1]}


def test_the_answer_starts_from_todays_value_and_ranks_the_what_ifs(tmp_path):
    run, found = advised(tmp_path, sustained(50, 100, 101, 101, 303), today="cache=64M")
    page, figures = found.opening, found.as_json()
    assert page.headline == f"Raise innodb_buffer_pool_size from 64M to 128M{BY_6_S}"
    assert page.line == "innodb_buffer_pool_size = 128M"
    assert page.paragraphs[0].startswith("Against today's 64M: 2.00 times the throughput")
    assert {heading: [name for name, _ in lines] for heading, lines in page.what_ifs.items()} == {
        HELPS: ["cpus=4, at 256M"],
        "What showed no gain": ["An SSD, at 256M"],
    }
    assert page.what_ifs["What showed no gain"][0][1].startswith("no clear difference")
    assert "the misses came from orders (table) 90%, orders_pk (index) 10%." in page.reasons[1]
    assert (figures["value"], figures["today"]) == ("128M", "64M")
    assert figures["what_ifs"][0]["gain"] == pytest.approx(3) and figures["what_ifs"][0]["shown"]
    write_report(run, page)
    first_screen = run.report_path.read_text().partition("<h2>")[0]
    assert all(
        x in first_screen for x in (escape(page.headline), page.line, "Speeds do not carry over")
    )


@pytest.mark.parametrize(
    ("speeds", "today", "headline"),
    [
        ((99, 100, 101), "", "The size of X does not matter here: 64M is enough."),
        ((99, 100, 101), "cache=256M", "The size of X does not matter here: keep 256M."),
        ((50, 100, 101), "cache=256M", "Keep X at 256M: no other size is clearly better."),
        ((50, 100, 101), "", "Choose X = 128M."),
        ((100, 100, 50), "cache=256M", "Lower X from 256M to 64M."),
    ],
)  # fmt: skip
def test_no_change_is_advised_for_nothing(tmp_path, speeds, today, headline):
    _, found = advised(tmp_path, sustained(*speeds, 1, 1), today)
    assert found.opening.headline == headline[:-1].replace("X", "innodb_buffer_pool_size") + BY_6_S


def test_a_choice_that_the_noise_does_not_allow_says_so(tmp_path):
    _, found = advised(tmp_path, lambda c, n: {"sustained_tps": 100 + 30 * ((c + n) % 3)})
    assert "goes by the averages" in found.opening.paragraphs[0]
    assert found.opening.headline.startswith("No size of innodb_buffer_pool_size is shown to be")
    assert "repetitions would settle it" in found.opening.paragraphs[0]


@pytest.mark.parametrize(
    ("misses", "noise", "is_kept"), [(0, 30, True), (50, 30, False), (0, 0, False)]
)
def test_noise_alone_does_not_enlarge_a_cache_that_never_missed(tmp_path, misses, noise, is_kept):
    def figures(cell, number):
        speed = 100 + noise * (number - 2) if cell == 1 else 115
        return {"sustained_tps": speed, "db_physical_reads": misses}

    _, found = advised(tmp_path, figures, today=next(iter(SIZES)))
    assert (found.as_json()["value"] == found.as_json()["today"]) == is_kept
    assert ("It never missed" in found.opening.paragraphs[0]) == is_kept


@pytest.mark.parametrize("today", ["cache=64M", ""])
def test_memory_and_disks_gain_nothing_where_no_cell_used_a_disk(tmp_path, today):
    counts = [f"{disk}_{way}" for disk in ("data", "log", "swap") for way in ("reads", "writes")]
    idle = dict.fromkeys([*counts, "db_physical_reads"], 0)
    speeds = sustained(100, 115, 100, 115, 200)
    _, found = advised(tmp_path, lambda *each: speeds(*each) | idle, today=today)
    assert found.as_json()["value"] == "64M"
    cpus, ssd = found.as_json()["what_ifs"]
    assert cpus["gain"] == pytest.approx(2)
    assert ssd["gain"] is None and "nothing to gain" in ssd["why"]


def test_a_what_if_that_fails_has_no_gain_and_no_empty_heading_is_left(tmp_path):
    def figures(cell, _):
        return {"sustained_tps": 500 if cell == 4 else 100, "failed_transactions": cell == 4}

    run, _ = advised(tmp_path, figures, "cache=64M", only=lambda each: each.cell.number < 5)
    for each in run.pending():
        fail(run, each)
    found = answer_to(run)
    figures = found.as_json()
    assert [(x["name"], x["gain"]) for x in figures["what_ifs"]] == [
        ("cpus=4", None),
        ("an SSD", None),
    ]
    assert figures["failed"] == ["cpus=4", "an SSD"] and list(found.opening.what_ifs) == [
        "What failed"
    ]
    assert "error 42703 (no such column)" in opening_as_text(found.opening)


@pytest.mark.parametrize(
    ("swapping", "headline"), [(3, "Raise"), (1, "No size of innodb_buffer_pool_size is advised")]
)
def test_a_shrunken_guest_that_swaps_says_nothing_of_the_real_server(tmp_path, swapping, headline):
    def figures(cell, _):
        return {"sustained_tps": 100 * cell, "swap_reads": 50 * (cell == swapping)}

    _, found = advised(tmp_path, figures, "cache=64M", more="is_shrunk = true")
    assert found.opening.headline.startswith(headline) and found.as_json()["value"] != "256M"
    assert "shrunken server swapped" in str(found.opening)


def test_what_could_change_the_answer_comes_first_and_the_rest_is_folded_away(tmp_path):
    (tmp_path / "my.cnf").write_text("[mysqld]\nport = 1\nbasedir = /\nsome_novelty = 1")
    figures = {"sustained_tps": 100, "failed_transactions": 1}
    run, _ = advised(tmp_path / "run", lambda *_: figures, fixed='config = "my.cnf"')
    for record in run.records.values():
        del record["objects"]
    page = answer_to(run).opening
    assert "transactions failed" in page.not_copied[0] and "some_novelty" in page.not_copied[1]
    assert len(page.not_copied) == len(page.harmless) == 2 and "InnoDB" not in str(page.reasons)


def test_cells_that_hold_a_load_are_ranked_by_their_slowest_transactions(tmp_path):
    def figures(cell, _):
        most, slowest = ((150, 900), (400, 30), (410, 10), (800, 5), (420, 10))[cell - 1]
        return {"sustained_tps": min(200, most), "capacity_tps": most, "latency_p99_ms": slowest}

    run, found = advised(tmp_path, figures, "cache=64M", "rate = 200")
    assert found.opening.headline == f"Raise innodb_buffer_pool_size from 64M to 256M{BY_6_S}"
    load = found.opening.paragraphs[1]
    assert "does not hold 200 transactions a second: it ran, without pauses, 150" in load
    assert (
        "There is room for 2.0 times as many" in load
        and "2.00 times as quick" in found.opening.what_ifs[HELPS][0][1]
    )
    ssd, more_cpus = (lines[0][1] for lines in found.opening.what_ifs.values())
    assert ssd.endswith("is 1.95 times as high.") and "could do" not in more_cpus
    assert answer(groups_of(run))[0].startswith("an SSD had the lowest 99th percentile latency")


def test_one_noisy_cell_does_not_hide_a_plain_gap_between_others(tmp_path):
    speeds = {1: (500, 501, 502), 2: (1000, 1003, 1001), 3: (700, 1100, 1500)}
    run = stored(tmp_path, "[sweep]\nclients = [1, 2, 3]", lambda c, n: {"tps": speeds[c][n - 1]})
    assert answer(groups_of(run))[0].startswith("clients=1 was slower than clients=2")


def test_throughput_under_one_a_second_keeps_two_digits(tmp_path):
    run, found = advised(tmp_path, sustained(0.02, 0.042, 0.043, 0.5, 0.5))
    assert "0.042 transactions a second instead of 0.020" in found.opening.paragraphs[0]
    assert groups_of(run)[0].show(SUSTAINED_TPS) == "0.0200 ± 0.0002"


ASKED = Asked({}, Settings(), PostgresWork(), load_machine("modern"), 8 * GIB, 50 * GIB)


def cells_of(**changes):
    draft = replace(ASKED, **changes).draft(Path())
    document, files = tomllib.loads(draft.text), draft.other_files
    return {cell.pop("name"): cell for cell in document["cell"]}, document, files


@pytest.mark.parametrize(("machine", "largest"), [("study", "2G"), ("modern", "6G")])
def test_the_sizes_reach_as_far_as_each_machine_allows(machine, largest):
    cells, document, _ = cells_of(machine=load_machine(machine))
    assert list(cells)[3] == f"cache={largest}"
    assert ("twice the RAM" in cells) == (machine == "modern") != bool(document["advice"]["notes"])


@pytest.mark.parametrize(
    ("speed", "faster"),
    [("period", "ssd"), ("gp3", "nvme"), ("ssd", "nvme"), ("nvme", "faster-drive.toml")],
)
def test_a_faster_disk_is_always_tried(speed, faster):
    cells, _, files = cells_of(settings=Settings(disk_speed=speed))
    assert [cell["disk_speed"] for cell in cells.values() if "disk_speed" in cell] == [faster]
    assert list(files) == [faster] if faster.endswith(".toml") else not files


def test_each_what_if_differs_from_todays_cell_in_one_thing():
    cells, *_ = cells_of(
        today=128 * MIB, what_ifs=["cpus=8", "work_mem = '64MB'", "shared_buffers=3GB"]
    )
    assert cells["cpus=8"] == {"cache": "128M", "cpus": 8} and "cache=3G" in cells
    assert cells["work_mem='64MB'"] == {"cache": "128M", "options": {"work_mem": "64MB"}}
    with pytest.raises(BadInput, match="no such file"):
        cells_of(what_ifs=["add-index.sql"])


def test_a_sample_gets_its_share_of_the_memory_and_answers_at_full_size():
    sample = {"ram": 16 * GIB, "data": 10 * GIB, "full_size": 200 * GIB, "scale": Scale(0.05)}
    cells, document, _ = cells_of(**sample, today=GIB)
    assert cells["cache=4G"] == {"cache": "204M"} and document["fixed"]["ram"] == "971M"
    assert document["advice"]["today"] == "cache=1G" and "5.00%" in document["advice"]["notes"][0]
    with pytest.raises(BadInput, match="too little to scale to"):
        cells_of(**sample | {"scale": Scale(0.0001)})


def test_a_sample_gets_its_share_of_every_buffer():
    configured = {"wal_buffers": "512MB", "work_mem": "262144", "temp_buffers": "800kB"}
    sample = {"full_size": 200 * GIB, "scale": Scale(0.05), "what_ifs": ["work_mem=1GB"]}
    cells, document, _ = cells_of(**sample, settings=Settings(configured=configured))
    shrunk = {"wal_buffers": "26214kB", "work_mem": "13107kB", "temp_buffers": "800kB"}
    assert document["fixed"]["options"] == shrunk and document["advice"]["is_shrunk"]
    assert cells["work_mem=1GB"]["options"] == {"work_mem": "52428kB"}


def test_with_less_ram_the_cache_shrinks_too_and_is_set_against_todays():
    cells, document, _ = cells_of(ram=64 * GIB, today=48 * GIB, what_ifs=["ram=32G"])
    assert cells["ram=32G"] == {"cache": "24576M", "ram": "32768M"}
    assert document["advice"]["against"] == {"ram=32G": "cache=48G"}


@pytest.mark.parametrize(("rows", "is_advised"), [(10_300, True), (6_000, False)])
def test_a_replay_that_did_other_work_gets_no_advice(tmp_path, rows, is_advised):
    run, _ = advised(tmp_path, sustained(50, 100, 101, 101, 303), today="cache=64M")
    for record in run.records.values():
        sides = {
            "server": {"rows changed": 10_000, "misses": 9},
            "lab": {"rows changed": rows, "misses": 1},
        }
        record["proof"] = {"source": "counters", "lag": 0, **sides}
    found = answer_to(run)
    page, figures = found.opening, found.as_json()
    assert page.headline.startswith("The replay did other work than your server") != is_advised
    assert bool(figures["line"]) == is_advised == bool(figures["what_ifs"])
    assert figures["proof"]["rows_changed"] == {"server": 10_000, "lab": rows}
    write_report(run, page)
    for text in (opening_as_text(page), run.report_path.read_text().partition("<h2>")[0]):
        assert f"{rows:,}" in text and "same transactions" in text


@pytest.mark.parametrize(("waited", "is_said"), [(0.9, True), (0.1, False)])
def test_a_latency_that_is_mostly_the_logs_order_is_named_first(tmp_path, waited, is_said):
    figures = {
        "order_wait_seconds": waited,
        "latency_mean_ms": 10,
        "latency_p99_ms": 20,
        "capacity_tps": 90,
    }
    _, found = advised(tmp_path, lambda *_: figures, today="cache=64M", fixed="rate = 50")
    assert ("waited 9.0 ms for others" in found.opening.paragraphs[0]) == is_said


def test_a_replay_that_fell_behind_for_its_order_shows_no_gain(tmp_path):
    def figures(cell, _):
        behind = {"limited_by": "order", "capacity_tps": 30, "latency_p99_ms": 900}
        return {"capacity_tps": 90, "latency_p99_ms": 5} if cell > 5 else behind

    _, found = advised(tmp_path, figures, today="cache=64M", fixed="rate = 50")
    assert not any(each["gain"] for each in found.as_json()["what_ifs"])
    assert "fell behind by keeping the log's order" in opening_as_text(found.opening)
