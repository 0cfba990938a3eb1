"""What a report says of its windows. The records are made up."""

from records import IMAGE, stored

from bufferlab.report.claims import verdicts
from bufferlab.report.groups import groups_of
from bufferlab.report.page.html import write_report
from bufferlab.report.windows import housekeeping_in_words, limit_in_words

SWEEP = '[fixed]\nengine = "mariadb"\n[sweep]\ncache = ["64M", "128M"]\n'
CLAIM = """[[claim]]
id = "A"
source = "nobody"
says = "It is fast"
test = [{measure = "sustained_tps", at_least = 1}]
"""


def test_the_first_screen_has_a_short_windows_length_and_what_it_put_off(tmp_path):
    run = stored(tmp_path / "run", SWEEP, lambda c, _: {"flush_bytes": c * 4e6, "flush_seconds": c})
    write_report(run)
    first_screen = run.report_path.read_text().partition("<h2>")[0]
    assert "Each window was 2.0 s" in first_screen and "sustained" not in first_screen.lower()
    assert "cache=128M put off the most writing: 8.0 MB, which took 2.0 s" in first_screen


def test_a_size_that_was_getting_worse_is_passed_over_and_its_drift_is_told(tmp_path):
    run = stored(tmp_path / "run", SWEEP)
    for record in groups_of(run)[0].records:
        record["drift"] = [{"figure": "tps", "first": 60, "last": 40}]
    write_report(run)
    page = run.report_path.read_text()
    assert "Choose cache = 128M" in page and "it went from 60.0 to 40.0 transactions" in page


def test_a_claim_on_cycles_that_no_window_held_says_what_to_set(tmp_path):
    (verdict,) = verdicts(stored(tmp_path / "run", SWEEP + CLAIM))
    assert verdict.outcome == "not testable" and "set checkpoint_cycles" in verdict.evidence[0]


def test_it_says_whether_housekeeping_hurt_the_slowest_transactions(tmp_path):
    figures = {"checkpoint_seconds": 1, "checkpoint_p99_ms": 40, "no_checkpoint_p99_ms": 4}
    (group, _) = groups_of(stored(tmp_path / "run", SWEEP, lambda *_: figures))
    words = housekeeping_in_words(group, 0.2)
    assert words.startswith("Flushing hurt") and "Purge did not run" in words


def test_housekeeping_is_not_blamed_for_the_queue_of_a_load_that_is_not_held(tmp_path):
    figures = {"checkpoint_seconds": 1, "checkpoint_p99_ms": 40, "no_checkpoint_p99_ms": 4}
    text = SWEEP.replace("[sweep]", "rate = 100\n[sweep]")
    run = stored(tmp_path / "run", text, lambda c, _: figures | {"capacity_tps": 80 * c})
    behind, holding = (housekeeping_in_words(group, 0.2) for group in groups_of(run))
    assert behind.startswith("Flushing ran, but the growing queue")
    assert holding.startswith("Flushing hurt")


def test_an_older_releases_sustained_figures_are_shown_as_estimates(tmp_path):
    image = IMAGE | {"method": IMAGE["method"] | {"estimates": True}}
    figures = {"sustained_tps": 40, "cycle_transactions": 9000}
    write_report(run := stored(tmp_path / "run", SWEEP, lambda *_: figures, image=image))
    page = run.report_path.read_text()
    assert "40.0 sustained transactions a second (estimated)" in page and "not measured" in page


def test_clients_that_mostly_wait_for_locks_are_not_called_too_few(tmp_path):
    def figures(cell, _):
        waits = {"wait_running_us": 1000, "wait_lock_us": 9000 if cell == 1 else 10}
        return {"limited_by": "clients", "wait_turn_us": 99000, **waits}

    locked, few = map(limit_in_words, groups_of(stored(tmp_path / "run", SWEEP, figures)))
    assert "each other's locks" in locked and few.startswith("the number of clients")
