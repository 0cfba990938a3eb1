"""Captured statements as a workload: the window takes the file's end, and warm-up the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

from bufferlab.base.files import digest_of
from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.engines.replay import Window, replay, upload
from bufferlab.engines.scripts import Captured
from bufferlab.inputs.capture import Transaction, is_a_query, opens_transactions, read_capture
from bufferlab.inputs.own_files import path_of
from bufferlab.measure.pipeline import PROBES_OF_A_SHORT_STREAM
from bufferlab.measure.stream import Stream
from bufferlab.measure.workloads.streamed import Streamed
from bufferlab.model.setting_types import SettingError

_LEAST_WARM_UP = PROBES_OF_A_SHORT_STREAM + 1


class Replay(Streamed):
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
        need = self._count + (max(self._count, _LEAST_WARM_UP) if settings.warmup_seconds else 0)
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
            path_of(self.settings, name), escapes, dict(self.settings.contents)[name]
        )

    def stream(self, database: Database, seed: str) -> Stream:
        captured = self._captured(database.engine)
        return _Capture(database, seed, captured[: -self._count], captured[-self._count :])


@dataclass
class _Capture(Stream):
    warm_up: Sequence[Transaction]
    """What has not run yet."""
    window: Sequence[Transaction]
    """What is to be measured."""

    @property
    def left(self) -> int:
        return len(self.warm_up)

    def sha256(self) -> str:
        settings = self.database.settings
        content = dict(settings.contents)[settings.script[0]]
        return digest_of([settings.workload, [content, len(self.window), self.seed]])

    def run(self, count: int) -> Window:
        part, self.warm_up = self.warm_up[:count], self.warm_up[count:]
        return self._run(part, measured=False)

    def run_window(self) -> Window:
        window, escapes = (
            self._run(self.window, measured=True),
            self.database.own_work.backslash_escapes,
        )
        statements = (each for done in window.timings for each in self.window[done.index])
        window.queries = sum(is_a_query(statement, escapes) for statement in statements)
        return window

    def _run(self, part: Sequence[Transaction], measured: bool) -> Window:
        settings = self.database.settings
        upload(self.database, Captured(part))
        return replay(
            self.database,
            clients=settings.clients,
            count=len(part),
            reconnect=settings.connection == "per-transaction",
            measured=measured,
        )
