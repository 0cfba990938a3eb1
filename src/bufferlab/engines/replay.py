"""Runs a script through the guest's replayer, with every counter over the same window."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of
from bufferlab.engines.base import Engine
from bufferlab.engines.database import CONTROL, Database
from bufferlab.engines.scripts import Captured, Script
from bufferlab.model.failures import ErrorKind
from bufferlab.vm.counters import snapshot
from bufferlab.vm.observation import Observation, observe

STREAM_PATH = "/scratch/stream"
CONNECT_SECONDS = 900


@dataclass(frozen=True)
class Timing:
    index: int
    """The transaction's place in its stream."""
    ended_ms: float
    """Since the window began."""
    took_us: int
    """Its latency."""


@dataclass
class Window(Observation):
    timings: list[Timing] = field(default_factory=list)
    """Of the transactions that were done."""
    queries: int = 0
    """Of those transactions."""
    failed: int = 0
    """Transactions that were rolled back for good."""
    failures: list[tuple[int, int, str]] = field(default_factory=list)
    """In a replay, each one's place in its stream, its failing statement's place, and the code."""
    errors: list[ErrorKind] = field(default_factory=list)
    """The same by kind."""
    retries: int = 0
    """After a deadlock or a serialization failure."""
    output: str = ""
    """What the client program had to say."""

    @property
    def transactions(self) -> int:
        return len(self.timings)

    @property
    def tps(self) -> float:
        return self.transactions / self.seconds


def upload(
    database: Database, script: Script | Captured, path: str = STREAM_PATH, staying: int = 0
) -> None:
    """Writes a script into the guest. `staying` clients will be connected when it has ended."""
    engine = database.engine
    directives = {
        "counters": engine.counter_queries,
        "unsettled": [query] if (query := engine.unsettled_query(staying)) else [],
        "publishing": engine.publishing_sql,
        "recovery": engine.recovery_sql,
    }
    queries = [f"{name}\t{sql}\n" for name, each in directives.items() for sql in each]
    # Synced, so that writing it back does not fall into the window.
    database.guest.run(
        f"cat >{path}; sync {path} 2>/dev/null || sync",
        stdin=("".join(queries) + script.text()).encode(errors="surrogateescape"),
        timeout=CONNECT_SECONDS,
    )


def replay(
    database: Database,
    path: str = STREAM_PATH,
    *,
    clients: int = 1,
    seconds: float | None = None,
    count: int | None = None,
    reconnect: bool = False,
    autocommit: bool = False,
    kept: bool = False,
    measured_with: str = "",
) -> Window:
    """Replays an uploaded script: all of it, or until `count` or `seconds` is reached.

    `measured_with` is the seed of a window, which alone is traced, and paced by a `rate`. The
    clients of a `kept` replay stay connected for the next.
    """
    guest, measured = database.guest, bool(measured_with)
    wanted = {"-r": reconnect, "-a": autocommit, f"-t {seconds}": seconds, f"-n {count}": count}
    wanted |= {"-s": seconds and count, "-k": kept}
    if measured and (rate := database.settings.rate):
        wanted[f"-p {rate} -e {int(digest_of(measured_with)[:7], 16)}"] = True
    flags = " ".join([f"-w -c {clients}", *(flag for flag in wanted if wanted[flag])])
    job = guest.agent.start(f"{CONTROL} replay {flags} {path}")

    def said(word: bytes) -> Callable[[], bool]:
        return lambda: job.stdout.endswith(word + b"\n")

    guest.wait(job, CONNECT_SECONDS, "connecting the clients", until=said(b"ready"))
    database.require_success(job, "the workload")
    before = snapshot(guest)
    guest.agent.send_input(b"\n")
    window = Window(**vars(observe(guest, job, before, guest.agent.now(), said(b"done"), measured)))
    guest.agent.send_input(b"\n")
    guest.wait(job, CONNECT_SECONDS, "collecting the timings")
    database.require_success(job, "the workload")
    by_the_host = window.seconds
    read_output(job.text, database.engine, window)
    if guest.assembly.kernel.counts_ticks:
        window.seconds = by_the_host
    if count and not seconds and len(window.timings) + window.failed != count:
        raise LabError(f"the clients ran {len(window.timings)} transactions of {count}")
    return window


def read_output(output: str, engine: Engine, window: Window) -> None:
    """Adds what the replayer printed to the window."""
    totals: list[dict[str, int]] = [{}]
    try:
        for line in output.splitlines():
            match line.split("\t"):
                case ["row", name, value]:
                    totals[-1][name.strip()] = int(value)
                case ["ready"]:
                    totals.append({})
                case ["t", index, ended, took]:
                    window.timings.append(Timing(int(index), float(ended), int(took)))
                case ["retries", retries]:
                    window.retries += int(retries)
                case ["failed", index, statement, code]:
                    window.failed += 1
                    window.failures.append((int(index), int(statement), code))
                case ["seconds", value]:
                    window.seconds = float(value)
        before, after = map(engine.counters, totals)
    except (ValueError, KeyError) as error:
        raise LabError(
            f"cannot read the replayer's output: {error!r}", log_tail=output[:600]
        ) from None
    if not (window.timings or window.failed) or not window.seconds > 0:
        raise LabError("the replayer reported no transaction", log_tail=output[:600])
    window.counts |= {name: after[name] - before[name] for name in after}
