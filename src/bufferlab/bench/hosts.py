"""One experiment on an idle host, against the same one on a host that gets in its way."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from bufferlab.base import paths, tools
from bufferlab.base.errors import LabError
from bufferlab.base.files import scratch_folder
from bufferlab.bench.figures import Figure
from bufferlab.bench.processes import cost_of, started
from bufferlab.bench.session import Session, own_cache
from bufferlab.results.store import load_results
from bufferlab.results.table import OF_THE_HOST

_PAUSE_SECONDS = 20
_EXPERIMENT = """
title = "The same on any host"
repetitions = 1
[fixed]
dataset = "tiny"
cache = "8M"
transactions = 230
warmup_seconds = 1
[sweep]
disk_speed = ["period", "nvme"]
clients = [1, 16]
"""


def same_on_any_host(session: Session) -> Iterator[Figure]:
    session.lab.dataset(session.lab.settings({"dataset": "tiny"}))
    folder, flags = session.new_folder("hosts"), session.lab.profile.flags.split()
    folder.mkdir(parents=True)
    (folder / "hosts.toml").write_text(_EXPERIMENT)

    def run(name: str) -> list[str | Path]:
        return ["run", *flags, folder / "hosts.toml", "--out", folder / name]

    def against_idle(name: str, what: str) -> Figure:
        pairs = zip(load_results(folder / name).rows, idle, strict=True)
        equal = [a.get(k) == b.get(k) for a, b in pairs for k in a | b if k not in OF_THE_HOST]
        return Figure(what, "equal values", [sum(equal)], [len(equal)], 1, form="count")

    cost_of(*run("idle"))
    idle = load_results(folder / "idle").rows

    with busy_loops(loops := 2 * len(os.sched_getaffinity(0))):
        cost_of(*run("busy"))
    yield against_idle("busy", f"beside {loops} busy loops")

    with started(*run("stopped")) as process:
        _stop_guests_for_a_while(_await_first_record(process, folder / "stopped"))
        process.wait()
    yield against_idle("stopped", f"QEMU stopped for {_PAUSE_SECONDS} s")

    with started(*run("shard1"), "--shard=1/2") as first:
        cost_of(*run("shard2"), "--shard=2/2")
        first.wait()
    cost_of("merge", folder / "shard1", folder / "shard2", "--out", folder / "merged")
    yield against_idle("merged", "in two shards")

    with started(*run("killed")) as process:
        _await_first_record(process, folder / "killed")
    cost_of(*run("killed"))
    yield against_idle("killed", "after kill -9 and a resume")

    with scratch_folder("bench") as scratch:
        # QEMU and the kernel take long, and `check-reproducible` shows that their bytes repeat.
        home = _linked_cache(scratch, "system-", "engine-", "image-", "dataset-")
        cost_of(*run("rebuilt"), variables=own_cache(home))
    yield against_idle("rebuilt", "image and dataset built again")


@contextmanager
def busy_loops(count: int) -> Iterator[None]:
    command = tools.tied_to_this_process(["sh", "-c", "while :; do :; done"])
    loops = [subprocess.Popen(command) for _ in range(count)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def _await_first_record(process: subprocess.Popen[bytes], folder: Path) -> list[psutil.Process]:
    """Gives the guests that are at work then."""
    while process.poll() is None:
        guests = psutil.Process(process.pid).children()
        if guests and any(folder.glob("repetitions/cell*.json")):
            return guests
        time.sleep(0.1)
    raise LabError("the run ended before it could be disturbed", hint="its output is above")


def _stop_guests_for_a_while(guests: list[psutil.Process]) -> None:
    for guest in guests:
        with suppress(psutil.NoSuchProcess):
            guest.suspend()
    time.sleep(_PAUSE_SECONDS)
    for guest in guests:
        with suppress(psutil.NoSuchProcess):
            guest.resume()


def _linked_cache(scratch: Path, *left_out: str) -> Path:
    """Gives a cache that has this one's stages, but for those whose names begin so."""
    home = scratch / "home"  # Not the scratch folder itself: a build would wait for its lock.
    (home / "stages").mkdir(parents=True)
    stages = (paths.home() / "stages").iterdir()
    others = [stage for stage in stages if not stage.name.startswith(left_out)]
    tools.run(["cp", "-al", *others, home / "stages"], what="linking the image's stages")
    return home
