"""Captured statements as a workload: the window takes the file's end, and warm-up the rest."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.engines.replay import Window, replay, upload
from bufferlab.engines.scripts import Captured
from bufferlab.measure.warmup import PROBE_TRANSACTIONS, Probe
from bufferlab.measure.workloads.own import SAMPLE_TRANSACTIONS, OwnWorkload, require_some_done
from bufferlab.model.capture import Transaction, is_a_query, opens_transactions, read_capture
from bufferlab.model.setting_types import SettingError

_AT_ONCE = 5000  # The replayer holds them in the guest's memory.
_PROBES = 3
_LEAST_WARM_UP = _PROBES + 1


class Replay(OwnWorkload):
    def check(self, engine: Engine) -> None:
        super().check(engine)
        settings = self.settings
        if len(settings.script) != 1 or settings.script[0] not in dict(settings.contents):
            raise SettingError("script", "replay takes one file of SQL, with no weight")
        for name, value in settings.options:
            if opens_transactions(name, value):
                mend = "remove it, and start each transaction with BEGIN"
                raise SettingError("options", f"{name} = {value} hides a replay's starts; {mend}")
        have = len(self._captured(engine))
        need = self._count + max(self._count, _LEAST_WARM_UP) * bool(settings.warmup_seconds)
        if have < need:
            mend = "capture more, or lower transactions"
            raise SettingError(
                "script",
                f"{settings.script[0]} is too short: it has {have} transactions, and warm-up and "
                f"a window of {self._count} need {need}; "
                + (mend if have > 1 else f"end each statement with a semicolon, {mend}"),
            )

    @property
    def _count(self) -> int:
        return self.settings.length_in_transactions or 0

    def _captured(self, engine: Engine) -> list[Transaction]:
        name, work = self.settings.script[0], engine.own_work
        escapes = bool(work and work.backslash_escapes)
        return read_capture(
            self.settings.path_of(name), escapes, dict(self.settings.contents)[name]
        )

    def _parts(self, engine: Engine) -> list[Sequence[Transaction]]:
        """In the file's order: the sample, what ages the caches, the probes, and the window."""
        captured = self._captured(engine)
        end = len(captured) - self._count
        probe = min(max(PROBE_TRANSACTIONS, 5 * self.settings.clients), end // _LEAST_WARM_UP)
        probing = [end - probe * left for left in range(_PROBES, -1, -1)]
        cuts = [0, min(SAMPLE_TRANSACTIONS, probing[0]), *probing, len(captured)]
        return [captured[start:stop] for start, stop in pairwise(cuts)]

    def stream_of(self, seed: str) -> object:
        return [dict(self.settings.contents)[self.settings.script[0]], self._count, seed]

    def take_sample(self, database: Database, seed: str) -> None:
        if self.settings.warmup_seconds:
            require_some_done(self._run(database, self._parts(database.engine)[0]))

    def age(self, database: Database) -> None:
        part = self._parts(database.engine)[1]
        for at in range(0, len(part), _AT_ONCE):
            self._run(database, part[at : at + _AT_ONCE])

    def warm_up(self, database: Database, seed: str) -> Iterator[Window]:
        return (self._run(database, part) for part in self._parts(database.engine)[2:-1])

    def may_stop_at(self, probes: list[Probe]) -> bool:
        return False  # The window may need a row that any of them inserts.

    def window(self, database: Database, seed: str) -> tuple[Window, int]:
        part = self._parts(database.engine)[-1]
        window = self._run(database, part, measured=True)
        escapes = database.own_work.backslash_escapes
        statements = (statement for done in window.timings for statement in part[done.index])
        return window, sum(is_a_query(statement, escapes) for statement in statements)

    def _run(
        self, database: Database, part: Sequence[Transaction], measured: bool = False
    ) -> Window:
        upload(database, Captured(part))
        anew = self.settings.connection == "per-transaction"
        clients, count = self.settings.clients, len(part)
        return replay(database, clients=clients, count=count, reconnect=anew, measured=measured)
