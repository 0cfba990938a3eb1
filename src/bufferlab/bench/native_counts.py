"""The lab's counts against those of the same servers on the host itself, over whole cycles."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tomli_w

from bufferlab.advice.answer import Answer, answer_to
from bufferlab.advice.scripts import CLIENTS
from bufferlab.bench.native_server import NativeServer, native_server
from bufferlab.bench.processes import cost_of
from bufferlab.bench.ratios import Ratio
from bufferlab.bench.session import Session
from bufferlab.bench.shops import SCRIPTS, shop
from bufferlab.lab.checking import load_experiment
from bufferlab.lab.lab import Lab
from bufferlab.model.profile import load_profile
from bufferlab.report.groups import Group, exact_measure, groups_of
from bufferlab.results.store import load_results

_RAM, _DRIVE = "512M", "gp3"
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
_UNSETTLED, _CYCLES, _SECONDS_AT_ONCE = 1.3, 3, 6
_LEAST = 0.01  # For each transaction. A cache that holds all has no misses to divide by.
_IN_THE_LAB = {
    "hit ratio": "db_hit_ratio",
    "misses": "db_physical_reads/transactions",
    "pages written": "sustained_page_writes",
    "log bytes": "sustained_log_bytes",
    "pace": "sustained_tps",
}


def at_the_advised_sizes(session: Session) -> Iterator[Ratio]:
    """Asks `advise` about a shop that takes no new orders, and runs each size on the host."""
    for engine in SCRIPTS:
        files = _write_files(folder := session.new_folder(f"native-{engine}"), engine)
        options = [f"--{name}={files[name]}" for name in ("script", "config")]
        options += [f"--ram={_RAM}", f"--disk-speed={_DRIVE}", f"--out={folder / 'advice'}"]
        cost_of("advise", files["dump"], *options, "--set=checkpoint_cycles=1")
        answer = answer_to(load_results(folder / "advice"))
        assert isinstance(answer, Answer)
        for group in answer.verdict.sweep:
            chosen = ", chosen" if group is answer.verdict.chosen else ""
            title = f"{engine}, {group.name}{chosen}"
            yield from _against_the_host(title, group, folder / "advice/experiment.toml")


def with_plain_lru(session: Session) -> Iterator[Ratio]:
    """Takes InnoDB's smallest cache again, with no wait before a page may stay in it."""
    files = _write_files(folder := session.new_folder("native-lru"), "mariadb")
    fixed = {"engine": "mariadb", "workload": "sysbench", "io": "direct", "cache": "64M"}
    sizes = {"ram": _RAM, "disk_speed": _DRIVE, "clients": CLIENTS, "checkpoint_cycles": _CYCLES}
    values = fixed | files | sizes | {"options": {"innodb_old_blocks_time": 0}}
    (file := folder / "lru.toml").write_text(tomli_w.dumps({"repetitions": 1, "fixed": values}))
    cost_of("run", file, "--profile=modern", "--out", folder / "run")
    (group,) = groups_of(load_results(folder / "run"))
    return _against_the_host("mariadb, 64M, innodb_old_blocks_time = 0", group, file)


def _write_files(folder: Path, engine: str) -> dict[str, str]:
    files, (name, text) = shop(folder, engine, grows=False), _CONFIGS[engine]
    (config := folder / name).write_text(text)
    return files | {"config": str(config)}


def _against_the_host(title: str, group: Group, file: Path) -> Iterator[Ratio]:
    lab = Lab(load_profile("modern"))
    cells = load_experiment(file, lab.profile).cells  # A stored one has lost its files' places.
    settings = next(cell.settings for cell in cells if cell.name == group.cell.name)
    ours = {what: group.mean(exact_measure(name)) for what, name in _IN_THE_LAB.items()}
    cycle = group.mean(exact_measure("cycle_transactions")) * ours["log bytes"]
    variables = _ON_THE_HOST[settings.engine]
    with native_server(lab, settings, sorted(os.sched_getaffinity(0)), variables) as server:
        hosts = _over_whole_cycles(server, cycle, ours["pace"])
    for what in ours:
        above, below = ([max(_LEAST, side[what])] for side in (ours, hosts))
        yield Ratio(f"{title}: {what}, the lab's / the host's", above, below, "", 0.9, 1.1)


def _over_whole_cycles(server: NativeServer, log_bytes: float, rate: float) -> dict[str, float]:
    """Gives what a transaction does on average, in cycles of so much log after the first."""

    def look() -> dict[str, float]:
        return {**server.counts(), "seconds": time.monotonic()}

    seen = [look()]
    first, last = (seen[0]["log_bytes"] + n * log_bytes for n in (_UNSETTLED, _UNSETTLED + _CYCLES))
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
