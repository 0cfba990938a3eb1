"""The command that measures the lab's own overheads."""

import time
from pathlib import Path

import click

from bufferlab.base import names, progress
from bufferlab.base.errors import BadInput
from bufferlab.cli.options import FOLDER
from bufferlab.lab.lab import Lab
from bufferlab.model.drive import SHIPPED_DRIVES
from bufferlab.model.profile import load_profile


@click.command()
@click.argument("chosen", metavar="[NAME]...", nargs=-1)
@click.option("--out", type=FOLDER, default="results", help="Where its runs and figures go.")
@click.option("--trace", "traces", multiple=True, metavar="[DRIVE=]PATH",
              help="A real drive's requests, for `drives`. With no DRIVE, the file's name must "
              "begin with one. May be repeated.")  # fmt: skip
@click.option("--profile", default="default", metavar="NAME",
              help="For hosts, cpus, trace, speed, speed-ups and stacks.")  # fmt: skip
def bench(chosen: tuple[str, ...], out: Path, traces: tuple[str, ...], profile: str) -> None:
    """Measure the lab itself, and store the figures in OUT/bench.

    docs/measurements.md gives each NAME. With none, all run, which takes hours. Keep the host idle.
    """
    from bufferlab.bench.figures import table_of
    from bufferlab.bench.session import Session
    from bufferlab.bench.stored import store
    from bufferlab.bench.suite import BENCHMARKS, ON_ANY_PROFILE
    from bufferlab.conformance.expect import NotApplicable
    from bufferlab.report.page.text import plain_table

    lab = Lab(load_profile(profile))
    known = list(BENCHMARKS) if lab.profile == load_profile() else ON_ANY_PROFILE
    wanted = [names.choose(name, BENCHMARKS, "benchmark") for name in chosen or known]
    if others := [name for name in wanted if name not in known]:
        hint = f"on another, choose from {', '.join(known)}"
        raise BadInput(f"the benchmark {others[0]} is of the default profile", hint=hint)
    session = Session(lab, out, [_drive_and_path(trace) for trace in traces])
    # The manual's tables are of the default profile.
    folder = out / ("bench" if lab.profile == load_profile() else f"bench-{lab.profile.name}")
    for name in wanted:
        progress.say(f"benchmark: {name}")
        began = time.monotonic()
        try:
            figures = list(BENCHMARKS[name](session))
        except NotApplicable as reason:
            click.echo(f"skipped {name}: {reason}")
            continue
        store(folder, name, figures, time.monotonic() - began)
        (_, *columns), *rows = table_of(figures)
        click.echo(plain_table([name, *columns], rows) + "\n")


def _drive_and_path(trace: str) -> tuple[str, Path]:
    drive, _, file = ("", "", trace) if Path(trace).exists() else trace.rpartition("=")
    if not (path := Path(file)).is_file():
        raise BadInput(f"--trace {trace}: no such file")
    named = (name for name in SHIPPED_DRIVES if path.name.lower().startswith(name))
    if not (drive := drive or next(named, "")):
        raise BadInput(f"--trace {trace}: of which drive?", hint=f"as in --trace period={trace}")
    return drive, path


COMMANDS = (bench,)
