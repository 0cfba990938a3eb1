"""What long windows cost, and how short ones and the warm-up compare with them."""

from collections.abc import Iterator

import tomli_w

from bufferlab.bench.changing_tables import growing_index, indexed_updates
from bufferlab.bench.figures import Figure
from bufferlab.bench.processes import cost_of
from bufferlab.bench.runs import records_of
from bufferlab.bench.session import Session
from bufferlab.lab.lab import Lab
from bufferlab.model.profile import load_profile
from bufferlab.model.record import Record, number

# The lab's own workload. The small dataset has 394 MB, and the tiny one 16.
_WARMED = {"dataset": "small", "ram": "160M", "disk_speed": "ssd", "io": "direct"}
_REGIMES = {
    "a cache smaller than the data": {"cache": "16M"},
    "one that holds them": {"cache": "64M", "dataset": "tiny"},
    "one larger than the RAM": {"cache": "256M"},
}
_WINDOW, _COLD_START = 9200, 46_000
_FEW_MISSES = 0.01
_SHORT, _TIMES = 20_000, 10


def warm_up(session: Session) -> Iterator[Figure]:
    """Sets a window after the warm-up against the end of a long run that began cold."""
    cells = [{**_WARMED, **regime} for regime in _REGIMES.values()]
    cold = [{**cell, "warmup_seconds": 0, "transactions": _COLD_START} for cell in cells]
    records = records_of(session.lab, [*cold, *({**x, "transactions": _WINDOW} for x in cells)])
    for name, long, warm in zip(_REGIMES, records, records[len(cold) :], strict=False):
        ours, theirs = _at_the_end(warm), _at_the_end(long)
        for what in ours:
            yield Figure(name, what, [ours[what]], [theirs[what]], 0.95, 1.05, "sides")


def _at_the_end(record: Record) -> dict[str, float]:
    """Takes the last seconds that hold a window's transactions. Each miss reads a disk."""
    sums = dict.fromkeys(("transactions", "length", "data_reads", "swap_in_pages"), 0.0)
    for row in reversed(record["timeline"]):
        if sums["transactions"] < _WINDOW:
            sums = {name: total + number(row, name) for name, total in sums.items()}
    misses = (sums["data_reads"] + sums["swap_in_pages"] / 4) / sums["transactions"]
    speed = sums["transactions"] / sums["length"]
    return {"transactions a second": speed, "misses for each": max(_FEW_MISSES, misses)}


def ten_times_as_long(session: Session) -> Iterator[Figure]:
    """Times whole commands, of a workload that lets neither the data nor the caches grow."""
    (folder := session.new_folder("ten-times")).mkdir(parents=True)
    fixed = {"engine": "postgres", "workload": "pgbench", "script": "select-only", "clients": 8}
    fixed |= {"cache": "32M", "disk_speed": "nvme"}
    lab, costs = Lab(load_profile("modern")), []
    lab.dataset(lab.settings(fixed))
    for count in (_TIMES * _SHORT, _SHORT):
        experiment = {"repetitions": 1, "fixed": fixed | {"transactions": count}}
        (file := folder / f"{count}.toml").write_text(tomli_w.dumps(experiment))
        costs.append(cost_of("run", file, "--profile=modern", "--out", folder / str(count)))
    long, short = costs
    row = "ten times the window"
    yield Figure(row, "seconds", [long.seconds], [short.seconds], at_most=11, form="sides")
    memory = [long.peak_bytes / 1e6], [short.peak_bytes / 1e6]
    yield Figure(row, "MB of memory, with QEMU's", *memory, at_most=1.05, form="sides")


def short_against_long(session: Session) -> Iterator[Figure]:
    """Shows how little 1,000 transactions say of workloads that change their tables."""
    folder, lab = session.new_folder("changing"), Lab(load_profile("modern"))
    growing = {"io": "direct", "clients": 8, "ram": "512M", "disk_speed": "gp3", "seconds": 60}
    updating = {"clients": 4, "ram": "1G", "disk_speed": "azure-p10", "seconds": 480}
    growing |= growing_index(folder / "growing")
    cells = {
        "indexed updates": updating | indexed_updates(folder / "updating") | {"cache": "64M"},
        **{f"a growing index, {size}": growing | {"cache": size} for size in ("48M", "128M")},
    }
    timeless = ({k: v for k, v in cell.items() if k != "seconds"} for cell in cells.values())
    short = [cell | {"transactions": 1000} for cell in timeless]
    records = records_of(lab, [*cells.values(), *short])
    for name, *pair in zip(cells, records, records[len(cells) :], strict=False):
        for column, words in (("tps", "transactions a second"), ("latency_p99_ms", "p99, ms")):
            long, brief = ([number(record["results"], column)] for record in pair)
            yield Figure(name, words, long, brief, form="sides")
