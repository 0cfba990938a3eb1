"""Measures a user's own guest command, in place of the lab's workload."""

import math
import re
import shlex
from typing import Any

from bufferlab.base.files import digest_of
from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.measure.workloads.base import Phases, Workload
from bufferlab.measure.workloads.transactions import FiveTransactions
from bufferlab.model.image import Dataset
from bufferlab.vm.counters import snapshot, with_ratios
from bufferlab.vm.observation import observe

PREPARE_SECONDS = 6 * 3600
OUTPUT_KEPT = 20_000
_FIGURE = re.compile(r"^([a-z][a-z0-9_]{0,40})=([-+]?[0-9]+(?:\.[0-9]*)?(?:e[-+]?[0-9]+)?)$", re.M)


class Command(Workload):
    speed = "seconds"

    def identity(self, engine: Engine) -> str:
        return FiveTransactions(self.settings).identity(engine)  # `db run` replays them.

    def estimated_seconds(self) -> float:
        return 8  # Nothing in the file says.

    def run(
        self, database: Database, dataset: Dataset, seed: str, phases: Phases
    ) -> dict[str, Any]:
        guest, settings = database.guest, self.settings
        exports = "".join(f"export {k}={shlex.quote(v)}\n" for k, v in settings.environment)
        if settings.prepare:
            phases.begin("preparing")
            guest.run(f"{exports}{settings.prepare}\nsync", timeout=PREPARE_SECONDS, what="prepare")
        guest.set_disk_speed(settings.disk_speed)
        phases.begin("measuring")
        before = snapshot(guest)
        job = guest.agent.start(f"set -e\n{exports}{settings.command}")
        guest.agent.close_input()
        window = observe(guest, job, before)
        guest.require_success(job, "the command")
        results = {
            "seconds": window.seconds,
            **with_ratios(window.counts),
            **window.levels,
            **printed_figures(job.text),
            "workload_sha256": digest_of(
                [settings.prepare, settings.command, settings.environment]
            ),
        }
        return {"results": results, "series": window.series, "output": job.text[-OUTPUT_KEPT:]}


def printed_figures(output: str) -> dict[str, float]:
    """A line like `iops=120.5` becomes the column `out_iops`."""
    found = {f"out_{name}": float(number) for name, number in _FIGURE.findall(output)}
    return {name: number for name, number in found.items() if math.isfinite(number)}
