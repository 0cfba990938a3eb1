"""The command that answers "what cache size for my data and my queries?"."""

import shlex
import textwrap
from pathlib import Path
from typing import Any

import click

from bufferlab.base import progress
from bufferlab.base.errors import BadInput
from bufferlab.base.files import digest_of, write_atomically
from bufferlab.cli.options import FOLDER, image_option, with_lab
from bufferlab.cli.running import write_and_caution
from bufferlab.engines.own_work import OwnWork
from bufferlab.engines.registry import engine_of
from bufferlab.inputs.dump import examine
from bufferlab.lab.checking import load_experiment
from bufferlab.lab.lab import Lab
from bufferlab.model.image import Dataset
from bufferlab.model.machine import load_machine
from bufferlab.model.settings import Settings


@click.command()
@with_lab
@image_option
@click.argument("dump", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--script", "scripts", multiple=True, required=True, metavar="FILE[@WEIGHT]",
              help="A pgbench script, a sysbench test in Lua, or captured SQL. Only pgbench's "
              "may be repeated.")  # fmt: skip
@click.option("--ram", metavar="SIZE", help="The server's, as 1G. By default, the machine's.")
@click.option("--clients", type=int, default=8, show_default=True)
@click.option(
    "--transactions", type=int, help="In each window. By default 1000, or half a capture."
)
@click.option("--disk-speed", metavar="DRIVE", help="As the setting. By default, the machine's.")
@click.option("--scale", type=int, help="The value of :scale in a pgbench script.")
@click.option("--date", help="The guest's, as 2026-03-10. By default, the dump's.")
@click.option("--out", type=FOLDER, help="The run's folder. By default, one under results/.")
@click.option(
    "--jobs", "-j", metavar="N", type=click.IntRange(1, 1024), help="Guests side by side."
)
@click.option(
    "--dry-run", is_flag=True, help="Load the dump and write the experiment; run nothing."
)
def advise(
    lab: Lab,
    dump: Path,
    scripts: tuple[str, ...],
    out: Path | None,
    jobs: int | None,
    dry_run: bool,
    **given: Any,
) -> int:
    """Say what size of cache suits DUMP under a script, and what more RAM or an SSD would buy."""
    from bufferlab.advice import question
    from bufferlab.advice.answer import advice
    from bufferlab.campaign.listing import describe
    from bufferlab.campaign.running import run_experiment
    from bufferlab.report.groups import groups_of
    from bufferlab.report.text import summary_table
    from bufferlab.results.store import refuse_other_experiment

    engine = _engine_for(dump, lab)
    settings = lab.settings({"engine": engine, "dump": str(dump)})
    work = engine_of(lab.profile.with_parts(engine=engine), settings).own_work
    assert work
    fixed = {
        **{"engine": engine, "dump": str(dump), "transactions": question.TRANSACTIONS},
        **question.workload_values(scripts, engine, work),
        **{"script": list(scripts), "io": work.usual_io, "controller": "virtio-scsi"},
        **{name: value for name, value in given.items() if value is not None},
        "by_object": True,
    }
    settings = lab.settings(fixed)
    progress.say(f"{dump} is for {engine}, and {settings.workload} will run {', '.join(scripts)}")
    dataset = lab.dataset(settings)
    work, data = _work_for(dataset, settings, lab)
    settings = settings.model_copy(update={"io": work.usual_io})
    fixed["io"] = work.usual_io
    name = f"advise-{dump.name.partition('.')[0][:40]}"
    origin = digest_of([settings.written(), lab.image(settings).identity])
    folder = out or Path("results") / f"{name}-{origin[:8]}"
    fixed |= {k: question.seen_from(folder, fixed[k]) for k in ("dump", "disk_speed") if k in fixed}
    fixed["script"] = [question.script_seen_from(folder, script) for script in scripts]
    machine = load_machine(lab.profile.machine)
    text = question.experiment_text(fixed, settings, work, data, machine)
    # Under another name at first, so that a refused folder keeps its own file.
    draft, file = folder / ".experiment.toml", folder / "experiment.toml"
    by_hand = shlex.join(["bufferlab", "run", str(file), "--out", str(folder)])
    if file.exists() and file.read_bytes() != text.encode():
        hint = f"run it as it is with `{by_hand}`; or remove it, or give another --out"
        raise BadInput(f"{file} was edited, or written for other arguments", hint=hint)
    write_atomically(draft, text)
    try:
        plan = load_experiment(draft, lab.profile)
        refuse_other_experiment(folder, plan)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
    progress.say(f"wrote {file}\n{describe(plan)}")
    if dry_run:
        progress.say(f"To run it, edited or not: {by_hand}")
        return 0
    results = run_experiment(lab, plan, name, folder, jobs=jobs)
    status = write_and_caution(results)
    click.echo(f"{summary_table(results, with_answer=False)}\n{results.report_path.absolute()}")
    for paragraph in advice(groups_of(results), question.WHAT_IFS, work.cache_setting):
        click.echo(f"\n{textwrap.fill(paragraph, 100, break_on_hyphens=False)}")
    return status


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
    if told := examine(dump).engine:
        return told
    raise BadInput(
        f"{dump}: nothing in its start says which engine it is for",
        hint="add --engine postgres or --engine mariadb",
    )


COMMANDS = (advise,)
