"""The command that answers "what cache size for my server, and what else would help?"."""

import json
import shlex
from functools import partial
from pathlib import Path
from typing import Any

import click

from bufferlab.base import progress
from bufferlab.base.errors import BadInput, LabError
from bufferlab.base.files import digest_of, write_atomically
from bufferlab.cli.options import FOLDER, image_option, with_lab
from bufferlab.cli.running import print_results, write_and_caution
from bufferlab.inputs.assignments import read_assignments
from bufferlab.lab.checking import load_experiment
from bufferlab.lab.lab import Lab
from bufferlab.model.experiment import Experiment
from bufferlab.results.method import measuring_code
from bufferlab.results.store import refuse_other_experiment

_EXPERIMENT = "experiment.toml"


@click.command()
@partial(with_lab, usual_profile="modern")
@image_option
@click.argument("dump", type=click.Path(exists=True))
@click.option("--script", multiple=True, required=True, metavar="FILE[@WEIGHT]",
              help="The server's log, captured SQL, a pgbench script or a sysbench test. Only "
              "pgbench's may be repeated.")  # fmt: skip
@click.option("--config", metavar="FILE", help="The server's postgresql.conf or my.cnf.")
@click.option("--ram", metavar="SIZE", help="The server's, as 16G. By default, the machine's.")
@click.option("--cpus", type=int, help="The server's. By default, the machine's.")
@click.option("--disk-speed", metavar="DRIVE", help="Such as gp3, ssd, or a drive file.")
@click.option("--rate", metavar="N", help="The load, in transactions a second.")
@click.option("--what-if", "what_ifs", multiple=True, metavar="FILE|SETTING=VALUE",
              help="SQL to run on the data, or a setting such as cpus=8 or work_mem=64MB. May be "
              "repeated. Twice the RAM and a faster disk are always tried.")  # fmt: skip
@click.option("--full-size", metavar="SIZE", help="The database's, if DUMP is a sample of it.")
@click.option("--clients", type=int, help="By default 8, or as many as a log has at once.")
@click.option(
    "--transactions", type=int, help="In each window. By default 1000, or half a capture."
)
@click.option("--scale", type=int, help="The value of :scale in a pgbench script.")
@click.option("--date", help="The guest's, as 2026-03-10. By default, the dump's.")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE",
              help="Any setting of an experiment file, for every cell.")  # fmt: skip
@click.option("--out", type=FOLDER, help="The run's folder. By default, one under results/.")
@click.option(
    "--jobs", "-j", metavar="N", type=click.IntRange(1, 1024), help="Guests side by side."
)
@click.option("--json", "as_json", is_flag=True, help="Print the answer as one JSON object.")
@click.option(
    "--dry-run", is_flag=True, help="Load the dump and write the experiment; run nothing."
)
def advise(
    lab: Lab,
    what_ifs: tuple[str, ...],
    full_size: str | None,
    assignments: tuple[str, ...],
    out: Path | None,
    jobs: int | None,
    as_json: bool,
    dry_run: bool,
    **options: Any,
) -> int:
    """Say what size of cache suits the server that DUMP is from, and what else would help.

    It runs on the modern profile, unless --profile names another.
    """
    from bufferlab.advice.answer import answer_to
    from bufferlab.advice.server import ask
    from bufferlab.campaign.listing import describe
    from bufferlab.campaign.running import run_experiment

    given = {name: value for name, value in options.items() if value is not None}
    given["script"], more = list(given["script"]), read_assignments(assignments)
    if twice := given.keys() & more.keys():
        raise BadInput(
            f"{min(twice)} is given both by its own option and by --set", hint="drop one"
        )
    asked = ask(lab, given | more, what_ifs, full_size)
    name = f"advise-{Path(given['dump']).resolve().name.partition('.')[0][:40]}"
    image = lab.image(asked.settings)
    origin = [asked.settings.written(), asked.files(Path()), image.identity, measuring_code(image)]
    folder = out or Path("results") / f"{name}-{digest_of(origin)[:8]}"
    plan = _write_experiment(lab, asked.files(folder), folder)
    progress.say(f"wrote {folder / _EXPERIMENT}\n{describe(plan)}")
    if dry_run:
        progress.say(f"To run it, edited or not: {_by_hand(lab, folder)}")
        return 0
    results = run_experiment(lab, plan, folder / _EXPERIMENT, folder, jobs=jobs)
    status = write_and_caution(results)
    if not (answer := answer_to(results)):
        raise LabError("no size of cache was measured, so there is nothing to choose from")
    status = status or int(not answer.opening.line)
    if as_json:
        click.echo(
            json.dumps(answer.as_json() | {"report": str(results.report_path.absolute())}, indent=1)
        )
    else:
        print_results(results)
    return status


def _by_hand(lab: Lab, folder: Path) -> str:
    arguments = shlex.join([str(folder / _EXPERIMENT), "--out", str(folder)])
    return f"bufferlab run {lab.profile.flags} {arguments}"


def _write_experiment(lab: Lab, files: dict[str, str], folder: Path) -> Experiment:
    # Under another name at first, so that a refused folder keeps its own file.
    draft, file, text = folder / f".{_EXPERIMENT}", folder / _EXPERIMENT, files.pop(_EXPERIMENT)
    if file.exists() and file.read_bytes() != text.encode():
        hint = (
            f"run it as it is with `{_by_hand(lab, folder)}`; or remove it, or give another --out"
        )
        raise BadInput(f"{file} was edited, or written for other arguments", hint=hint)
    for name, content in (files | {draft.name: text}).items():
        write_atomically(folder / name, content)
    try:
        plan = load_experiment(draft, lab.profile)
        refuse_other_experiment(folder, plan)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
    return plan


COMMANDS = (advise,)
