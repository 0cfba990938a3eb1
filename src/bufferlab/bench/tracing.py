"""What a trace costs the guest."""

from collections.abc import Iterator
from functools import partial

from bufferlab.bench.ratios import Ratio
from bufferlab.bench.session import Session
from bufferlab.measure.repetition import measure
from bufferlab.model.record import number

_TRACED_PAIRS = 4


def trace_cost(session: Session) -> Iterator[Ratio]:
    lab, speeds = session.lab, []
    for trace in (True, False):
        settings = lab.settings(
            {"dataset": "small", "cache": "16M", "transactions": 2300, "trace": trace}
        )
        run = partial(measure, lab.image(settings), lab.dataset(settings), settings, seed=1)
        records = [run(repetition=number) for number in range(1, _TRACED_PAIRS + 1)]
        speeds.append([number(record["results"], "tps") for record in records])
    yield Ratio("throughput, traced / not", speeds[0], speeds[1], "a second", 0.98, 1.02)
