"""The commands that hand a fresh guest to the user."""

import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click

from bufferlab.base import progress
from bufferlab.base.errors import BadInput, GuestLost, LabError
from bufferlab.base.names import fold
from bufferlab.cli.options import FOLDER, Command, image_option, with_lab
from bufferlab.engines.database import Database, Totals
from bufferlab.engines.scripts import workload_script
from bufferlab.inputs.assignments import read_assignments
from bufferlab.lab.lab import Lab
from bufferlab.measure.columns import database_columns
from bufferlab.measure.prepared import prepared
from bufferlab.measure.workloads.shell import run_prepare
from bufferlab.model.schema import OWN
from bufferlab.model.transactions import Deck
from bufferlab.vm import copy
from bufferlab.vm.agent import Job
from bufferlab.vm.counters import snapshot, with_ratios
from bufferlab.vm.terminal import interact
from bufferlab.vm.true_speed import begin_true_speed

_TRANSACTIONS_TO_PLAY_WITH = 50_000


def _guest_options(command: Command) -> Command:
    options = (
        image_option,
        click.option("--dataset", metavar="NAME", help="tiny, small, medium, large or none."),
        click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE",
                     help="A setting, as in an experiment file: --set disk_speed=period."),
        click.option("--copy-in", multiple=True, type=click.Path(exists=True, path_type=Path),
                     help="Copy this file or folder to /scratch first."),
        click.option("--copy-out", multiple=True, metavar="GUEST_PATH",
                     help="Copy this out afterwards. A relative path is under /scratch."),
        click.option("--copy-to", type=FOLDER, default=".", help="Where --copy-out puts things."),
        click.option("--gdb", is_flag=True, help="Stop before the kernel starts, for a debugger."),
        click.option("--gdb-port", type=click.IntRange(1, 65535), default=1234, show_default=True,
                     help="On 127.0.0.1."),
    )  # fmt: skip
    for option in reversed(options):
        command = option(command)
    return command


def _values(request: SimpleNamespace, usual_dataset: str, usual_clock: str) -> dict[str, Any]:
    values: dict[str, Any] = {"dataset": request.dataset} if request.dataset else {}
    values |= read_assignments(request.assignments)
    if usual_clock == "host" and not values.keys() & {"cpu", "cpu_speed"}:
        values.setdefault("clock", "host")
    if fold(str(values.get("clock"))) == "host" or fold(str(values.get("accelerator"))) == "kvm":
        values.setdefault("disk_speed", "host")
    own = values.keys() & {"dump", "scale", "workload"} and values.get("workload") != "lab"
    if fold(str(values.setdefault("dataset", OWN if own else usual_dataset))) == "none":
        if given := values.keys() & {"dump", "scale"}:
            raise BadInput(f"{min(given)} makes a dataset, and --dataset is none", hint="drop one")
        del values["dataset"]
    return values


@contextmanager
def _fresh_guest(
    lab: Lab, request: SimpleNamespace, *, usual_dataset: str, usual_clock: str
) -> Iterator[Database]:
    values = _values(request, usual_dataset, usual_clock)
    settings = lab.settings(values)
    if settings.trace:
        raise BadInput("trace is stored with a run's results", hint="set it in an experiment file")
    image = lab.image(settings)
    dataset = lab.dataset(settings) if "dataset" in values else None
    port = request.gdb_port if request.gdb else None

    def invite_debugger() -> None:
        progress.say(
            "The guest is stopped before its kernel starts. In another terminal:\n"
            f"  gdb {shlex.quote(str(image.artifact('kernel_symbols')))} "
            f"-ex 'target remote 127.0.0.1:{request.gdb_port}' "
            "-ex 'hbreak start_kernel' -ex continue"
        )

    with prepared(image, dataset, settings, gdb_port=port, on_paused=invite_debugger) as database:
        guest = database.guest
        if dataset:
            database.explain_counters()
        if dataset and dataset.name != OWN:
            stream = Deck("shell", dataset.name, settings.mix, settings.keys)
            lines = stream.take(_TRANSACTIONS_TO_PLAY_WITH)
            guest.put("/scratch/stream", workload_script(lines, settings.access).text())
            guest.run("sync")  # Or writing it back would fall into the user's counts.
        for source in request.copy_in:
            copy.copy_in(guest, source)
        if settings.prepare:
            run_prepare(database)
        begin_true_speed(guest)
        yield database
        copy.copy_out(guest, [*request.copy_out, *settings.collect], request.copy_to)


@click.command()
@with_lab
@_guest_options
def shell(lab: Lab, **request: Any) -> int:
    """Open a root shell in a fresh guest, with the small database ready to start."""
    # With the host's disk, a miss would cost next to nothing, and no cache would seem to matter.
    asked = SimpleNamespace(**request)
    with _fresh_guest(lab, asked, usual_dataset="small", usual_clock="virtual") as database:
        return interact(database.guest)


@click.command("exec", context_settings={"allow_interspersed_args": False})
@with_lab
@_guest_options
@click.option("--json", "as_json", is_flag=True, help="Print exit, stdout, stderr and counters.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), default=3600, show_default=True,
              help="Seconds after which the guest is given up as lost.")  # fmt: skip
@click.argument("command", nargs=-1, required=True)
def execute(
    lab: Lab, as_json: bool, timeout: float, command: tuple[str, ...], **request: Any
) -> int:
    """Run COMMAND in a fresh guest, under the counters, and pass on its output and status.

    For a pipeline, ask for a shell: bufferlab exec -- sh -c 'ls / | wc -l'
    """

    def pass_on(kind: str, output: bytes) -> None:
        stream = sys.stdout if kind == "out" else sys.stderr
        stream.buffer.write(output)
        stream.buffer.flush()

    lab.note_unverified = False  # Our stderr is the command's. An untested part still warns.
    asked = SimpleNamespace(**request)
    with _fresh_guest(lab, asked, usual_dataset="none", usual_clock="host") as database:
        guest = database.guest
        earlier = database.totals() if as_json and database.settings.prepare else None
        before = snapshot(guest) if as_json else None
        job = guest.agent.start(shlex.join(command), Job(on_output=None if as_json else pass_on))
        guest.agent.close_input()
        try:
            guest.wait(job, timeout, f"`{shlex.join(command)[:80]}`")
        except GuestLost as lost:
            if as_json:
                _print_json(job, counters=None, error=lost.cause)
            raise
        after = snapshot(guest) if as_json else None
        try:
            guest.require_health()
        except LabError as trouble:
            progress.warn(trouble.explain())
        if before and after:
            _print_json(
                job, counters=_counters(database, earlier, after.since(before)) | after.levels
            )
    return job.status or 0


def _counters(
    database: Database, earlier: Totals | None, counts: dict[str, int]
) -> dict[str, float | None]:
    """Gives the command's counters, with the database's if it is up."""
    database.await_counts()
    if not (totals := database.totals()):
        return with_ratios(counts)
    counts |= totals.since(earlier)
    return with_ratios(counts) | database_columns(database, counts)


def _print_json(job: Job, **more: object) -> None:
    output = {"exit": job.status, "stdout": job.text, "stderr": job.stderr.decode(errors="replace")}
    click.echo(json.dumps(output | more, indent=1))


COMMANDS = (shell, execute)
