"""The runs are stand-ins. tests/guest/measure/test_long_run.py has real ones."""

from types import SimpleNamespace

import pytest

from bufferlab.measure.watching import Run, without_first_costs


@pytest.mark.parametrize(
    ("rates", "images", "kept"),
    [
        ([4693, 1884, 724, 587, 427, 397, 352], 0, [587, 427, 397]),
        ([300, 900, 300, 300], 0, [300, 900, 300]),
        ([200, 200, 200], 0, [200, 200]),
        ([0, 0], 0, [0]),
        ([900, 300], 0, []),
        ([9000, 4000, 1000], 50, [9000, 4000]),
    ],
)
def test_only_first_runs_that_logged_far_more_are_left_out(rates, images, kept):
    runs = [Run(SimpleNamespace(transactions=100), 100 * rate, 0) for rate in rates]
    logged = [(run, SimpleNamespace(images=images)) for run in runs[:-1]]
    assert [run.log_bytes // 100 for run, _ in without_first_costs(logged, runs)] == kept
