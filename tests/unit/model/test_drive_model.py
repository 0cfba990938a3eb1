"""The emulator's drive model, compiled by itself. Guests check it too, in tests/guest/vm/."""

import random
import statistics
import subprocess

import pytest
from helpers import CHECKOUT

from bufferlab.model.drive import fixed_rate, shipped_drive

# Each line is a pause after the last answer (or -1 for none at all), then a request.
HARNESS = r"""
#include <math.h>
#include <stdio.h>
#include <stdint.h>
static uint64_t MIN(uint64_t a, uint64_t b) { return a < b ? a : b; }
static uint64_t MAX(uint64_t a, uint64_t b) { return a > b ? a : b; }
#include "drive_model.h"
int main(void)
{
	static struct drive spindles[DRIVE_SPINDLES_MAX];
	struct drive_kind kind;
	u64 now = 0, due = 1000000000, first, sectors, *field = (u64 *)&kind;
	long long pause;
	int operation;

	while (field < (u64 *)(&kind + 1) && scanf("%lu,", field++));
	while (scanf("%lld %d %lu %lu", &pause, &operation, &first, &sectors) == 4) {
		now = pause < 0 ? now : due + pause;
		due = disk_due(&kind, spindles, now, operation, first, sectors);
		printf("%lu\n", due - now);
	}
}
"""
READ, WRITE, FLUSH = 0, 1, 3
PERIOD = shipped_drive("period")
TURN_MS = 60_000 / PERIOD.rpm


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    program = tmp_path_factory.mktemp("drive") / "model"
    command = ["gcc", "-xc", "-", "-I", CHECKOUT / "images/emulator", "-o", program, "-lm"]
    subprocess.run(command, input=HARNESS, text=True, check=True)

    def serve(drive, requests):
        text = "\n".join([drive.for_emulator, *(" ".join(map(str, each)) for each in requests)])
        done = subprocess.run([program], input=text, text=True, capture_output=True, check=True)
        return [int(line) / 1e6 for line in done.stdout.split()]

    return serve


def anywhere(count, end=PERIOD.sectors):
    return random.Random(1).sample(range(end), count)


def test_a_random_read_takes_a_mean_seek_and_half_a_turn(serve):
    times = serve(PERIOD, [(0, READ, at, 1) for at in anywhere(4000)])
    wanted = PERIOD.read_overhead_ms + PERIOD.mean_seek_ms + TURN_MS / 2
    assert statistics.fmean(times) == pytest.approx(wanted, rel=0.03)


def test_past_the_drives_end_no_seek_exceeds_the_longest(serve):
    times = serve(PERIOD, [(0, READ, at, 1) for at in anywhere(2000, 9 * PERIOD.sectors)])
    assert max(times) == pytest.approx(PERIOD.longest_seek_ms + TURN_MS, abs=0.3)


@pytest.mark.parametrize("operation", [READ, WRITE])
@pytest.mark.parametrize("sectors", [64, 2048])
@pytest.mark.parametrize(("start", "track"), [(0, 254), (PERIOD.sectors - 300_000, 167)])
def test_a_stream_goes_at_the_platters_rate(serve, operation, sectors, start, track):
    places = range(start, start + 204_800, sectors)
    times = serve(PERIOD, [(0, operation, at, sectors) for at in places])
    assert sum(times) == pytest.approx(204_800 / track * TURN_MS, rel=0.02)


def test_what_was_read_ahead_or_written_needs_no_platter(serve):
    requests = [(0, READ, 9_000_000, 8), (20_000_000, READ, 9_000_200, 8)]
    requests += [(0, WRITE, 100, 8), (0, READ, 100, 8)]
    first, *cached = serve(PERIOD, requests)
    assert first > 5 and max(cached) < 0.8


def test_a_flush_waits_for_the_platter_and_a_full_cache_for_room(serve):
    write, flush, again = serve(PERIOD, [(0, WRITE, 9_000_000, 8), *[(0, FLUSH, 0, 0)] * 2])
    assert write < 0.8 and flush > 5 and again < 0.8
    times = serve(PERIOD, [(0, WRITE, at, 8) for at in anywhere(1000)])
    assert statistics.fmean(times) == pytest.approx(PERIOD.mean_seek_ms + TURN_MS / 2, rel=0.05)


def test_an_ssd_overlaps_requests_and_a_fixed_rate_does_not(serve):
    at_once = [(0, READ, 0, 8)] + [(-1, READ, at, 8) for at in anywhere(979)]
    times = serve(shipped_drive("ssd"), at_once)
    assert (times[0], times[-1]) == pytest.approx((0.077, 10.07), rel=0.01)
    assert serve(fixed_rate(40), at_once)[:3] == [25, 50, 75]


def test_an_array_serves_its_stripes_side_by_side_and_one_stripe_in_turn(serve):
    array, stripe = shipped_drive("array"), 128
    one_turn = array.longest_seek_ms + 2 * TURN_MS
    across = serve(array, [(-1, READ, number * stripe, 32) for number in range(48)])
    along = serve(array, [(-1, READ, row * 48 * stripe, 32) for row in anywhere(48, 100_000)])
    assert max(across) < one_turn < 48 * array.shortest_seek_ms < max(along)


def test_a_flush_of_an_array_waits_for_the_spindle_that_was_written(serve):
    write, flush = serve(shipped_drive("array"), [(0, WRITE, 10**8 + 640, 8), (0, FLUSH, 0, 0)])
    assert write < 1 < PERIOD.shortest_seek_ms < flush


def test_another_track_of_the_cylinder_costs_a_head_switch(serve):
    draw = random.Random(1)
    requests = [(draw.randrange(10**7, 10**8), READ, -n % 4 * 600, 1) for n in range(2000)]
    instant = PERIOD.model_copy(update={"head_switch_ms": 0})
    means = [statistics.fmean(serve(drive, requests)) for drive in (PERIOD, instant)]
    assert means[0] - means[1] == pytest.approx(PERIOD.head_switch_ms, abs=0.15)


def test_a_drive_that_reads_on_arrival_has_the_sectors_just_before(serve):
    atlas = shipped_drive("atlas")
    places = [(track + 2) * 334 + 200 for track in anywhere(200, 2000)]
    requests = [(10**7, READ, at - back, 1) for at in places for back in (0, 4)]
    plain = atlas.model_copy(update={"read_behind_sectors": 0})
    hits = [sum(time < 0.4 for time in serve(drive, requests)[1::2]) for drive in (atlas, plain)]
    assert hits[0] > 180 and hits[1] < 20
