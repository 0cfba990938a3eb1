"""The commands that run experiments and read their results."""

from contextlib import nullcontext
from pathlib import Path

import click

from bufferlab.base import progress
from bufferlab.cli.options import EXISTING_FOLDER, FOLDER, image_option, with_lab
from bufferlab.inputs.sources import locate, read_toml, shipped
from bufferlab.lab.checking import load_experiment
from bufferlab.lab.lab import Lab
from bufferlab.results.store import Results, load_results


def _complete_experiment(
    _context: click.Context, _parameter: click.Parameter, typed: str
) -> list[str]:
    files = map(str, Path(typed).parent.glob("*.toml"))
    return [name for name in (*shipped(), *files) if name.startswith(typed)]


@click.command()
@with_lab
@image_option
@click.argument("experiment", metavar="NAME|FILE.toml", shell_complete=_complete_experiment)
@click.option("--out", type=click.Path(path_type=Path),
              help="The run's folder. By default, one under results/.")  # fmt: skip
@click.option("--dry-run", is_flag=True, help="Check the file and list its cells; boot nothing.")
@click.option("--shard", metavar="K/N", help="Run the Kth of N shares; `merge` joins them.")
@click.option("--jobs", "-j", metavar="N", type=click.IntRange(1, 1024),
              help="Guests side by side. By default, what the cores and memory allow on the "
              "virtual clock, and one on the host's.")  # fmt: skip
@click.option("--scheduler", metavar="ADDRESS", help="Run on this dask.distributed cluster.")
def run(
    lab: Lab,
    experiment: str,
    out: Path | None,
    dry_run: bool,
    shard: str | None,
    jobs: int | None,
    scheduler: str | None,
) -> int:
    """Run an experiment, or go on with one that was interrupted; then report."""
    from bufferlab.campaign.cluster import connect
    from bufferlab.campaign.listing import describe
    from bufferlab.campaign.running import run_experiment
    from bufferlab.campaign.shards import Shard

    path = locate(experiment)
    plan = load_experiment(path, lab.profile)
    share = Shard.parse(shard) if shard else None
    if dry_run:
        click.echo(describe(plan))
        return 0
    with connect(scheduler) if scheduler else nullcontext() as cluster:
        results = run_experiment(lab, plan, path, out, shard=share, cluster=cluster, jobs=jobs)
    return _report(results)


@click.command()
@click.argument("folder", type=EXISTING_FOLDER)
def report(folder: Path) -> None:
    """Write FOLDER/report.html again from the stored results."""
    _report(load_results(folder))


def write_and_caution(results: Results) -> int:
    """Writes the report, says what bears on it, and gives the exit status."""
    from bufferlab.advice.answer import answer_to
    from bufferlab.report.groups import groups_of
    from bufferlab.report.page.caveats import caveats, untested_notes
    from bufferlab.report.page.html import write_report

    opening = answer.opening if (answer := answer_to(results)) else None
    write_report(results, opening)
    for caveat in (*untested_notes(results), *caveats(groups_of(results))):
        if not (opening and opening.says(caveat)):
            progress.say(f"note: {caveat}")
    for failure in results.failures.values():
        progress.say(f"failed: {failure['cell']}: {failure['cause']}")
    return 1 if results.failures else 0


def print_results(results: Results) -> None:
    from bufferlab.advice.answer import answer_to
    from bufferlab.report.page.text import opening_as_text, summary_table

    answer = answer_to(results)
    click.echo(
        f"{summary_table(results, with_answer=not answer)}\n{results.report_path.absolute()}"
    )
    if answer:
        click.echo(opening_as_text(answer.opening))


def _report(results: Results) -> int:
    status = write_and_caution(results)
    print_results(results)
    return status


@click.command()
@click.argument("folders", nargs=-1, required=True, type=EXISTING_FOLDER)
@click.option("--out", required=True, type=FOLDER, help="The folder for the whole run.")
def merge(folders: tuple[Path, ...], out: Path) -> int:
    """Join the FOLDERS of an experiment's shards into one run, and report."""
    from bufferlab.campaign import shards

    results = shards.merge(folders, out)
    if missing := len(results.pending()):
        progress.warn(f"repetitions that no folder has: {missing}; `run --out {out}` runs them")
    return _report(results)


@click.command()
@click.argument("folders", nargs=-1, required=True, type=EXISTING_FOLDER)
@click.option("--update", "page", metavar="PAGE", type=click.Path(dir_okay=False, path_type=Path),
              help="Write into this scorecard, and keep its other experiments.")  # fmt: skip
@click.option("--check", "other", metavar="PAGE", type=click.Path(dir_okay=False, path_type=Path),
              help="Compare their digits with that page's. Exits 1 if any differs.")  # fmt: skip
def scorecard(folders: tuple[Path, ...], page: Path | None, other: Path | None) -> int:
    """Print the verdicts of the runs in FOLDERS, as a Markdown page."""
    from bufferlab.report.scorecard import markdown

    if page and other:
        raise click.UsageError("give --update or --check, not both")
    runs = [load_results(folder) for folder in folders]
    if other:
        checked = [markdown.check_against(other, run) for run in runs]
        for run, (count, found) in zip(runs, checked, strict=True):
            verdict = "differs" if found else f"equal in every figure of {count} repetitions"
            click.echo("\n  ".join([f"{run.folder}: {verdict}", *found]))
        return int(any(found for _, found in checked))
    if page:
        markdown.update_page(page, runs)
    else:
        click.echo(markdown.scorecard(runs))
    return 0


@click.command("list")
def list_experiments() -> None:
    """Name the shipped experiments."""
    for name, path in shipped().items():
        click.echo(f"{name:20} {read_toml(path)['title']}")


COMMANDS = (run, report, merge, scorecard, list_experiments)
