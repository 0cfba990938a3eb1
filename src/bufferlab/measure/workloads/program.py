"""A workload that a client program of the engine disk runs, from a seed."""

import re
import shlex
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from bufferlab.base.files import digest_of
from bufferlab.base.sizes import MIB
from bufferlab.engines.base import Engine
from bufferlab.engines.database import SETTINGS_FOLDER, Database
from bufferlab.engines.own_work import OwnWork
from bufferlab.engines.registry import log_in
from bufferlab.engines.replay import Timing, Window
from bufferlab.inputs.capture import require_plain_spaces
from bufferlab.inputs.own_files import built_in, name_and_weight, path_of
from bufferlab.inputs.sources import read_text
from bufferlab.inputs.updates import updated_tables
from bufferlab.measure.stream import Stream
from bufferlab.measure.workloads.shell import exports
from bufferlab.measure.workloads.streamed import Streamed
from bufferlab.model.parts import PROGRAMS
from bufferlab.model.setting_types import SettingError
from bufferlab.vm.counters import snapshot
from bufferlab.vm.observation import observe

TIMINGS = f"{SETTINGS_FOLDER}/timings"
"""A program leaves them in files that begin so."""


@dataclass(frozen=True)
class UserScript:
    path: str
    """In the guest; or a built-in one's name."""
    weight: int
    """How often it runs, against the others."""
    text: str | None
    """None for a built-in one."""


class Server(Protocol):
    """A database that is up, in a guest or on the host."""

    @property
    def own_work(self) -> OwnWork: ...

    def query(self, sql: str) -> list[list[str]]: ...


class Program(Streamed):
    backslash_escapes: ClassVar[bool]
    """Whether a backslash escapes in its scripts' quoted text."""
    own_lines: ClassVar[re.Pattern[str]]
    """Those of its report, as against what a script or a server made it print."""
    updated_by: ClassVar[Mapping[str, str]]
    """The large table that a built-in script updates, and adds no row to."""

    @abstractmethod
    def command(
        self, database: Server, seed: int, count: int | None, rate: float | None
    ) -> Sequence[str]:
        """Gives the program's command line. With no count, it runs for `seconds`."""

    @abstractmethod
    def loading_arguments(self, scale: int) -> Sequence[str]:
        """Gives those with which it makes its own data."""

    @abstractmethod
    def read(self, window: Window, timings: str) -> None:
        """Adds the transactions and their queries to the window."""

    @property
    def scripts(self) -> list[UserScript]:
        settings, scripts = self.settings, []
        written = settings.script or PROGRAMS[settings.workload].built_in[:1]
        for number, (name, weight) in enumerate(map(name_and_weight, written), 1):
            if known := built_in(settings.workload, name):
                scripts.append(UserScript(known, weight, None))
            else:
                if log := log_in(path := path_of(settings, name)):
                    raise SettingError(
                        "script", f'{name} is a {log[1].name}; set workload = "replay"'
                    )
                text = read_text(path, MIB, 'a capture needs workload = "replay"')
                require_plain_spaces(path, text, self.backslash_escapes)
                scripts.append(UserScript(f"{SETTINGS_FOLDER}/script{number}", weight, text))
        return scripts

    def check(self, engine: Engine) -> None:
        super().check(engine)
        self.scripts  # noqa: B018

    def updated_tables(self, engine: Engine) -> set[str]:
        scripts = self.scripts
        known = {self.updated_by[each.path] for each in scripts if each.path in self.updated_by}
        return known | updated_tables("\n".join(each.text or "" for each in scripts))

    def stream(self, database: Database, seed: str) -> Stream:
        for script in self.scripts:
            if script.text is not None:
                database.guest.put(script.path, script.text)
        return _Runs(database, seed, self)


@dataclass
class _Runs(Stream):
    """Each part of the stream is a run of the program, from a seed of its own."""

    program: Program
    """Gives the command, and reads its output."""
    runs: int = 0
    """How many the warm-up has had."""

    def sha256(self) -> str:
        return digest_of([self.program.settings.workload, self.seed])

    def run(self, count: int) -> Window:
        self.runs += 1
        return self._run(f"{self.seed} warm-up {self.runs}", count, measured=False)

    def run_window(self) -> Window:
        count = self.program.settings.length_in_transactions
        return self._run(f"{self.seed} measured", count, measured=True)

    def _run(self, seed: str, count: int | None, measured: bool) -> Window:
        """Runs the program once.

        The counters cover the program's whole life, and so its connecting too.
        """
        database, guest, settings = self.database, self.database.guest, self.program.settings
        number = int(digest_of(seed)[:7], 16) + 1  # To sysbench, 0 means the time of day.
        rate = settings.rate if measured else None
        command = shlex.join(self.program.command(database, number, count, rate))
        earlier, before = database.totals(), snapshot(guest)
        job = guest.agent.start(exports(settings) + command)
        guest.agent.close_input()
        window = Window(**vars(observe(guest, job, before, job.began, measured=measured)))
        if job.status:
            job.stderr += job.stdout  # Sysbench's errors are in its output.
            if any("\xa0" in (script.text or "") for script in self.program.scripts):
                job.stderr += b"The script has a no-break space, which SQL takes for a letter.\n"
        database.require_success(job, settings.workload)
        window.output = job.text + job.stderr.decode(errors="replace")
        database.await_counts()
        if totals := database.totals():
            window.counts |= totals.since(earlier)
        self.program.read(window, guest.run(f"cat {TIMINGS}.*; rm {TIMINGS}.*"))
        if settings.has_private_values:
            lines = self.program.own_lines.finditer(window.output)
            window.output = "".join(f"{line[0]}\n" for line in lines)
        return window


def add_timings(window: Window, done: Sequence[tuple[int, int]]) -> None:
    """Adds transactions to the window.

    Each is when a transaction ended and how long it took. The first starts the clock.
    """
    if done:
        start = min(ended - took for ended, took in done)
        window.seconds = (max(ended for ended, _ in done) - start) / 1e6
        window.timings = [Timing(0, (ended - start) / 1000, took) for ended, took in done]
