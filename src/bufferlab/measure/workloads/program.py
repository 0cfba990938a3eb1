"""A workload that a client program of the engine disk runs, from a seed."""

import itertools
import shlex
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bufferlab.base.files import digest_of
from bufferlab.base.sizes import MIB
from bufferlab.engines.base import Engine
from bufferlab.engines.database import SETTINGS_FOLDER, Database
from bufferlab.engines.replay import Timing, Window
from bufferlab.measure.warmup import PROBE_TRANSACTIONS, TRANSACTIONS_A_SECOND
from bufferlab.measure.workloads.own import SAMPLE_TRANSACTIONS, OwnWorkload
from bufferlab.measure.workloads.shell import exports
from bufferlab.model.own_files import BUILT_IN_SCRIPTS, built_in, name_and_weight
from bufferlab.model.sources import read_text
from bufferlab.vm.counters import snapshot
from bufferlab.vm.observation import observe

TIMINGS = f"{SETTINGS_FOLDER}/timings"
"""A program leaves them in files that begin so."""


@dataclass(frozen=True)
class UserScript:
    path: str
    """In the guest; or a built-in one's name."""
    weight: int
    text: str | None


class Program(OwnWorkload):
    @abstractmethod
    def command(self, database: Database, seed: int, count: int | None) -> Sequence[str]:
        """With no count, it runs for `seconds`."""

    @abstractmethod
    def read(self, window: Window, timings: str) -> int:
        """Adds the transactions to the window, and gives their number of queries."""

    @property
    def scripts(self) -> list[UserScript]:
        settings, scripts = self.settings, []
        written = settings.script or BUILT_IN_SCRIPTS[settings.workload][:1]
        for number, (name, weight) in enumerate(map(name_and_weight, written), 1):
            if known := built_in(settings.workload, name):
                scripts.append(UserScript(known, weight, None))
            else:
                text = read_text(settings.path_of(name), MIB, 'a capture needs workload = "replay"')
                scripts.append(UserScript(f"{SETTINGS_FOLDER}/script{number}", weight, text))
        return scripts

    def check(self, engine: Engine) -> None:
        super().check(engine)
        self.scripts  # noqa: B018

    def take_sample(self, database: Database, seed: str) -> None:
        for script in self.scripts:
            if script.text is not None:
                database.guest.put(script.path, script.text)
        if self.settings.warmup_seconds:
            self._run(database, f"{seed} sample", SAMPLE_TRANSACTIONS)

    def warm_up(self, database: Database, seed: str) -> Iterator[Window]:
        probe = max(PROBE_TRANSACTIONS, 5 * self.settings.clients)
        first = self.settings.warmup_seconds * TRANSACTIONS_A_SECOND
        for number, count in enumerate(itertools.chain([first], itertools.repeat(probe))):
            yield self._run(database, f"{seed} warm-up {number}", count)[0]

    def window(self, database: Database, seed: str) -> tuple[Window, int]:
        count = self.settings.length_in_transactions
        return self._run(database, f"{seed} measured", count, measured=True)

    def _run(
        self, database: Database, seed: str, count: int | None, measured: bool = False
    ) -> tuple[Window, int]:
        """The counters cover the program's whole life, and so its connecting too."""
        guest, name = database.guest, self.settings.workload
        number = int(digest_of(seed)[:7], 16) + 1  # To sysbench, 0 means the time of day.
        command = shlex.join(self.command(database, number, count))
        earlier, before = database.totals(), snapshot(guest)
        job = guest.agent.start(exports(self.settings) + command)
        guest.agent.close_input()
        window = Window(**vars(observe(guest, job, before, job.began, measured=measured)))
        job.stderr += job.stdout * bool(job.status)  # Sysbench's errors are in its output.
        database.require_success(job, name)
        window.output = job.text + job.stderr.decode(errors="replace")
        database.await_counts()
        if totals := database.totals():
            window.counts |= totals.since(earlier)
        return window, self.read(window, guest.run(f"cat {TIMINGS}.*; rm {TIMINGS}.*"))


def add_timings(window: Window, done: Sequence[tuple[int, int]]) -> None:
    """Each is when a transaction ended and how long it took. The first starts the clock."""
    if done:
        start = min(ended - took for ended, took in done)
        window.seconds = (max(ended for ended, _ in done) - start) / 1e6
        window.timings = [Timing(0, round((ended - start) / 1000), took) for ended, took in done]
