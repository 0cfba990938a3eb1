"""The commands that make, check and move images."""

from pathlib import Path

import click

from bufferlab.base import paths
from bufferlab.cli.options import EXISTING_FOLDER, FOLDER, image_option, with_lab
from bufferlab.datasets.own_data import RESTORE_ROOT
from bufferlab.debian.packages import refresh_locks
from bufferlab.image import emulator, toolbox
from bufferlab.lab import doctor as checks
from bufferlab.lab.lab import Lab
from bufferlab.lab.portable import refuse_to_export, write_bundle, write_export
from bufferlab.lab.reproducible import build_twice_and_compare
from bufferlab.model.image import Dataset
from bufferlab.model.schema import CUSTOMERS
from bufferlab.model.settings import Settings
from bufferlab.results.store import load_results
from bufferlab.stages.cache import Cache, remove_built

_datasets = click.option(
    "--dataset",
    "datasets",
    multiple=True,
    type=click.Choice(list(CUSTOMERS), case_sensitive=False),
    help="With this dataset too. May be repeated.",
)


@click.command()
@with_lab
@_datasets
def build(lab: Lab, datasets: tuple[str, ...]) -> None:
    """Build what is stale, and say why for each stage."""
    lab.cache = Cache(lambda stage, outcome, why: click.echo(f"{stage}: {outcome} ({why})"))
    lab.image()
    for name in datasets:
        lab.dataset(lab.settings({"dataset": name}))
    click.echo(paths.home() / lab.profile.name)


@click.command()
@with_lab
@image_option
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Where the report goes."
)
def verify(lab: Lab, out: Path | None) -> int:
    """Run the conformance checks in real guests, and write a report to attach to a bug."""
    from bufferlab.conformance.suite import verify_image

    path = out or paths.home() / f"verify-{lab.profile.name}.txt"
    passed = verify_image(
        lab.image(), lambda: lab.dataset(lab.settings({"dataset": "tiny"})), path, click.echo
    )
    click.echo(path)
    return 0 if passed else 1


@click.command()
@with_lab
@click.option("--install", is_flag=True, help="Install missing Debian packages, and check no more.")
def doctor(lab: Lab, install: bool) -> int:
    """Check this host, and say how to fix it."""
    if install:
        checks.install_missing(lab.profile)
        return 0
    findings = checks.examine(lab.profile)
    for finding in findings:
        click.echo(finding)
    return int(any(finding.state == "FAIL" for finding in findings))


@click.command()
@with_lab
def lock(lab: Lab) -> None:
    """Pin the mirror's current packages in images/locks/, for this profile's Debian release."""
    profile = lab.profile
    releases, shared = {profile.release, profile.engine_release}, (toolbox.ROOT, RESTORE_ROOT)
    also: tuple[str, ...] = (*emulator.ROOTS, *shared)
    if profile.engine_version:  # Its release alone, since a suite that moves needs that often.
        releases, also = {profile.engine_release}, ()
    for path in refresh_locks(releases, also):
        click.echo(path)


@click.command()
@with_lab
@click.argument("folder", type=FOLDER)
def bundle(lab: Lab, folder: Path) -> None:
    """Copy every download to FOLDER. With BUFFERLAB_DOWNLOADS=FOLDER, a build needs no network."""
    write_bundle(lab.profile, folder, strict=lab.strict)
    click.echo(folder)


@click.command()
@with_lab
@_datasets
@click.option("--for", "run", metavar="RUN", type=EXISTING_FOLDER,
              help="The image and the datasets that this stored run used, a dump's included, so "
              "that `reproduce` can check it elsewhere.")  # fmt: skip
@click.argument("folder", type=FOLDER)
def export(lab: Lab, datasets: tuple[str, ...], run: Path | None, folder: Path) -> None:
    """Copy the image to FOLDER, to run with --image FOLDER on a machine that builds nothing."""
    from bufferlab.campaign.origins import Origins

    loaded: list[tuple[Settings, Dataset]] = []
    if run:
        image, loaded = Origins(load_results(run)).all_materials()
        lab = Lab(image.profile, exported=image)
    refuse_to_export(lab.profile, folder)
    for name in datasets or (() if run else ("small", "large")):
        settings = lab.settings({"dataset": name})
        loaded.append((settings, lab.dataset(settings)))
    write_export(lab.image(), loaded, folder)
    click.echo(folder)


@click.command("check-reproducible")
@with_lab
def check_reproducible(lab: Lab) -> int:
    """Build twice from nothing, in unlike surroundings, and name what differs."""
    return 0 if build_twice_and_compare(lab.profile, click.echo) else 1


@click.command()
@click.option("--downloads", is_flag=True, help="Remove the downloads too.")
def clean(downloads: bool) -> None:
    """Remove built images and datasets. Results are never touched."""
    remove_built(downloads=downloads)


COMMANDS = (build, verify, doctor, lock, bundle, export, check_reproducible, clean)
