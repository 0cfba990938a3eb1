"""The benchmarks by name. Each ratio's two sides come from the same run, on the same host."""

import time
from collections.abc import Iterator
from pathlib import Path

from bufferlab.bench import builds, guests
from bufferlab.bench.processes import cost_of
from bufferlab.bench.ratios import Ratio
from bufferlab.build.lab import Lab
from bufferlab.results.store import load_results


def time_in_windows(lab: Lab, out: Path) -> Iterator[Ratio]:
    lab.dataset(lab.settings({"dataset": "large"}))
    folder = out / time.strftime("cache-size-%Y%m%d-%H%M%S")  # A new one, so that nothing resumes.
    wall = cost_of("run", "cache-size", "--out", folder).seconds
    windows = sum(row["seconds"] for row in load_results(folder).rows)
    yield Ratio("measuring / the default experiment", [windows], [wall], "s", at_least=0.5)


BENCHMARKS = {
    "windows": time_in_windows,
    "exec": guests.exec_overhead,
    "counters": guests.counter_cost,
    "replayer": guests.replayer_speed,
    "datasets": builds.dataset_builds,
    "builds": builds.image_builds,
}
