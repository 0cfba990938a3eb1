"""Turns "what cache for this dump and this script?" into an experiment file."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomli_w

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import GIB, MIB, format_size
from bufferlab.engines.own_work import OwnWork
from bufferlab.inputs.capture import CAPTURE_MAX, read_capture
from bufferlab.inputs.own_files import built_in, name_and_weight
from bufferlab.inputs.sources import read_text
from bufferlab.model.machine import Machine
from bufferlab.model.parts import PROGRAMS
from bufferlab.model.settings import Settings

MORE_RAM, AN_SSD = WHAT_IFS = ("twice the RAM", "an SSD")
TRANSACTIONS = 1000
REPETITIONS = 3
"""Fixed beforehand: a run that stops once its intervals look narrow keeps the luckiest of them."""
_SHORTEST_CAPTURE = 100
_SMALLER_SIZES = 3
_STEP = 8 * MIB
_MOST_CACHE = 64 * GIB  # The setting takes no more.


def workload_values(scripts: Sequence[str], engine: str, work: OwnWork) -> dict[str, Any]:
    """Gives the settings that the scripts call for."""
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
        return {"workload": "replay", "transactions": min(TRANSACTIONS, count // 2)}
    if not count:
        raise BadInput(f"{path} has no statement", hint="write a transaction in it")
    if engine == "postgres":
        return {"workload": "pgbench"}  # It runs the whole file again and again.
    raise BadInput(
        f"{path} is too short to replay: it has {count} transactions, not {_SHORTEST_CAPTURE}",
        hint="capture more, with a semicolon after each statement, or write it in sysbench's Lua",
    )


def cache_sizes(ram: int, data: int, most: int) -> list[int]:
    """Chooses the sizes to try.

    Up to three quarters of the RAM, or the first power of two that holds all the data.
    """
    powers = [_STEP << n for n in range((_MOST_CACHE // _STEP).bit_length())]
    holds_all = next((size for size in powers[3:] if size >= data * 1.1), most)
    top = min(ram * 3 // 4 // _STEP * _STEP, holds_all, most, _MOST_CACHE)
    return [*[size for size in powers if size < top][-_SMALLER_SIZES:], top]


def experiment_text(
    fixed: dict[str, Any], settings: Settings, work: OwnWork, data: int, machine: Machine
) -> str:
    """Gives the experiment file: a sweep of the cache, and the what-ifs that the machine allows."""
    limits = {key: _most(machine, key) for key in ("ram", "cache")}

    def usual(ram: int) -> str:
        sizes = cache_sizes(ram, data, limits["cache"])
        return format_size(min(sizes, key=lambda size: abs(size - ram * work.usual_share)))

    ram = settings.ram
    cells = [
        {"name": f"cache={format_size(size)}", "cache": format_size(size)}
        for size in cache_sizes(ram, data, limits["cache"])
    ]
    if 2 * ram <= limits["ram"]:
        cells.append({"name": MORE_RAM, "ram": format_size(2 * ram), "cache": usual(2 * ram)})
    if (drive := settings.drive_model) and drive.rpm:
        cells.append({"name": AN_SSD, "disk_speed": "ssd", "cache": usual(ram)})
    title = f"What cache for {Path(settings.dump).name}, in {format_size(ram)} of RAM?"
    top = {"title": title, "repetitions": REPETITIONS}
    tables = [f"[[cell]]\n{tomli_w.dumps(cell)}" for cell in cells]
    return "\n".join([tomli_w.dumps(top | {"fixed": fixed}), *tables])


def _most(machine: Machine, setting: str) -> int:
    return machine.limits[setting].most if setting in machine.limits else sys.maxsize


def seen_from(folder: Path, name: str) -> str:
    """Spells a path of the command line as an experiment file in that folder must."""
    return os.path.relpath(Path(name).resolve(), folder.resolve()) if Path(name).is_file() else name


def script_seen_from(folder: Path, written: str) -> str:
    name, weight = name_and_weight(written)
    return seen_from(folder, name) + (f"@{weight}" if name != written else "")
