"""The command that checks a stored run to the digit."""

from pathlib import Path

import click

from bufferlab.base import progress
from bufferlab.cli.options import EXISTING_FOLDER, image_option
from bufferlab.lab.portable import open_export
from bufferlab.results.store import load_results


@click.command()
@click.argument("folder", type=EXISTING_FOLDER)
@click.option("--cell", metavar="NAME", help="Only this cell, as cells.csv names it.")
@click.option("--repetition", metavar="N", type=click.IntRange(1), help="Only this repetition.")
@image_option
@click.option("--files", "folders", multiple=True, type=EXISTING_FOLDER,
              help="Look here too for the scripts and files that the run named.")  # fmt: skip
@click.option("--jobs", "-j", metavar="N", type=click.IntRange(1, 1024),
              help="Guests side by side. By default, what the cores and memory allow.")  # fmt: skip
def reproduce(
    folder: Path,
    cell: str | None,
    repetition: int | None,
    exported: Path | None,
    folders: tuple[Path, ...],
    jobs: int | None,
) -> int:
    """Run FOLDER's repetitions again, and check that every figure is the same.

    It builds the image and the lab's datasets if they are missing, and leaves FOLDER as it is.

    Exit status: 0 all are equal, 1 a figure differs, 2 the image, the data or a file is lacking,
    or the run was on the host's clock.
    """
    from bufferlab.campaign.origins import Origins
    from bufferlab.campaign.reproducing import chosen, first_difference
    from bufferlab.report.page.caveats import untested_notes

    results = load_results(folder)
    repetitions = chosen(results, cell, repetition)
    for note in untested_notes(results):
        progress.say(f"note: {note}")
    origins = Origins(results, open_export(exported) if exported else None, folders)
    if difference := first_difference(origins, repetitions, jobs):
        click.echo(f"differs: {difference}")
        return 1
    count = len(repetitions)
    click.echo(f"equal: every figure of {count} repetition{'s' if count > 1 else ''}")
    return 0


COMMANDS = (reproduce,)
