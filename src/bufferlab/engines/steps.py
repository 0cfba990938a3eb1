"""Runs one step of a workload in the guest, with every counter over the same stretch.

workload/replayer/leader.h describes the conversation.
"""

import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of
from bufferlab.engines.database import CONTROL, Database
from bufferlab.engines.housekeeping import Activity
from bufferlab.engines.leader import Leader
from bufferlab.engines.scripts import Script, statement_lines
from bufferlab.engines.statement_times import ProgramsTexts
from bufferlab.engines.tally import Explain, Tally
from bufferlab.model.failures import TransactionsFailed, errors_in_words
from bufferlab.model.waits import column_of
from bufferlab.replay.turns import Line
from bufferlab.vm.agent import Job
from bufferlab.vm.counters import snapshot
from bufferlab.vm.observation import Observation, observe

CONNECT_SECONDS = 900


class DuringFailed(LabError):
    """Its client's own words are in the guest."""


class Look(NamedTuple):
    time: float
    """Since the step began."""
    transactions: int
    """Done by then."""
    server: Activity
    """What it was doing."""


@dataclass
class Window(Observation):
    tally: Tally = field(default_factory=Tally)
    """Its transactions."""
    looks: list[Look] = field(default_factory=list)
    """At the server's housekeeping: at the start, every second, and at the end."""

    @property
    def transactions(self) -> int:
        return self.tally.transactions

    @property
    def tps(self) -> float:
        return self.transactions / self.seconds


@dataclass(frozen=True)
class Step:
    """It ends at the first of its limits, or when its clients have no more to run."""

    count: int | None = None
    """Of transactions."""
    seconds: float | None = None
    """On the chosen clock."""
    progress: Callable[[float, Tally, Sequence[Look]], float] | None = None
    """Is told the time and what has happened, and gives the share that is done. 1 ends the step.

    Only a step that has this looks at the server's housekeeping.
    """
    rate: float | None = None
    """Without one, no client pauses."""
    seed: str = ""
    """Of the arrivals."""
    is_measured: bool = False
    """Only a window is traced, and has its counters read every second."""
    during: str = ""
    """A shell's command that runs from a quarter of the way in. The step lasts until it ends."""


@dataclass
class Clients:
    """Those of a workload. If they are kept, they stay connected from one step to the next."""

    database: Database
    """Where they run."""
    count: int = 1
    """How many they are."""
    program: str = ""
    """A shell's command that runs them, unless they are the replayer's own."""
    reconnect: bool = False
    """The replayer's connect anew for each transaction."""
    autocommit: bool = False
    """A script's statements get no BEGIN and COMMIT."""
    are_kept: bool = False
    """At most one set in a guest can be."""
    explain: Explain | None = None
    """For those whose transactions may fail."""
    wait_for_each_other: bool = False
    """Then a line must reach its client before any later line does."""
    texts: ProgramsTexts = dict
    """Of the program's statements."""
    output: bytearray = field(default_factory=bytearray)
    """The end of what the program printed."""

    def run_script(self, script: Script, step: Step | None = None) -> Window:
        return self.run(step or Step(), script.lines(self.count), script.kinds)

    def run(
        self, step: Step, lines: Iterable[Line] = (), kinds: Sequence[Sequence[str]] = ()
    ) -> Window:
        """Runs a step. The replayer's own clients run the lines; a program has its own."""
        guest, tally, looks = self.database.guest, Tally(self.explain), list[Look]()
        keeping = self.database.housekeeping if step.progress else None
        activity_query = keeping.activity_query if keeping and keeping.limits else ""
        script, feed = self._script(kinds, activity_query, step), self._feed(step, lines, tally)

        def look(time: float, rows: dict[str, int]) -> None:
            assert keeping
            looks.append(Look(time, tally.transactions, keeping.look(rows, len(looks))))

        leader = Leader(guest.agent, tally.take, look, self.output, self.wait_for_each_other)
        job = leader.start(f"{CONTROL} replay {self._flags(step)}", script, feed)
        tally.during = leader.during

        def is_ready() -> bool:
            leader.feed()
            return leader.is_ready

        self._await(job, tally, "connecting the clients", is_ready)
        before = snapshot(guest)
        leader.say("go")
        began = guest.agent.now()

        def has_ended() -> bool:
            if leader.has_during_failed:
                raise DuringFailed(
                    "the SQL in `during` failed", hint="fix it; nothing was measured"
                )
            if step.progress and step.progress(guest.agent.now() - began, tally, looks) >= 1:
                leader.stop()
            leader.feed()
            return leader.seconds is not None

        seen = observe(
            guest,
            job,
            before,
            began,
            has_ended,
            step.is_measured,
            lambda: tally.transactions,
            step.rate,
        )
        leader.say("release")
        self._await(job, tally, "collecting the counts")
        window = Window(**vars(seen), tally=tally, looks=looks)
        if not (leader.seconds and len(leader.counters) == 2 and tally.transactions + tally.failed):
            raise LabError("the replayer reported no transaction", hint="give a longer window")
        if not guest.assembly.kernel.counts_ticks:
            window.seconds = leader.seconds
        first, last = map(self.database.step_counters, leader.counters)
        window.counts |= {name: last[name] - first[name] for name in last}
        if column_of("running") in window.counts:
            window.counts[column_of("turn")] = round(leader.queued * 1e6)
        if step.is_measured:
            tally.statements.name_by(self.texts())
        return window

    def end(self) -> None:
        """Lets kept clients leave, and a program print its report."""
        leader = Leader(self.database.guest.agent, lambda _: None, lambda *_: None, self.output)
        self._await(leader.start(f"{CONTROL} replay -k -x"), Tally(), "ending the clients")

    def _script(self, kinds: Sequence[Sequence[str]], activity_query: str, step: Step) -> str:
        engine, queries = self.database.engine, self.database.step_queries
        directives = {
            "counters": queries,
            "activity": [activity_query],
            "others": [engine.others_query] if queries else [],
            "publishing": [engine.publishing_sql] if queries else [],
            "recovery": engine.recovery_sql,
            "program": [self.program],
            "during": [step.during],
        }
        lines = [f"{word}\t{sql}" for word, each in directives.items() for sql in each if sql]
        return "".join(f"{line}\n" for line in (*lines, *statement_lines(kinds)))

    def _times_statements(self, step: Step) -> bool:
        """Says whether each statement's time is reported. A serial line would be too slow."""
        return step.is_measured and self.database.guest.assembly.virtio_agent

    def _flags(self, step: Step) -> str:
        wanted = {
            f"-c {self.count}": True,
            f"-n {step.count}": (self.program or step.during) and step.count,
            f"-d {-(-(step.count or 0) // 4)}": step.during,
            "-s": self._times_statements(step),
            f"-t {step.seconds}": step.seconds,
            f"-p {step.rate} -e {int(digest_of(step.seed)[:7], 16)}": step.rate,
            "-r": self.reconnect,
            "-a": self.autocommit,
            "-k": self.are_kept,
        }
        return " ".join(flag for flag in wanted if wanted[flag])

    def _feed(self, step: Step, lines: Iterable[Line], tally: Tally) -> Iterator[tuple[int, bytes]]:
        """Gives each line with its client, and with when it is due: as it says, or at random."""
        draw, due = random.Random(f"{step.seed} arrivals").expovariate, 0.0
        are_timed = self._times_statements(step)
        numbered = itertools.groupby(lines, key=lambda line: line.number)
        for _, together in itertools.islice(numbered, None if step.during else step.count):
            due += draw(step.rate) if step.rate else 0
            for client, number, queries, body, logged, statements in together:
                if statements and are_timed:
                    tally.statements.under_way[number] = statements
                micros = round((due if logged is None else logged) * 1e6)
                text = f"{number} {queries} {micros} {body}\n"
                yield client, text.encode(errors="surrogateescape")
        yield from ((client, b".\n") for client in range(self.count))

    def _await(
        self, job: Job, tally: Tally, what: str, until: Callable[[], bool] = lambda: False
    ) -> None:
        self.database.guest.wait(job, CONNECT_SECONDS, what, until)
        if not job.status:
            return
        name = self.database.settings.workload if self.program else "the workload"
        job.stderr[:0] = self.output
        try:
            self.database.require_success(job, name)
        except LabError as error:
            if not (self.program and tally.errors):
                raise
            self.database.guest.require_health()
            cause = f"{name} failed, and stopped at an error: {errors_in_words(tally.errors)}"
            failure = TransactionsFailed(cause, hint="fix that statement", log_tail=error.log_tail)
            failure.errors = tally.errors
            raise failure from None
