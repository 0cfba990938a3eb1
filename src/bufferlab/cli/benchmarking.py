"""The command that measures the lab's own overheads."""

from pathlib import Path

import click

from bufferlab.base import names, progress
from bufferlab.build.lab import Lab
from bufferlab.cli.options import FOLDER
from bufferlab.model.profile import load_profile


@click.command()
@click.argument("chosen", metavar="[NAME]...", nargs=-1)
@click.option("--out", type=FOLDER, default="results", help="Where its run of cache-size goes.")
def bench(chosen: tuple[str, ...], out: Path) -> None:
    """Measure the lab's own overheads on the default profile, each as a ratio.

    NAME is windows, exec, counters, replayer, datasets or builds. With none, all six run, which
    takes about 40 minutes. Keep the host idle.
    """
    from bufferlab.bench.ratios import HEADINGS
    from bufferlab.bench.suite import BENCHMARKS
    from bufferlab.report.text import plain_table

    wanted = [names.choose(name, BENCHMARKS, "benchmark") for name in chosen or BENCHMARKS]
    lab, rows = Lab(load_profile()), []
    lab.image()
    for name in wanted:
        progress.say(f"benchmark: {name}")
        for ratio in BENCHMARKS[name](lab, out):
            rows.append(ratio.row())
            progress.say("; ".join(rows[-1]))
    click.echo(plain_table(HEADINGS, rows))


COMMANDS = (bench,)
