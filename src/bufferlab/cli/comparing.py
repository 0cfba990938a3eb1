"""The command that sets one run against another, and can fail a change in CI."""

from pathlib import Path

import click

from bufferlab.base import progress
from bufferlab.cli.options import EXISTING_FOLDER
from bufferlab.results.store import load_results

STATUSES = {None: 0, "pass": 0, "fail": 3, "cannot tell": 4}


@click.command()
@click.argument("before", metavar="A", type=EXISTING_FOLDER)
@click.argument("after", metavar="B", type=EXISTING_FOLDER)
@click.option("--fail-on", metavar="N%",
              help="Exit with 3 if B is shown to be worse by more than this, fails more or "
              "no longer holds its rate, and with 4 if the runs cannot tell.")  # fmt: skip
@click.option("--measure", "measures", multiple=True, metavar="NAME[:more|:less]",
              help="A column to judge by. May be repeated. By default, the one that ranks cells. "
              "For a command's own figure, add which way is better.")  # fmt: skip
@click.option("--format", "form", default="text", show_default=True,
              type=click.Choice(["text", "markdown", "json", "html"], case_sensitive=False),
              help="With hotspots, html has a flame graph of the difference.")  # fmt: skip
def compare(
    before: Path, after: Path, fail_on: str | None, measures: tuple[str, ...], form: str
) -> int:
    """Show what changed from run A to run B, and whether it is more than noise."""
    from bufferlab.report.comparison.formats import FORMATS
    from bufferlab.report.comparison.gate import read_threshold
    from bufferlab.report.comparison.runs import compare_runs

    threshold = None if fail_on is None else read_threshold(fail_on)
    comparison = compare_runs(load_results(before), load_results(after), measures, threshold)
    for caution in comparison.cautions:
        progress.warn(caution)
    click.echo(FORMATS[form](comparison))
    return STATUSES[comparison.outcome]


COMMANDS = (compare,)
