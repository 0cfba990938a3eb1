"""Measures a user's own guest command, in place of the lab's workload."""

import math
import re
from itertools import islice

from bufferlab.base import progress
from bufferlab.base.errors import CommandFailed
from bufferlab.base.files import digest_of
from bufferlab.base.names import fold
from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.engines.leader import OUTPUT_KEPT
from bufferlab.measure.columns import database_columns
from bufferlab.measure.phases import Phases
from bufferlab.measure.pipeline import delay_the_start
from bufferlab.measure.timeline import timeline_of
from bufferlab.measure.workloads.base import Seeds, Workload
from bufferlab.measure.workloads.shell import BROKEN_PIPE, run_prepare, strictly
from bufferlab.measure.workloads.transactions import FiveTransactions
from bufferlab.model.image import Dataset
from bufferlab.model.metrics import METRICS
from bufferlab.model.record import Figures, Record
from bufferlab.model.schema import OWN
from bufferlab.vm import memory_limit
from bufferlab.vm.counters import snapshot
from bufferlab.vm.observation import observe
from bufferlab.vm.true_speed import begin_true_speed

_FIGURE = re.compile(
    r"^[ \t]*([a-z][\w.-]{0,40})[ \t]*=[ \t]*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)"
    r"([^\s=]*)[ \t\r]*$",
    re.M | re.I | re.A,
)


class Command(Workload):
    def identity(self, engine: Engine) -> str:
        if self.settings.dataset == OWN:
            return digest_of(engine.variables(self.settings))
        return FiveTransactions(self.settings).identity(engine)  # `db run` replays them.

    def estimated_seconds(self) -> float:
        return 8  # A guess: the settings do not say how long a command takes.

    def measure(self, database: Database, dataset: Dataset, seeds: Seeds, phases: Phases) -> Record:
        if self.settings.prepare:
            phases.begin("preparing")
            run_prepare(database)
        guest, settings = database.guest, self.settings
        earlier = database.totals()
        begin_true_speed(guest)
        delay_the_start(guest, seeds.stream)
        phases.begin("measuring")
        before = snapshot(guest)
        job = guest.agent.start(
            memory_limit.joining(settings) + strictly(settings, settings.command)
        )
        guest.agent.close_input()
        window = observe(guest, job, before, job.began)
        if job.status != BROKEN_PIPE:
            guest.require_success(job, "the command", kind=CommandFailed)
        database.await_counts()
        if totals := database.totals():
            window.counts |= totals.since(earlier)
        results: Figures = {
            **window.columns(settings, busy_at_most=settings.cpus),
            **(database_columns(database, window.counts) if totals else {}),
            **printed_figures(job.text),
            "workload_sha256": digest_of(
                [settings.prepare, settings.command, settings.environment]
            ),
        }
        return window.files() | {
            "results": results,
            "series": window.series,
            "timeline": timeline_of(window),
            "output": job.text[-OUTPUT_KEPT:],
            "stderr": job.stderr[-OUTPUT_KEPT:].decode(errors="replace"),
        }


def printed_figures(output: str) -> dict[str, float]:
    """Reads a command's own figures. A line like `iops=120.5` becomes the column `out_iops`."""
    found: dict[str, float] = {}
    problems = {}
    for name, number, rest in _FIGURE.findall(output):
        column = f"out_{fold(name.replace('.', '_'))}"
        if rest or not math.isfinite(float(number)):
            problems[name] = f"is not used: {number + rest[:20]!r} is not a plain number"
        elif column in METRICS:
            problems[name] = f"is not used: {column} is the lab's own column; rename it"
        else:
            if column in found:
                problems[name] = "comes more than once, and the last is used"
            found[column] = float(number)
    for name, problem in islice(problems.items(), 10):
        progress.warn(f"the command's figure {name} {problem}")
    return found
