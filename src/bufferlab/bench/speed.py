"""The emulator's speed against the last release's, what each speed-up gains, and what stacks cost.

The two sides of a pair run at once, so that a busy host slows both alike.
"""

import statistics
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from bufferlab.bench.fidelity import tpcc_from_mariadb
from bufferlab.bench.figures import Figure
from bufferlab.bench.overheads import CACHED
from bufferlab.bench.processes import cost_of
from bufferlab.bench.release import RELEASE, released_lab
from bufferlab.bench.session import Session
from bufferlab.model.record import number
from bufferlab.results.store import load_results
from bufferlab.vm.qemu import SPEED_UPS, WITHOUT

_RELEASED_SPEEDS = {"study": "160 mips", "modern": "3000 mips"}
_EIGHT = "short transactions, 8 clients"
_WORKLOADS: dict[str, dict[str, Any]] = {
    "short transactions, 1 client": CACHED | {"clients": 1, "transactions": 4600},
    _EIGHT: CACHED | {"transactions": 4600},
    "scans": CACHED | {"clients": 1, "access": "scan", "transactions": 92},
    "a swapping guest": CACHED | {"dataset": "small", "ram": "192M", "cache": "384M"},
}


class _Side(NamedTuple):
    name: str
    """For its folder."""
    fixed: Mapping[str, Any]
    """Its settings."""
    variables: Mapping[str, str]
    """Of its environment."""


class _Times(NamedTuple):
    each: float
    """The host's milliseconds for a transaction of the window."""
    whole: float
    """Its seconds for the command."""


def _at_once(session: Session, folder: Path, *sides: _Side) -> list[_Times]:
    def timed(side: _Side) -> _Times:
        file, out = folder / f"{side.name}.toml", folder / side.name
        file.write_text(tomli_w.dumps({"repetitions": 1, "fixed": side.fixed}))
        flags = session.lab.profile.flags.split()
        cost = cost_of("run", *flags, file, "--out", out, variables=side.variables)
        (record,) = load_results(out).records.values()
        row = record["results"]
        each = 1000 * number(row, "wall_seconds") / number(row, "transactions")
        return _Times(each, cost.seconds)

    folder.mkdir(parents=True)
    with ThreadPoolExecutor(len(sides)) as pool:
        return list(pool.map(timed, sides))


def against_the_release(session: Session) -> Iterator[Figure]:
    folder, released = session.new_folder("speed"), released_lab()
    flat = {"cpu_speed": _RELEASED_SPEEDS[session.lab.profile.machine]}
    tpcc = tpcc_from_mariadb(folder / "capture")
    tpcc |= {"cache": "512M", "clients": 2, "disk_speed": "nvme", "transactions": 1000}
    # The release keeps no order, lets transactions fail, and has one version of the server.
    as_then = {"order": "sessions", "allow_failures": "50%"}
    as_then |= {"engine_version": session.lab.profile.version}
    workloads = _WORKLOADS | {"TPC-C": tpcc}
    for kind, more, most in (("a flat `cpu_speed`", flat, 0.7), ("the CPU's model", {}, 1.0)):
        ratios = []
        for place, (name, fixed) in enumerate(workloads.items()):
            fixed_here = fixed | more | (as_then if fixed is tpcc else {})
            sides = _Side("ours", fixed_here, {}), _Side(RELEASE, fixed, released)
            ours, theirs = _at_once(session, folder / f"{most}-{place}", *sides)
            ratios.append(ours.each / theirs.each)
            target = most if name == _EIGHT else None
            yield Figure(name, kind, [ours.each], [theirs.each], at_most=target)
        mean = statistics.geometric_mean(ratios)
        yield Figure("their geometric mean", kind, [mean], [1], at_most=most)


def of_each_speed_up(session: Session) -> Iterator[Figure]:
    """Times a whole command without each, against one with all."""
    folder = session.new_folder("speed-ups")
    fixed = _WORKLOADS[_EIGHT] | {"cpu_speed": _RELEASED_SPEEDS[session.lab.profile.machine]}
    for name in SPEED_UPS:
        sides = _Side("without", fixed, {WITHOUT: name}), _Side("with", fixed, {})
        slow, fast = _at_once(session, folder / name, *sides)
        yield Figure("without it, over with it", f"`{name}`", [slow.whole], [fast.whole], 1.02)


def cost_of_stacks(session: Session) -> Iterator[Figure]:
    folder = session.new_folder("stacks")
    for place, (name, fixed) in enumerate(_WORKLOADS.items()):
        sides = _Side("with", fixed | {"hotspots": True}, {}), _Side("without", fixed, {})
        slow, fast = _at_once(session, folder / str(place), *sides)
        yield Figure("with stacks, over without", name, [slow.whole], [fast.whole], at_most=1.5)
