"""The command that takes what `advise` needs from a running server."""

import shlex
from pathlib import Path

import click

from bufferlab.base import progress
from bufferlab.cli.options import FOLDER


@click.command()
@click.argument("url")
@click.option("--log", type=click.Path(dir_okay=False, path_type=Path),
              help="The file that the server is logging to. Leave it out if you must download the "
              "log, and give that to `advise` with --script.")  # fmt: skip
@click.option("--seconds", type=click.IntRange(1, 86_400), default=600, metavar="N",
              help="How long to watch after the dump. By default 600.")  # fmt: skip
@click.option("--out", type=FOLDER, required=True, help="A new folder.")
def capture(url: str, log: Path | None, seconds: int, out: Path) -> None:
    """Take a dump, the settings, the log and the counters of the server at URL, for `advise`.

    URL is like postgresql://user@host/shop or mysql://user@host/shop. Nothing is changed there.
    """
    from bufferlab.capture.servers import server_at
    from bufferlab.capture.taking import take_capture

    take_capture(server_at(url), log, seconds, out.absolute())
    script = "" if log else " --script LOG"
    progress.say(f"Next: bufferlab advise {shlex.quote(str(out))}{script} --ram SIZE --cpus N")
    click.echo(out)


COMMANDS = (capture,)
