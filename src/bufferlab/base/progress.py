"""Progress and warnings, which go to stderr so that stdout holds only results."""

import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    if seconds < 6000:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


@contextmanager
def heartbeat(what: str, logs: Sequence[Path], every: float = 30) -> Iterator[None]:
    """Says that long work goes on, with the last line of whichever of those logs it is writing."""
    ended, began = threading.Event(), time.time()

    def beat() -> None:
        while not ended.wait(every):
            fresh = [log for log in logs if log.exists() and log.stat().st_mtime >= began]
            newest = max(fresh, key=lambda log: log.stat().st_mtime, default=None)
            lines = newest.read_text(errors="replace").splitlines() if newest else []
            latest = (
                f"; {len(lines)} lines of log, now {' '.join(lines[-1].split())[:60]!r}"
                if lines
                else ""
            )
            say(f"{what}: {duration(time.time() - began)} so far{latest}")

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
