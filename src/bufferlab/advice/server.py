"""Reads a server's files and what the user says of it, and loads its dump."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bufferlab.advice import scripts
from bufferlab.advice.question import Asked
from bufferlab.advice.scaling import Scale
from bufferlab.advice.what_ifs import read_what_if
from bufferlab.base import names, progress
from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import parse_size
from bufferlab.capture.folder import files_of_a_capture
from bufferlab.engines.own_work import OwnWork
from bufferlab.engines.registry import engine_of
from bufferlab.inputs.dump import examine
from bufferlab.lab.checking import configuration_of
from bufferlab.lab.lab import Lab
from bufferlab.model.image import Dataset
from bufferlab.model.machine import load_machine
from bufferlab.model.settings import LENGTHS, Settings

_AS_FAST_AS_IT_CAN = "max"
_FOR_CHECKING = {"cache": "128M"}


def ask(lab: Lab, given: dict[str, Any], what_ifs: Sequence[str], full_size: str | None) -> Asked:
    """Takes the settings that the command line gave. All is checked before the dump is loaded."""
    given = _with_a_capture(given)
    sizes = {key: _size(key, given.pop(key, None)) for key in ("ram", "cache")}
    whole = _size("--full-size", full_size)
    engine = given.pop("engine", None) or _engine_for(Path(given["dump"]), lab)
    settings = lab.settings({"engine": engine, "dump": given["dump"]})
    work = engine_of(lab.profile.with_parts(engine=settings.engine), settings).own_work
    assert work
    fixed = {
        "engine": settings.engine,
        "clients": scripts.CLIENTS,
        **scripts.workload_values(given["script"], settings.engine, work),
        "controller": "virtio-scsi",
        "by_object": True,
        **given,
    }
    if names.fold(str(fixed.get("rate"))) == _AS_FAST_AS_IT_CAN:
        del fixed["rate"]
    checked = fixed | _FOR_CHECKING | ({} if given.keys() & LENGTHS else {"transactions": 1})
    checked |= {} if whole or not sizes["ram"] else {"ram": f"{sizes['ram']}B"}
    settings = lab.settings(checked)
    for _, values in (read_what_if(each, work.cache_setting) for each in what_ifs):
        lab.settings(
            checked | {k: v for k, v in values.items() if k not in (*sizes, "memory_limit")}
        )
    listed = ", ".join(given["script"])
    progress.say(
        f"{given['dump']} is for {settings.engine}, and {settings.workload} will run {listed}"
    )
    dataset = lab.dataset(settings)
    work, data = _work_for(dataset, settings, lab)
    today, why = sizes["cache"], ""
    if settings.config:
        found = configuration_of(settings, lab.profile, Path(), sizes["ram"])
        today, why = today or found.caches[work.cache_setting], found.why_no_size
    if not settings.config or work.usual_io == "buffered":
        fixed.setdefault("io", work.usual_io)
    machine = load_machine(lab.profile.machine)
    scale = Scale.of(sum(dataset.bytes_by_kind.values()), whole)
    ram = sizes["ram"] or settings.ram
    return Asked(fixed, settings, work, machine, ram, data, today, what_ifs, whole, scale, why)


def _with_a_capture(given: dict[str, Any]) -> dict[str, Any]:
    """Takes what the command line does not give from the folder that `capture` wrote."""
    given = {name: value for name, value in given.items() if value != []}
    if found := files_of_a_capture(Path(given["dump"])):
        given = found | given | {"dump": found["dump"]}
    if "script" not in given:
        hint = "give the server's log, or a script; `bufferlab capture --log` takes both together"
        raise BadInput("--script is missing", hint=hint)
    return given


def _size(name: str, written: object) -> int | None:
    try:
        if written is not None and not parse_size(written):
            raise ValueError("it must be more than nothing")
        return None if written is None else parse_size(written)
    except ValueError as error:
        raise BadInput(f"{name}: {error}") from None


def _work_for(dataset: Dataset, settings: Settings, lab: Lab) -> tuple[OwnWork, int]:
    """Finds the cache that holds most of the data, and gives it with the bytes that it serves."""
    kinds = dataset.bytes_by_kind
    engine = engine_of(lab.profile.with_parts(engine=settings.engine), settings, kinds)
    if engine.main_kind not in kinds:
        raise BadInput(
            f"{settings.dump} has only {', '.join(sorted(kinds))} tables, which no cache holds",
            hint="convert them to InnoDB, or compare sizes of `ram` in an experiment file",
        )
    assert engine.own_work
    return engine.own_work, kinds[engine.main_kind]


def _engine_for(dump: Path, lab: Lab) -> str:
    """Chooses the engine. --engine decides, so that a dump for the other one is named as such."""
    if lab.engine_was_named:
        return lab.profile.engine
    if dump.is_dir() and not (dump / "toc.dat").is_file():
        cause = f"{dump} is a folder with no toc.dat"
        raise BadInput(cause, hint="give one file, or the folder that pg_dump -Fd wrote")
    if told := examine(dump).engine:
        return told
    raise BadInput(
        f"{dump}: nothing in its start says which engine it is for",
        hint="add --engine postgres or --engine mariadb",
    )
