"""Measures a user's own guest command, in place of the lab's workload."""

import math
import random
import re
import shlex
from typing import Any

from bufferlab.base.files import digest_of
from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.measure.workloads.base import Phases, Workload
from bufferlab.measure.workloads.transactions import FiveTransactions
from bufferlab.model.image import Dataset
from bufferlab.vm import drives
from bufferlab.vm.counters import snapshot
from bufferlab.vm.observation import observe

PREPARE_SECONDS = 6 * 3600
OUTPUT_KEPT = 20_000
_FIGURE = re.compile(r"^([a-z][a-z0-9_]{0,40})=([-+]?[0-9]+(?:\.[0-9]*)?(?:e[-+]?[0-9]+)?)$", re.M)


class Command(Workload):
    speed = "seconds"

    def identity(self, engine: Engine) -> str:
        return FiveTransactions(self.settings).identity(engine)  # `db run` replays them.

    def estimated_seconds(self) -> tuple[float, float]:
        return 0, 8  # Nothing in the file says.

    @property
    def _exports(self) -> str:
        return "".join(f"export {k}={shlex.quote(v)}\n" for k, v in self.settings.environment)

    def set_up(self, database: Database, dataset: Dataset, phases: Phases) -> None:
        if self.settings.prepare:
            phases.begin("preparing")
            script = f"{self._exports}{self.settings.prepare}\nsync"
            database.guest.run(script, timeout=PREPARE_SECONDS, what="prepare")

    def run(self, database: Database, seed: str, phases: Phases) -> dict[str, Any]:
        guest, settings = database.guest, self.settings
        drives.slow_down(guest, settings)
        if guest.agent.virtual:  # Or every repetition would meet the platters and timers alike.
            guest.agent.wait_until(lambda: False, random.Random(seed).random())
        phases.begin("measuring")
        before = snapshot(guest)
        job = guest.agent.start(f"set -e\n{self._exports}{settings.command}")
        guest.agent.close_input()
        window = observe(guest, job, before, job.began)
        guest.require_success(job, "the command")
        results = {
            **window.columns(settings, busy_at_most=settings.cpus),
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
