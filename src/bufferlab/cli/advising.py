"""The command that answers "what cache size for my server, and what else would help?"."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import click

from bufferlab.base import progress
from bufferlab.base.errors import BadInput, LabError
from bufferlab.base.files import digest_of
from bufferlab.cli.options import FOLDER, image_option, with_lab
from bufferlab.cli.running import print_results, write_and_caution
from bufferlab.inputs.assignments import read_assignments
from bufferlab.lab.lab import Lab
from bufferlab.results.method import measuring_code


@click.command()
@partial(with_lab, usual_profile="modern")
@image_option
@click.argument("dump", type=click.Path(exists=True))
@click.option("--script", multiple=True, metavar="FILE[@WEIGHT]",
              help="The server's log, captured SQL, a pgbench script or a sysbench test. Repeat "
              "it for a log's rotated files, or for pgbench's scripts.")  # fmt: skip
@click.option(
    "--config", metavar="FILE", help="The server's list of settings, or its configuration."
)
@click.option("--ram", metavar="SIZE", help="The server's, as 16G. By default, the machine's.")
@click.option("--cpus", type=int, help="The server's. By default, the machine's.")
@click.option("--disk-speed", metavar="DRIVE", help="Such as gp3, ssd, or a drive file.")
@click.option(
    "--rate", metavar="N", help="Transactions a second; or `logged`, a log's default; or `max`."
)
@click.option("--what-if", "what_ifs", multiple=True, metavar="FILE|SETTING=VALUE",
              help="SQL to run on the data, or a setting such as cpus=8 or work_mem=64MB. May be "
              "repeated. Twice the RAM and a faster disk are always tried.")  # fmt: skip
@click.option("--during", multiple=True, metavar="FILE",
              help="SQL, such as a migration, to run beside the traffic as a what-if.")  # fmt: skip
@click.option("--full-size", metavar="SIZE", help="The database's, if DUMP is a sample of it.")
@click.option("--clients", type=int, help="By default 8, or as many as a log has at once.")
@click.option("--minutes", type=click.IntRange(1, 10_000), default=30, metavar="N",
              help="About how long it may take. By default 30.")  # fmt: skip
@click.option("--transactions", type=int,
              help="Run three windows of so many for each cell, in place of the plan.")  # fmt: skip
@click.option("--scale", type=int, help="The value of :scale in a pgbench script.")
@click.option("--date", help="The guest's, as 2026-03-10. By default, the dump's.")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE",
              help="Any setting of an experiment file, for every cell.")  # fmt: skip
@click.option("--out", type=FOLDER, help="The run's folder. By default, one under results/.")
@click.option(
    "--jobs", "-j", metavar="N", type=click.IntRange(1, 1024), help="Guests side by side."
)
@click.option("--json", "as_json", is_flag=True, help="Print the answer as one JSON object.")
@click.option("--dry-run", is_flag=True, help="Plan and write the experiment, but do not run it.")
def advise(
    lab: Lab,
    what_ifs: tuple[str, ...],
    during: tuple[str, ...],
    full_size: str | None,
    assignments: tuple[str, ...],
    minutes: int,
    out: Path | None,
    jobs: int | None,
    as_json: bool,
    dry_run: bool,
    **options: Any,
) -> int:
    """Say what size of cache suits the server that DUMP is from, and what else would help.

    DUMP may be the folder that `capture` wrote. It runs on the modern profile, unless --profile
    names another.
    """
    from bufferlab.advice.answer import answer_to
    from bufferlab.advice.conducting import Conductor
    from bufferlab.advice.draft import EXPERIMENT
    from bufferlab.advice.server import ask
    from bufferlab.campaign.capacity import usable_cores
    from bufferlab.campaign.listing import describe

    given = {name: value for name, value in options.items() if value is not None}
    given["script"], more = list(given["script"]), read_assignments(assignments)
    if twice := given.keys() & more.keys():
        raise BadInput(
            f"{min(twice)} is given both by its own option and by --set", hint="drop one"
        )
    asked = ask(lab, given | more, [*what_ifs, *(f"during={x}" for x in during)], full_size)
    name = f"advise-{Path(given['dump']).resolve().name.partition('.')[0][:40]}"
    image, planned = lab.image(asked.settings), jobs or usable_cores()
    origin = [asked.settings.written(), asked.draft(Path()).text, minutes, planned]
    origin += [image.identity, measuring_code(image)]
    folder = out or Path("results") / f"{name}-{digest_of(origin)[:8]}"
    conductor = Conductor(lab, asked, folder, minutes, planned, jobs_were_given=bool(jobs))
    experiment = conductor.write(trials := conductor.trials())
    progress.say(f"wrote {folder / EXPERIMENT}\n{describe(experiment)}")
    if dry_run:
        progress.say(f"To run it, edited or not: {conductor.by_hand}")
        return 0
    results = conductor.run(trials)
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


COMMANDS = (advise,)
