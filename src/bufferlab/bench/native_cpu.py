"""The lab's CPU time against that of the same servers on the host itself."""

import itertools
import os
import re
import shlex
import statistics
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy.optimize import least_squares

from bufferlab.base.files import write_json
from bufferlab.bench.cpu_tests import FITTED, HELD_OUT, CpuTest
from bufferlab.bench.figures import Figure
from bufferlab.bench.native_server import NativeServer, native_server
from bufferlab.bench.runs import records_of
from bufferlab.bench.session import Session
from bufferlab.lab.lab import Lab
from bufferlab.model.cpu import EVENTS, Cpu
from bufferlab.model.profile import load_profile
from bufferlab.model.record import number
from bufferlab.model.settings import Settings

_PASSES, _SECONDS = 2, 4.2
_EACH_SECOND = {"sysbench": "--report-interval=1", "pgbench": "--progress=1"}
_RATE = re.compile(r"(?<=tps: )[\d.]+|[\d.]+(?= tps)")
_COUNTS = "instructions", *EVENTS
_USUAL_CYCLES = 0.25, 6, 45, 400, 8, 30, 300, 1500, 0.03
"""For each of those, what a large core of today is expected to take."""
_PULL = 0.15
"""Counts move together, so the fit is pulled to those: a factor of e weighs as an error of 15%."""


def _measured(session: Session, tests: Sequence[CpuTest]) -> list[dict[str, float]]:
    """Gives each one's counts for a transaction, and the microseconds of the lab and the host."""
    lab, folder = Lab(load_profile("modern")), session.new_folder("cpu-time")
    folder.mkdir(parents=True)
    cells = {test: test.settings(folder) for test in tests}
    found = [
        {x: number(row, x) / number(row, "transactions") for x in (*_COUNTS, "cpu_busy_us")}
        for row in (record["results"] for record in records_of(lab, list(cells.values())))
    ]
    rates = dict.fromkeys(tests, 0.0)
    alike = itertools.groupby(sorted(tests, key=_server_for), _server_for)
    for group in [list(each) for _, each in alike] * _PASSES:
        core = max(os.sched_getaffinity(0))
        with native_server(lab, lab.settings(cells[group[0]]), [core], {}) as server:
            for test in group:
                rates[test] = max(rates[test], _best_second(server, lab.settings(cells[test])))
    for test, figures in zip(tests, found, strict=True):
        figures["host_us"] = 1e6 / rates[test]
    write_json(folder / "figures.json", dict(zip(map(str, tests), found, strict=True)))
    return found


def _server_for(test: CpuTest) -> tuple[str, bool, bool, bool]:
    return test.engine, bool(test.protocol), test.is_large, test.writes


def _best_second(server: NativeServer, settings: Settings) -> float:
    """Its client and its server keep one core busy, so the rate gives their CPU time."""
    client, *arguments = server.command_for(settings, 10**9)
    words = [client, *arguments[:2], _EACH_SECOND[settings.workload], *arguments[2:]]
    output = server.shell_out(f"timeout {_SECONDS} {shlex.join(words)} || true")
    return max(map(float, _RATE.findall(output)))


def fit(session: Session) -> Iterator[Figure]:
    """Gives the costs that fit this host, if it runs at the clock of `modern`'s CPU."""
    cpu, found = Lab(load_profile("modern")).settings({}).cpu_model, _measured(session, FITTED)
    assert cpu
    counts = np.array([[each[name] for name in _COUNTS] for each in found])
    counts[:, 0] = [_timed_instructions(each, cpu) for each in found]
    cycles, usual = np.array([x["host_us"] * cpu.mhz for x in found]), np.log(_USUAL_CYCLES)

    def errors(costs: np.ndarray) -> np.ndarray:
        return np.append(np.log(counts @ np.exp(costs) / cycles), _PULL * (costs - usual))

    each_instruction, *costs = np.exp(least_squares(errors, usual).x)
    figures = {"instructions_a_cycle": 1 / each_instruction}
    for name, value in (figures | dict(zip(EVENTS.values(), costs, strict=True))).items():
        yield Figure(f"`{name}`", "fitted here", [value])
        yield Figure(f"`{name}`", "shipped", [getattr(cpu, name)])
    fitted = counts @ [each_instruction, *costs] / cpu.mhz
    errors_left = _over_the_hosts(fitted, [x["host_us"] for x in found])
    yield Figure("mean error, %", "fitted here", [_mean_error(errors_left)])


def _timed_instructions(figures: dict[str, float], cpu: Cpu) -> float:
    """Leaves out the steps of strings, which cost by the byte."""
    stalled = sum(figures[event] * getattr(cpu, cost) for event, cost in EVENTS.items())
    return (figures["cpu_busy_us"] * cpu.mhz - stalled) * cpu.instructions_a_cycle


def cpu_time(session: Session) -> Iterator[Figure]:
    """Checks the model on tests that played no part in its fit."""
    found = _measured(session, HELD_OUT)
    hosts = [each["host_us"] for each in found]
    for row, column in (("with the model", "cpu_busy_us"), ("by instructions", "instructions")):
        ratios = _over_the_hosts((each[column] for each in found), hosts)
        yield Figure(row, "mean error, % (15)", [_mean_error(ratios)], at_most=15)
        yield Figure(row, "lowest (0.7)", [min(ratios)], [1], at_least=0.7)
        yield Figure(row, "highest (1.4)", [max(ratios)], [1], at_most=1.4)
        inside = sum(0.7 <= ratio <= 1.4 for ratio in ratios)
        yield Figure(row, "between those", [inside], [len(ratios)], 1, form="count")


def _over_the_hosts(ours: Iterable[float], hosts: Sequence[float]) -> list[float]:
    """Gives each test's ratio, after one factor for the host's clock."""
    ratios = [lab_time / host_time for lab_time, host_time in zip(ours, hosts, strict=True)]
    return [ratio / statistics.geometric_mean(ratios) for ratio in ratios]


def _mean_error(ratios: Sequence[float]) -> float:
    return 100 * statistics.fmean(abs(ratio - 1) for ratio in ratios)
