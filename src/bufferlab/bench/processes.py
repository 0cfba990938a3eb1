"""Runs the bufferlab command as a user does, and notes what that cost."""

import os
import select
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from bufferlab.base import tools
from bufferlab.base.errors import LabError

_SAMPLE_SECONDS = 0.5
_DEADLINE_SECONDS = 6 * 3600


@dataclass(frozen=True)
class Cost:
    seconds: float
    """The wall time."""
    peak_bytes: int
    """Resident in it and all that it started, sampled."""


@contextmanager
def started(
    *arguments: str | Path, variables: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Starts the command, and kills it if it still runs when the block ends."""
    command = tools.tied_to_this_process([sys.executable, "-m", "bufferlab", *arguments])
    with subprocess.Popen(command, env={**os.environ, **(variables or {})}, stdout=2) as process:
        try:
            yield process
        finally:
            process.kill()


def cost_of(
    *arguments: str | Path, variables: Mapping[str, str] | None = None, worst_status: int = 0
) -> Cost:
    began, peak = time.monotonic(), 0
    with started(*arguments, variables=variables) as process:
        while process.returncode is None and time.monotonic() - began < _DEADLINE_SECONDS:
            peak = max(peak, _resident(process.pid))
            _wait(process)
    if not 0 <= (process.returncode or 0) <= worst_status:
        raise LabError(f"`bufferlab {arguments[0]}` failed", hint="its error is above")
    return Cost(time.monotonic() - began, peak)


def _wait(process: subprocess.Popen[bytes]) -> None:
    """Waits for the process to end.

    Popen.wait polls, which would add up to 50 ms to a short command.
    """
    handle = os.pidfd_open(process.pid)
    select.select([handle], [], [], _SAMPLE_SECONDS)
    os.close(handle)
    process.poll()


def _resident(pid: int) -> int:
    with suppress(psutil.Error):  # Any of them may end at any moment.
        parent = psutil.Process(pid)
        return sum(each.memory_info().rss for each in (parent, *parent.children(recursive=True)))
    return 0
