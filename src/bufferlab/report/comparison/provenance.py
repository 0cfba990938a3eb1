"""What a run was and how to make it again, for someone who has only a posted verdict."""

import shlex
from dataclasses import replace
from pathlib import Path

from bufferlab.base.errors import BadInput
from bufferlab.model.profile import Profile
from bufferlab.model.settings import FILLED_IN, Settings, show_value
from bufferlab.results.store import Results

# Their values are the user's own text, or paths of their host.
_NOT_POSTED = {*FILLED_IN, "command", "prepare", "environment"}
_PATHS = {"dump", "after_load", "config", "script", "files", "disk_speed", "cpu", "counters"}


def what_ran(run: Results) -> str:
    """Gives the settings that all cells share and that are not defaults."""
    experiment, usual = run.experiment, Settings().written()
    words = []
    for name, value in experiment.cells[0].settings.written().items():
        if name not in (*_NOT_POSTED, *experiment.varied) and value != usual.get(name):
            if name in _PATHS:
                value = [Path(x).name for x in (value if isinstance(value, list) else [value])]
            words.append(f"{name}={show_value(value)}")
    what = "a command" if experiment.cells[0].settings.command else "transactions"
    counts = f"{experiment.repetitions} repetitions, seed {experiment.seed}"
    return f"{what}, with {' '.join(words)}; {counts}"


def versions(run: Results) -> str:
    parts = []
    for image in run.images.values():
        commits = {k: f" at commit {v}" for k, v in image.get("commits", {}).items() if v}
        parts.append(image["engine_version"] + commits.get("engine", ""))
        parts.append(f"Linux {image['kernel_release']}{commits.get('kernel', '')}")
    labs = sorted({record["host"].get("commit", "") for record in run.records.values()} - {""})
    codes = sorted({image["method"]["code"] or "unknown" for image in run.images.values()})
    parts.append(" ".join(["bufferlab", *labs, f"(measuring code {', '.join(codes)})"]))
    return "; ".join(dict.fromkeys(parts))


def command_for(run: Results, out: str) -> str:
    """Gives the command that makes the run again. Trees go by their folders' own names."""
    profile = Profile(**next(iter(run.images.values()))["profile"])
    profile = replace(
        profile,
        kernel_source=Path(profile.kernel_source).name,
        engine_source=Path(profile.engine_source).name,
    )
    try:
        flags = profile.flags
    except BadInput:  # This lab no longer has its profile.
        flags = f"--profile {shlex.quote(profile.base)}"
    return f"bufferlab run {shlex.quote(run.file or 'FILE.toml')} {flags} --out {out}"
