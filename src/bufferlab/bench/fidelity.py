"""Replays of real servers, captured while under load, against those servers' own counts."""

import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bufferlab.advice.scripts import CLIENTS
from bufferlab.base import paths, tools
from bufferlab.bench.figures import Figure
from bufferlab.bench.logging_server import DATABASE, LoggingServer, logging_server
from bufferlab.bench.processes import cost_of
from bufferlab.bench.runs import groups_from
from bufferlab.bench.session import Session
from bufferlab.capture.folder import files_of_a_capture
from bufferlab.engines.registry import engine_of
from bufferlab.lab.lab import Lab
from bufferlab.measure.workloads.replay import Replay
from bufferlab.model.profile import load_profile
from bufferlab.model.record import number
from bufferlab.report.groups import CAPACITY, Group

_GO_TPC = "github.com/pingcap/go-tpc/cmd/go-tpc@v1.0.12"
_CACHES = "64M", "128M"
# A server that was loaded a moment ago has full pages, a cold cache and no statistics of its queue.
# In this time, at full speed, each page is updated, and autovacuum comes round.
_IN_USE_SECONDS = 90
_LEAD_SECONDS, _WINDOW = 5, 12_000
_MARGINS = {"rows changed": 0.02, "page requests": 0.05, "misses": 0.1, "log bytes": 0.1}
# When a page is first changed after a checkpoint, the log gets all of it. The lab cannot know when
# the server's last checkpoint was.
_VARIABLES = {"postgres": {"full_page_writes": "off"}, "mariadb": {}}


def _tpcc(server: LoggingServer) -> list[str]:
    if not (program := paths.home() / "downloads" / "go-tpc").exists():
        tools.run(["go", "install", _GO_TPC], what="go install", env={"GOBIN": str(program.parent)})
    is_postgres = server.native.engine.name == "postgres"
    driver = ["-d", "postgres", "--conn-params", "sslmode=disable"] if is_postgres else []
    place = ["-P", str(server.port), "-U", server.user, "-D", DATABASE]
    return [
        str(program),
        "tpcc",
        "--warehouses=2",
        "--threads=2",
        "--ignore-error",
        *driver,
        *place,
    ]


def _orm(server: LoggingServer) -> list[str]:
    return [sys.executable, "-m", "bufferlab.bench.web_shop", server.url()]


_APPLICATIONS = {
    "TPC-C on PostgreSQL": ("postgres", _tpcc, 30),
    "TPC-C on MariaDB": ("mariadb", _tpcc, 30),
    "an ORM's shop on PostgreSQL": ("postgres", _orm, 60),
}
"""Each with the seconds to capture it for."""


@contextmanager
def _running(command: Sequence[str]) -> Iterator[None]:
    tied = tools.tied_to_this_process(command)
    with subprocess.Popen(tied, stdout=subprocess.DEVNULL) as load:
        try:
            yield
        finally:
            load.kill()


def _captured(
    name: str, cache: str, folder: Path, vacuums: bool = True, in_use: int = _IN_USE_SECONDS
) -> dict[str, Any]:
    """Gives the settings of a cell that replays the capture."""
    engine, command_for, seconds = _APPLICATIONS[name]
    with logging_server(engine, cache, _VARIABLES[engine]) as server:
        tools.run([*(command := command_for(server)), "prepare"], what=f"preparing {name}")
        if engine == "postgres":
            tools.run(["psql", server.url(), "-c", "VACUUM ANALYZE"], what="VACUUM")
        with _running([*command, "rush" if command_for is _orm else "run"]):
            time.sleep(in_use)
        if not vacuums:
            off = "-c", "ALTER SYSTEM SET autovacuum = off", "-c", "SELECT pg_reload_conf()"
            tools.run(["psql", server.url(), *off, "-c", "VACUUM"], what="ending autovacuum")
        server.log_all()
        with _running([*command, "run"]):
            time.sleep(_LEAD_SECONDS)
            taken = f"--log={server.log}", f"--seconds={seconds}", f"--out={folder}"
            cost_of("capture", server.url(), *taken)
    return _cell_for(engine, folder)


def tpcc_from_mariadb(folder: Path) -> dict[str, Any]:
    """Gives the settings that replay it, and that any release takes."""
    cell = _captured("TPC-C on MariaDB", _CACHES[-1], folder, in_use=0)
    return {"workload": "replay", "dump": cell["dump"], "script": cell["script"][0]}


def _cell_for(engine: str, capture: Path) -> dict[str, Any]:
    """A slow host logs fewer transactions, and gets a shorter window."""
    lab, values = Lab(load_profile("modern", engine=engine)), files_of_a_capture(capture)
    replay = Replay(lab.settings(values | {"workload": "replay", "transactions": 1}))
    count = replay.transactions_in_all(engine_of(lab.profile)) // 2
    return {"engine": engine, **values, "transactions": min(count, _WINDOW)}


def _replayed(folder: Path, cells: Sequence[Mapping[str, Any]]) -> list[Group]:
    fixed = {"workload": "replay", "rate": "logged", "clients": CLIENTS}
    fixed |= {"disk_speed": "nvme", "ram": "1G", "allow_failures": "50%"}
    experiment = {"repetitions": 1, "fixed": fixed, "cell": list(cells)}
    return groups_from(folder, experiment, "--profile=modern")


def against_the_servers(session: Session) -> Iterator[Figure]:
    """Also takes PostgreSQL with no autovacuum, whose reads a server counts among the misses."""
    folder, cells = session.new_folder("fidelity"), list[dict[str, Any]]()
    for name, (engine, *_) in _APPLICATIONS.items():
        kinds = [(cache, True) for cache in _CACHES]
        for cache, vacuums in kinds + ([(_CACHES[-1], False)] if engine == "postgres" else []):
            files = _captured(name, cache, folder / f"capture-{len(cells)}", vacuums)
            cells.append({"name": f"{name}, {cache}{'' if vacuums else ', no vacuum'}", **files})
    of_mariadb = [cell for cell in cells if cell["engine"] == "mariadb"][-1]
    newer = of_mariadb | {"name": "TPC-C from MariaDB 10.11, on 11.8", "engine_version": "11.8"}
    *groups, upgraded = _replayed(folder, [*cells, newer])
    for group in groups:
        sides = group.records[0]["proof"]["lab"], group.records[0]["proof"]["server"]
        for figure, margin in _MARGINS.items():
            # By each side's own count, which on PostgreSQL lags as its other counts do.
            ours, theirs = (max(1, side[figure]) / side["transactions"] for side in sides)
            column = f"{figure} ({margin:.0%})"
            yield Figure(group.name, column, [ours], [theirs], 1 - margin, 1 + margin)
        yield _failures(group, at_most=0.001)
    yield _failures(upgraded)


def cost_of_order(session: Session) -> Iterator[Figure]:
    """Replays the ORM's shop with the log's order, and with only each session's own."""
    folder, name = session.new_folder("order"), list(_APPLICATIONS)[-1]
    files = _captured(name, _CACHES[-1], folder / "capture")
    cells = [
        {"name": f"{drive}, order = {order}", "order": order, "disk_speed": drive, **files}
        for drive in ("nvme", "gp3")
        for order in ("commits", "sessions")
    ]
    for group in _replayed(folder, cells):
        yield Figure(group.name, "the most load, a second", group.values(CAPACITY))
        yield _failures(group)


def _failures(group: Group, at_most: float | None = None) -> Figure:
    failed, done = (number(group.rows[0], x) for x in ("failed_transactions", "transactions"))
    return Figure(group.name, "failed", [failed], [failed + done], at_most=at_most, form="count")
