"""The `bufferlab` command. Only this module exits, and slow imports wait for their command."""

import errno
import gc
import signal
import sys
from types import FrameType

import click

from bufferlab.base import progress
from bufferlab.base.errors import LabError
from bufferlab.cli import benchmarking, building, exploring, running

INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="bufferlab", prog_name="bufferlab")
def cli() -> None:
    """A fixed virtual computer that counts what each cache does under a database.

    Start with `bufferlab run cache-size`, or `bufferlab shell` to look around. Images and
    downloads are kept in BUFFERLAB_HOME.

    Exit status: 0 done, 1 a build or a cell failed, 2 bad input, 125 the guest was lost.
    """


@cli.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a shell's completion script: eval "$(bufferlab completion bash)"."""
    from click.shell_completion import shell_complete

    shell_complete(cli, {}, "bufferlab", "_BUFFERLAB_COMPLETE", f"{shell}_source")


for module in (benchmarking, building, exploring, running):
    for command in module.COMMANDS:
        cli.add_command(command)


def _interrupt(_number: int, _frame: FrameType | None) -> None:
    raise KeyboardInterrupt


def main() -> None:
    gc.set_threshold(50_000)  # Imports make many objects and no garbage.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # nohup stays in force.
            signal.signal(number, _interrupt)
    status = _run()
    gc.freeze()  # Nor is there any point in collecting on the way out.
    sys.exit(status)


def _run() -> int:
    try:
        return int(cli.main(prog_name="bufferlab", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (KeyboardInterrupt, click.Abort):
        progress.say("interrupted; the same command goes on from here")
        return INTERRUPTED
    except LabError as error:
        failure = error
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        mend = "free some space" if is_full else "check that path and its permissions"
        failure = LabError(str(error), hint=f"{mend}, then repeat the command")
    progress.say(f"error: {failure.explain()}")
    return failure.exit_status
