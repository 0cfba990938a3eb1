"""Tells from a user's scripts which workload is to run them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bufferlab.base.errors import BadInput
from bufferlab.base.files import digest_of
from bufferlab.engines.own_work import OwnWork
from bufferlab.engines.registry import log_in
from bufferlab.inputs.own_files import built_in, content_of, name_and_weight
from bufferlab.inputs.sources import read_text
from bufferlab.model.parts import PROGRAMS
from bufferlab.model.settings import LOGGED
from bufferlab.replay.plain_sql import CAPTURE_MAX, read_capture
from bufferlab.replay.server_log import LogFormat
from bufferlab.replay.traffic import read_log

CLIENTS = 8
_SHORTEST_CAPTURE, _SHORTEST_LOG, _MOST_CLIENTS = 100, 8, 100


def workload_values(scripts: Sequence[str], engine: str, work: OwnWork) -> dict[str, Any]:
    """Gives the settings that the scripts call for."""
    paths = [Path(name).absolute() for name in scripts]
    logs = (log_in(path) for path in paths if all(each.is_file() for each in paths))
    if log := max(filter(None, logs), key=lambda found: found[1].name != "log", default=None):
        return _for_a_log(paths, *log, engine, work)
    first, *others = (_values_for(name_and_weight(each)[0], engine, work) for each in scripts)
    for script, values in zip(scripts[1:], others, strict=True):
        if {first["workload"], values["workload"]} != {"pgbench"}:
            cause = (
                f"{scripts[0]} is for {first['workload']}, and {script} for {values['workload']}"
            )
            raise BadInput(cause, hint="give one script; only pgbench's can be mixed")
    return first


def _values_for(name: str, engine: str, work: OwnWork) -> dict[str, Any]:
    if owner := next((each for each in PROGRAMS if built_in(each, name)), ""):
        return {"workload": owner}
    text = read_text(path := Path(name), CAPTURE_MAX, "keep the last part of it")
    if path.suffix.lower() == ".lua" or re.search(r"^function event\b", text, re.M):
        return {"workload": "sysbench"}
    if re.search(r"^\s*\\[a-z]+ |\\[ag]set\b", text, re.M):
        if engine != "postgres":
            hint = "for MariaDB, write it in sysbench's Lua, or give a capture of plain SQL"
            raise BadInput(f"{path} is a pgbench script, which needs PostgreSQL", hint=hint)
        return {"workload": "pgbench"}
    if (count := len(read_capture(path, work.backslash_escapes))) >= _SHORTEST_CAPTURE:
        return {"workload": "replay"}
    if not count:
        raise BadInput(f"{path} has no statement", hint="write a transaction in it")
    if engine == "postgres":
        return {"workload": "pgbench"}  # It runs the whole file again and again.
    raise BadInput(
        f"{path} is too short to replay: it has {count} transactions, not {_SHORTEST_CAPTURE}",
        hint="capture more, with a semicolon after each statement, or write it in sysbench's Lua",
    )


def _for_a_log(
    paths: list[Path], owner: str, kind: LogFormat, engine: str, work: OwnWork
) -> dict[str, Any]:
    path = paths[0]
    if owner != engine:
        cause = f"{path.name} is a {kind.name} of {owner}, and the dump is for {engine}"
        raise BadInput(cause, hint="give the log of the server that the dump is from")
    found = read_log(paths, kind, work.backslash_escapes, digest_of(list(map(content_of, paths))))
    if found.count < _SHORTEST_LOG:
        cause = f"{path.name} is a {kind.name} with {found.count} transactions, too few to replay"
        raise BadInput(cause, hint=f"{work.how_to_log}, and log a few minutes of usual traffic")
    values = {"workload": "replay", "clients": min(max(CLIENTS, found.most_at_once), _MOST_CLIENTS)}
    return values | {"rate": LOGGED} if found.rate else values
