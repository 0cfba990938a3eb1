"""The closing words of `advise`, from made-up records."""

import tomllib

import pytest
from records import stored

from bufferlab.advice.answer import advice
from bufferlab.advice.question import experiment_text
from bufferlab.base.sizes import GIB
from bufferlab.engines.postgres.work import PostgresWork
from bufferlab.model.machine import load_machine
from bufferlab.model.settings import Settings
from bufferlab.report.answer import answer
from bufferlab.report.groups import SUSTAINED_TPS, groups_of

CELLS = "".join(f'[[cell]]\nname = "cache={n}M"\ncache = "{n}M"\n' for n in (64, 128, 256))
CELLS += '[[cell]]\nname = "an SSD"\ndisk_speed = "ssd"\ncache = "256M"\n'


def advised(folder, sustained):
    # By `tps` alone the largest would win: it has put its writes off.
    run = stored(folder, CELLS, lambda c, n: {"tps": 200 * c, "sustained_tps": sustained(c, n)})
    for record in run.records.values():
        record["objects"] = {
            "orders": {"kind": "table", "cached_pages": 1, "physical_reads": 9},
            "orders_pk": {"kind": "index", "cached_pages": 1, "physical_reads": 1},
        }
    return groups_of(run), advice(groups_of(run), ["an SSD"], "shared_buffers")


def test_the_choice_goes_by_sustained_throughput_and_the_report_agrees(tmp_path):
    groups, (misses, _, choice, ssd) = advised(tmp_path, lambda c, _: (50, 100, 101, 300)[c - 1])
    assert misses == "At 128M, the misses came from orders (table) 90%, orders_pk (index) 10%."
    assert (
        choice.startswith("Choose shared_buffers = 128M: at 100.0 sustained") and "shown" in choice
    )
    assert ssd.startswith("With an SSD and a cache of 256M: 300.0") and "3.00 times" in ssd
    assert answer(groups)[0].startswith("Choose cache = 128M") and answer(groups)[-1] == ssd


def test_a_choice_that_the_noise_does_not_allow_says_so(tmp_path):
    groups, (*_, choice, ssd) = advised(tmp_path, lambda c, n: 100 + 30 * ((c + n) % 3))
    assert "= 64M" in choice and "by the means alone" in choice and "no gain is shown" in ssd
    assert "Choose" not in answer(groups)[0]


def test_one_noisy_cell_does_not_hide_a_plain_gap_between_others(tmp_path):
    speeds = {1: (500, 501, 502), 2: (1000, 1003, 1001), 3: (700, 1100, 1500)}
    run = stored(tmp_path, "[sweep]\nclients = [1, 2, 3]", lambda c, n: {"tps": speeds[c][n - 1]})
    assert answer(groups_of(run))[0].startswith("clients=1 was slower than clients=2")


def test_throughput_under_one_a_second_keeps_two_digits(tmp_path):
    groups, (*_, choice, ssd) = advised(tmp_path, lambda c, _: (0.02, 0.042, 0.043, 0.5)[c - 1])
    assert "at 0.042 sustained" in choice and "(0.043, with" in choice and ": 0.50 sust" in ssd
    assert groups[0].show(SUSTAINED_TPS).startswith("0.020 ± 0.00")


@pytest.mark.parametrize(("machine", "largest"), [("study", "2048M"), ("modern", "6144M")])
def test_the_sizes_reach_as_far_as_each_machine_allows(machine, largest):
    text = experiment_text({}, Settings(ram="8G"), PostgresWork(), 50 * GIB, load_machine(machine))
    cells = {cell["name"]: cell for cell in tomllib.loads(text)["cell"]}
    assert list(cells)[3] == f"cache={largest}"
    assert ("twice the RAM" in cells) == (machine == "modern")
