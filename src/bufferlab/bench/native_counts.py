"""The lab's counts against those of the same servers on the host itself, over whole cycles."""

import os
import time
from collections.abc import Iterator

import numpy as np

from bufferlab.advice.scripts import CLIENTS
from bufferlab.bench.figures import Figure
from bufferlab.bench.native_server import NativeServer, native_server
from bufferlab.bench.runs import EXPERIMENT, groups_from
from bufferlab.bench.session import Session
from bufferlab.bench.shops import SCRIPTS, dump_of
from bufferlab.lab.checking import load_experiment
from bufferlab.lab.lab import Lab
from bufferlab.model.profile import load_profile
from bufferlab.model.settings import Settings
from bufferlab.report.groups import Group, exact_measure

_RAM, _DRIVE, _CACHES = "512M", "gp3", ["64M", "128M", "256M"]
# A cycle then ends by its log and not by the clock.
_CONFIGS = {
    "mariadb": ("my.cnf", "[mariadbd]\ninnodb_log_file_size = 16M\n"),
    "postgres": ("postgresql.conf", "max_wal_size = 384MB\n"),
}
# The host must keep the lab's pace whatever its disk, so it waits for no write.
_ON_THE_HOST = {
    "mariadb": {
        "innodb_flush_method": "nosync",
        "innodb_flush_log_at_trx_commit": "2",
        "innodb_flush_neighbors": "0",  # As in the guest, where it sees that the drive is solid.
    },
    "postgres": {"fsync": "off"},
}
_WORKLOADS = {
    "mariadb": {"workload": "sysbench", "io": "direct"},
    "postgres": {"workload": "pgbench"},
}
_CYCLES, _SECONDS_AT_ONCE = 1, 6
_LEAST = 0.01  # For each transaction. A cache that holds all has no misses to divide by.
_IN_THE_LAB = {
    "hit ratio": "db_hit_ratio",
    "misses": "db_physical_reads/transactions",
    "pages written": "sustained_page_writes",
    "log bytes": "sustained_log_bytes",
    "pace": "sustained_tps",
}


def at_three_sizes(session: Session) -> Iterator[Figure]:
    """Runs the tutorial's shop, whose orders grow, for as many cycles on both sides."""
    lab = Lab(load_profile("modern"))
    for engine, (name, text) in _CONFIGS.items():
        (folder := session.new_folder(f"native-{engine}")).mkdir(parents=True)
        (folder / name).write_text(text)
        fixed = {"engine": engine, "dump": str(dump_of(engine)), "script": str(SCRIPTS[engine])}
        fixed |= {"config": name, "ram": _RAM, "disk_speed": _DRIVE} | _WORKLOADS[engine]
        lengths = {"clients": CLIENTS, "checkpoint_cycles": _CYCLES}
        experiment = {"repetitions": 1, "fixed": fixed | lengths, "sweep": {"cache": _CACHES}}
        groups = groups_from(folder, experiment, "--profile=modern")
        # A stored experiment has lost its files' places.
        cells = load_experiment(folder / EXPERIMENT, lab.profile).cells
        for group, cell in zip(groups, cells, strict=True):
            yield from _against_the_host(lab, f"{engine}, {cell.name}", group, cell.settings)


def _against_the_host(lab: Lab, row: str, group: Group, settings: Settings) -> Iterator[Figure]:
    ours = {what: group.mean(exact_measure(name)) for what, name in _IN_THE_LAB.items()}
    cycle = group.mean(exact_measure("cycle_transactions"))
    # The data age, so the host too runs the warm-up's cycles, and the one that leads in.
    before = 1 + sum(probe["transactions"] for probe in group.records[0]["probes"]) // cycle
    variables = _ON_THE_HOST[settings.engine]
    with native_server(lab, settings, sorted(os.sched_getaffinity(0)), variables) as server:
        hosts = _over_whole_cycles(server, before, cycle * ours["log bytes"], ours["pace"])
    for what in ours:
        above, below = ([max(_LEAST, side[what])] for side in (ours, hosts))
        yield Figure(row, what, above, below, 0.9, 1.1, "" if what == "pace" else "sides")


def _over_whole_cycles(
    server: NativeServer, before: float, log_bytes: float, rate: float
) -> dict[str, float]:
    """Gives what a transaction does on average, in cycles of so much log, after so many."""

    def look() -> dict[str, float]:
        return {**server.counts(), "seconds": time.monotonic()}

    seen = [look()]
    first, last = (seen[0]["log_bytes"] + n * log_bytes for n in (before, before + _CYCLES))
    while seen[-1]["log_bytes"] < last:
        server.run(round(_SECONDS_AT_ONCE * rate), rate)
        seen.append(look())
    places = [each["log_bytes"] for each in seen]
    grown = {
        name: float(np.diff(np.interp([first, last], places, [x[name] for x in seen]))[0])
        for name in seen[0]
    }
    return {
        "hit ratio": 1 - grown["db_physical_reads"] / grown["db_logical_reads"],
        "misses": grown["db_physical_reads"] / grown["transactions"],
        "pages written": grown["page_writes"] / grown["transactions"],
        "log bytes": grown["log_bytes"] / grown["transactions"],
        "pace": grown["transactions"] / grown["seconds"],
    }
