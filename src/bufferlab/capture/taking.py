"""Takes a dump, the log from before it, and the server's counts, all from one stretch of time."""

import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import tomli_w

from bufferlab.base import progress
from bufferlab.base.errors import BadInput
from bufferlab.capture.folder import COUNTERS, DUMP, INDEX, SETTINGS
from bufferlab.capture.following import Follower
from bufferlab.capture.servers import LiveServer
from bufferlab.replay.counters import figures_of, write_counters
from bufferlab.replay.landmarks import MARK

_BETWEEN_LOOKS, _LOG_LAG = 2, 5


@dataclass
class _Watch:
    server: LiveServer
    """Whose counts it reads."""
    follower: Follower | None
    """Of that server's log, if it is on this host."""
    looks: dict[str, dict[str, float]] = field(default_factory=dict)
    """By their names, which the log has too."""

    def look(self) -> None:
        name, work = secrets.token_hex(6), self.server.work
        rows = self.server.query(f"/* {MARK} {name} */ {work.counts_query}")
        self.looks[name] = figures_of(rows, work.work_done)
        deadline = time.monotonic() + _LOG_LAG
        while self.follower and not self.follower.copy(name.encode()):
            if time.monotonic() > deadline:
                raise BadInput(
                    "a statement that the server just ran is not in the file that --log names",
                    hint="name the file that it is writing now, and keep all statements logged",
                )
            time.sleep(0.05)


def take_capture(server: LiveServer, log: Path | None, seconds: float, out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BadInput(f"{out} is not empty", hint="give a new folder with --out")
    settings = server.settings()
    change, undo = server.changes_to_log_all({row[0].lower(): row for row in settings})
    if change:
        raise BadInput(
            "the server does not log every statement whole, and this command changes nothing there",
            hint=f"have an administrator run\n{change}\nand, after the capture,\n{undo}",
        )
    index = {"version": server.query("SELECT version()")[0][0], "seconds": seconds}
    index |= {"dump": DUMP, "config": SETTINGS, "counters": COUNTERS}
    with _atomic_folder(out) as folder, ExitStack() as stack:
        follower = None
        if log:
            index["script"] = name = f"log{log.suffix}"
            sink = stack.enter_context((folder / name).open("wb"))
            follower = stack.enter_context(Follower(log, sink))
        _Watch(server, follower).look()
        with progress.heartbeat(f"dumping {server.database}", ()):
            server.dump_to(folder / DUMP)
        progress.say(f"dumped {server.database}; watching it for {seconds:g} s")
        with progress.heartbeat(f"watching {server.database}", ()):
            write_counters(folder / COUNTERS, _watched(_Watch(server, follower), seconds))
        (folder / SETTINGS).write_text("".join("\t".join(row) + "\n" for row in settings))
        (folder / INDEX).write_text(tomli_w.dumps(index))


def _watched(watch: _Watch, seconds: float) -> dict[str, dict[str, float]]:
    time.sleep(watch.server.work.counts_lag)  # Until the dump's own reads are counted.
    end = time.monotonic() + seconds
    watch.look()
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, max(_BETWEEN_LOOKS, seconds / 300)))
        watch.look()
    return watch.looks


@contextmanager
def _atomic_folder(out: Path) -> Iterator[Path]:
    """Gives a folder that only its owner can read, which gets that name at the end."""
    out.parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f".{out.name}-", dir=out.parent))
    try:
        yield folder
        for file in folder.iterdir():
            file.chmod(0o600)
        folder.rename(out)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
