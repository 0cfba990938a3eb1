"""Starts the `bufferlab` command, and turns its end into an exit status. Only this exits."""

import errno
import gc
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from types import FrameType

from bufferlab.base import paths, progress
from bufferlab.base.errors import LabError
from bufferlab.base.ownership import foreign_owner

INTERRUPTED = 130


def _interrupt(_number: int, _frame: FrameType | None) -> None:
    raise KeyboardInterrupt


def main() -> None:
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:  # It was closed, and the next file would take its place.
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
            setattr(sys, name, os.fdopen(descriptor, "w" if descriptor else "r"))
    gc.set_threshold(50_000)  # Imports make many objects and no garbage.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # nohup stays in force.
            signal.signal(number, _interrupt)
    try:
        status = _run()
    except KeyboardInterrupt:
        progress.say("interrupted; the same command goes on from here")
        status = INTERRUPTED
    gc.freeze()  # Nor is there any point in collecting on the way out.
    sys.exit(status)


def _fullest_place() -> Path:
    places = filter(Path.exists, (paths.home(), Path.cwd(), Path(tempfile.gettempdir())))
    return min(places, key=lambda place: shutil.disk_usage(place).free)


def _run() -> int:
    import click  # Here, so that an early Ctrl-C is caught too.

    from bufferlab.cli.commands import cli

    try:
        return int(cli.main(prog_name="bufferlab", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        raise KeyboardInterrupt from None
    except LabError as error:
        failure = error
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        fix = "free some space" if is_full else "check that path and its permissions"
        if is_full and not error.filename:
            fix += f" in {_fullest_place()}"
        if error.errno in (errno.EACCES, errno.EPERM) and (owned := foreign_owner(paths.home())):
            fix = owned
        failure = LabError(str(error), hint=f"{fix}, then repeat the command")
    progress.say(f"error: {failure.explain()}")
    return failure.exit_status
