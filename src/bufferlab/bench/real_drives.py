"""Replays a real drive's requests in a guest, and sets the model's times against the drive's."""

import math
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bufferlab.base import progress
from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import MIB
from bufferlab.bench.figures import Figure
from bufferlab.bench.session import Session
from bufferlab.conformance.expect import NotApplicable
from bufferlab.inputs.sources import read_text
from bufferlab.measure.prepared import prepared
from bufferlab.model.machine import DEVICE_NAMES
from bufferlab.vm.guest import Guest

_DEMERIT_MS = {"cheetah": 0.26, "atlas": 0.23}
_OTHER_MS = 0.5
_SECTORS_MAX = 8192  # The probe's buffer.
_REPLAY_SECONDS = 3600


class Request(NamedTuple):
    way: str
    """R or W."""
    sector: int
    """The first, of 512 bytes."""
    sectors: int
    """How many."""
    pause_us: float
    """The time from its end to the next request."""
    measured_us: float = 0
    """The real drive's time for it."""


def read_trace(path: Path) -> list[Request]:
    requests = []
    for number, line in enumerate(read_text(path, 64 * MIB, "cut it").splitlines(), 1):
        if not line.strip():
            continue
        try:
            way, _, sector, sectors, measured, pause = line.split()
            each = Request(way.upper(), int(sector), int(sectors), float(pause), float(measured))
            is_sound = all(0 <= value < 2**32 for value in each[1:])
            if each.way not in ("R", "W") or not is_sound or not 0 < each.sectors <= _SECTORS_MAX:
                raise ValueError
        except ValueError:
            raise BadInput(
                f"{path}, line {number}: {line[:60]!r} is not a request",
                hint=f"a line is R or W, a word, a sector, 1 to {_SECTORS_MAX} sectors, and the "
                "service time and the pause after it in microseconds",
            ) from None
        requests.append(each)
    if not requests:
        raise BadInput(f"{path} holds no request")
    return requests


def service_times(guest: Guest, requests: Sequence[Request], role: str = "data2") -> list[float]:
    """Replays the requests, and gives their times.

    In milliseconds, as a program sees them. Writes spoil the disk's filesystem.
    """
    lines = (f"{x.way} {x.sector} {x.sectors} {x.pause_us:.0f}\n" for x in requests)
    # Through files in memory, so that nothing else runs between the requests.
    guest.put("/tmp/trace", "".join(lines))
    replay = f"bufferlab-probe trace /dev/{DEVICE_NAMES[role]} </tmp/trace >/tmp/times"
    guest.run(replay, timeout=_REPLAY_SECONDS, what="replaying the trace")
    return [int(line) / 1000 for line in guest.read("/tmp/times").split()]


def demerits(session: Session) -> Iterator[Figure]:
    """Gives each drive's demerit.

    A demerit is the root mean square of the differences between the two sorted lists.
    """
    if not session.traces:
        raise NotApplicable("no trace of a real drive comes with the lab; give one with --trace")
    for drive, path in session.traces:
        # A trace's times leave out the computer's own work, which takes 0.09 ms on the study's.
        settings = session.lab.settings({"disk_speed": drive, "cpu_speed": "1000 mips"})
        requests = read_trace(path)
        with prepared(session.lab.image(), None, settings) as database:
            ours = sorted(service_times(database.guest, requests))
        real = sorted(each.measured_us / 1000 for each in requests)
        squares = ((a - b) ** 2 for a, b in zip(ours, real, strict=True))
        _plot({path.name: real, f"{drive}, in the guest": ours}, session.out / f"{path.stem}.png")
        demerit, limit = math.sqrt(statistics.fmean(squares)), _DEMERIT_MS.get(drive, _OTHER_MS)
        yield Figure(f"`{drive}`", "demerit, ms", [demerit], at_most=limit)
        yield Figure(f"`{drive}`", "its limit", [limit])


def _plot(distributions: dict[str, list[float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel="Service time (ms)", ylabel="Share of requests")
    for (label, times), style in zip(distributions.items(), ("-", "--"), strict=True):
        axes.ecdf(times, label=label, linestyle=style)
    axes.legend(frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120)
    progress.say(f"the two distributions: {path}")
