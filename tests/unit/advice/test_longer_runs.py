"""The plan of a question, and what its longer runs decide. The records are made up."""

import pytest
from records import stored

from bufferlab.advice.answer import answer_to
from bufferlab.advice.draft import Draft
from bufferlab.advice.plan import Budget, Pace, with_longer_runs, with_trials
from bufferlab.model.settings import Settings

SIZES = {f"cache={n}M": f"{n}M" for n in (64, 128, 256)}
VACUUM = {"name": "vacuum", "cache": "64M", "options": {"innodb_purge_threads": 1}}
DRAFT = Draft(
    "Made up",
    {},
    [*({"name": name, "cache": size} for name, size in SIZES.items()), VACUUM],
    {"setting": "pool", "sizes": SIZES, "today": "cache=64M"},
)
PACE = Pace(setting_up=20, each=0.001, tps=500, new_pages=0)
COUNTS = {"instructions": 3e10, "transactions": 30_000, "seconds": 60, "db_changed_rows": 1}
COUNTS |= {f"{disk}_{x}": 0 for disk in ("data", "log", "swap") for x in ("reads", "writes")}
WORSE = [{"figure": "tps", "first": 110, "last": 90}]


def answered(folder, draft, speeds, worsening=(), **results):
    def figures(cell, _):
        return COUNTS | {"tps": speeds[cell - 1], "db_log_bytes": 60e6} | results

    run = stored(folder, draft.text, figures)
    for place, record in enumerate(run.records[key] for key in sorted(run.records)):
        record["whole_boot"] = {"instructions": 4e10, "requests": 0}
        record["cycle_limits"] = {"log_bytes": 1e9, "seconds": results.get("timeout")}
        record["batches"] = [{"tps": 100 + n} for n in (0, 1, 0, -1, 0)]
        record["drift"] = WORSE if place + 1 in worsening else []
    return answer_to(run)


def longer(folder, speeds, minutes=60, **results):
    verdict = answered(folder / "trials", DRAFT, speeds, **results).verdict
    return with_longer_runs(DRAFT, verdict, Budget(minutes, 2, Settings()))


@pytest.mark.parametrize(
    ("minutes", "rate", "logged", "length"),
    [
        (30, None, None, {"seconds": 60, "max_transactions": 300_000}),
        (1, None, None, {"seconds": 60, "max_transactions": 1000}),
        (30, 100, None, {"seconds": 60}),
        (30, 20_000, None, {"seconds": 12}),
        (30, None, 10**6, {"transactions": 30_000}),
        (30, None, 9000, {"transactions": 4500}),
        (30, 100, 5000, {"seconds": 40}),
    ],
)
def test_a_trial_is_a_minute_or_the_most_that_the_time_and_the_log_allow(
    minutes, rate, logged, length
):
    settings = Settings(rate=rate) if rate else Settings()
    budget = Budget(minutes, 2, settings, logged and (lambda _: logged))
    planned = with_trials(DRAFT, PACE, budget)
    assert planned.fixed == length and f"--minutes {minutes} and --jobs 2" in planned.text


def test_todays_size_the_choice_and_a_what_if_about_vacuum_run_for_ten_minutes(tmp_path):
    whole = longer(tmp_path, (250, 500, 500, 250))
    assert whole.text.startswith(DRAFT.text)
    assert [(x["name"], x["seconds"]) for x in whole.cells[4:]] == [
        (f"{name}, for longer", 600) for name in ("cache=64M", "cache=128M", "vacuum")
    ]


def test_two_cycles_are_enough_and_nothing_is_repeated_for_little_more(tmp_path):
    (cycles := tmp_path / "cycles").mkdir()
    assert longer(cycles, (500,) * 4, timeout=120).cells[-1]["checkpoint_cycles"] == 2
    assert longer(tmp_path, (500,) * 4, minutes=3) == DRAFT


def test_the_longer_runs_overrule_the_trials(tmp_path):
    whole = longer(tmp_path, (500,) * 4)
    figures = answered(tmp_path / "run", whole, (500,) * 4 + (300, 500, 300)).as_json()
    assert (figures["value"], figures["tps"], figures["sustained_tps"]) == ("128M", 500, None)
    assert figures["gain"]["shown"] and figures["gain"]["low"] < 5 / 3 < figures["gain"]["high"]
    assert figures["measured_seconds"] == 60 and len(figures["sizes"]) == 3


@pytest.mark.parametrize(
    ("worsening", "value", "words"),
    [((), "64M", "keep 64M"), ((1,), "128M", "Raise"), ((1, 2, 3), None, "is advised yet")],
)
def test_a_size_that_was_still_getting_worse_is_never_kept(tmp_path, worsening, value, words):
    answer = answered(tmp_path / "run", DRAFT, (100,) * 4, worsening)
    assert answer.as_json()["value"] == value and words in answer.opening.headline
    assert ("from 110.0 to 90.0 transactions" in str(answer.opening)) == bool(worsening)


@pytest.mark.parametrize("seconds", [0, 5])
def test_a_what_if_about_vacuum_is_judged_only_by_windows_that_held_it(tmp_path, seconds):
    (what_if,) = answered(
        tmp_path / "run", DRAFT, (100, 100, 100, 200), vacuum_seconds=seconds
    ).as_json()["what_ifs"]
    assert what_if["gain"] == pytest.approx(2) if seconds else "held no vacuum" in what_if["why"]
