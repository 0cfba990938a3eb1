"""Captured statements as a workload: a file of plain SQL, or a server's own log."""

from collections.abc import Sequence
from dataclasses import dataclass

from bufferlab.base.files import digest_of
from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.engines.registry import log_in
from bufferlab.engines.replay import Window, replay, upload
from bufferlab.engines.scripts import Captured, Turn
from bufferlab.inputs.capture import read_capture
from bufferlab.inputs.own_files import path_of
from bufferlab.inputs.server_log import Traffic, read_log
from bufferlab.inputs.statements import Transaction, is_a_query, opens_transactions
from bufferlab.inputs.updates import updated_tables
from bufferlab.measure.failing import error_in
from bufferlab.measure.pipeline import PROBES_OF_A_SHORT_STREAM, TRANSACTIONS_A_SECOND
from bufferlab.measure.stream import Stream
from bufferlab.measure.workloads import dealing
from bufferlab.measure.workloads.streamed import Streamed
from bufferlab.model.failures import added_up
from bufferlab.model.setting_types import SettingError

LOGS_WARM_UP = 2000
"""How many of a log's transactions run before the window, unless `warmup_seconds` asks for more."""
_LEAST_WARM_UP = PROBES_OF_A_SHORT_STREAM + 1
_AGEING_CLIENTS = 4


class Replay(Streamed):
    def check(self, engine: Engine) -> None:
        super().check(engine)
        settings = self.settings
        if len(settings.script) != 1 or settings.script[0] not in dict(settings.contents):
            raise SettingError("script", "replay takes one file of SQL or one log, with no weight")
        for name, value in settings.options:
            if opens_transactions(name, value):
                mend = "remove it, and start each transaction with BEGIN"
                raise SettingError("options", f"{name} = {value} hides a replay's starts; {mend}")
        assert engine.own_work
        traffic, mend = self._traffic(engine), "capture more, or lower transactions"
        if traffic and settings.connection != "kept":
            raise SettingError("connection", "a log's sessions say when to connect; remove it")
        have = len(traffic.transactions if traffic else self._plain(engine))
        need = self._count + (max(self._count, _LEAST_WARM_UP) if settings.warmup_seconds else 0)
        if have < need:
            if have <= 1:
                first = "end each statement with a semicolon"
                mend = f"{engine.own_work.how_to_log if traffic else first}, and {mend}"
            raise SettingError(
                "script",
                f"{settings.script[0]} is too short: it has {have} transactions, and warm-up and "
                f"a window of {self._count} need {need}; {mend}",
            )

    @property
    def _count(self) -> int:
        return self.settings.length_in_transactions or 0

    @property
    def _content(self) -> str:
        return dict(self.settings.contents)[self.settings.script[0]]

    def _plain(self, engine: Engine) -> list[Transaction]:
        assert engine.own_work
        path = path_of(self.settings, self.settings.script[0])
        return read_capture(path, engine.own_work.backslash_escapes, self._content)

    def _traffic(self, engine: Engine) -> Traffic | None:
        """Reads the script if it is a log."""
        assert engine.own_work
        if not (found := log_in(path := path_of(self.settings, self.settings.script[0]))):
            return None
        if found[0] != engine.name:
            cause = f"{self.settings.script[0]} is a {found[1].name} of {found[0]}"
            raise SettingError("script", f'{cause}, not {engine.name}; set engine = "{found[0]}"')
        return read_log(path, found[1], engine.own_work.backslash_escapes, self._content)

    def updated_tables(self, engine: Engine) -> set[str]:
        traffic = self._traffic(engine)
        read = [x.statements for x in traffic.transactions] if traffic else self._plain(engine)
        return updated_tables(";".join(statement for each in read for statement in each))

    def stream(self, database: Database, seed: str) -> Stream:
        settings, escapes = self.settings, database.own_work.backslash_escapes
        if not (traffic := self._traffic(database.engine)):
            plain, reconnect = self._plain(database.engine), settings.connection != "kept"
            deals = dealing.deal_in_turns(plain, settings.clients, escapes, reconnect)
            warm_up, window = deals[: -self._count], deals[-self._count :]
            if not settings.warmup_seconds:  # The rest does not run, but what it sets must hold.
                skipped = dealing.deal_in_turns(
                    plain[: -self._count], settings.clients, escapes, True
                )
                window = [*(deal[1:] for deal in skipped), *window]
            return _Capture(database, seed, warm_up, window)
        before = max(LOGS_WARM_UP, self._count, settings.warmup_seconds * TRANSACTIONS_A_SECOND)
        taken = traffic.transactions[: (before if settings.warmup_seconds else 0) + self._count]
        deals = dealing.deal_sessions(taken, settings.clients)
        later = [each.statements for each in traffic.transactions[len(taken) :]]
        notes = _notes_on(traffic, len(taken))
        return _Capture(database, seed, deals[: -self._count], deals[-self._count :], later, notes)


def _notes_on(traffic: Traffic, replayed: int) -> list[str]:
    found, is_whole = len(traffic.transactions), traffic.share_read == 1
    total = found if is_whole else float(f"{found / traffic.share_read:.2g}")
    notes = [
        f"Replayed: the first {replayed:,} of the log's {'' if is_whole else 'about '}{total:,.0f} "
        f"transactions ({100 * replayed / total:.3g}%)."
    ]
    if replayed == total:
        notes = [f"Replayed: all {replayed:,} transactions of the log."]
    among = f"of the {'' if is_whole else 'first '}{traffic.statements:,} statements in the log"
    return notes + [
        f"Left out: {count:,} {among}, which {reason}."
        for reason, count in traffic.left_out.most_common()
    ]


@dataclass
class _Capture(Stream):
    warm_up: Sequence[dealing.Deal]
    """What has not run yet."""
    window: Sequence[dealing.Deal]
    """What is to be measured."""
    later: Sequence[Transaction] = ()
    """What follows the window in a log, and has not been used for ageing yet."""
    said: Sequence[str] = ()
    """For `notes`."""

    @property
    def left(self) -> int:
        return len(self.warm_up)

    @property
    def left_for_ageing(self) -> int:
        return len(self.later)

    def notes(self) -> list[str]:
        return list(self.said)

    def sha256(self) -> str:
        settings = self.database.settings
        content = dict(settings.contents)[settings.script[0]]
        return digest_of([settings.workload, [content, settings.length_in_transactions, self.seed]])

    def run(self, count: int) -> Window:
        part, self.warm_up = self.warm_up[:count], self.warm_up[count:]
        return self._run([turn for deal in part for turn in deal])

    def age(self, count: int) -> Window:
        """Runs the log's later transactions on other connections, and rolls each back."""
        database, escapes = self.database, self.database.own_work.backslash_escapes
        part, self.later = self.later[:count], self.later[count:]
        can_undo = not any(database.engine.bytes_by_kind)
        undone = filter(None, (dealing.without_a_trace(each, escapes, can_undo) for each in part))
        turns = [Turn(n % _AGEING_CLIENTS, each) for n, each in enumerate(undone)]
        script = Captured(turns or [Turn(0, ["SELECT 1"])])
        upload(database, script, staying=database.settings.clients)
        return replay(database, clients=_AGEING_CLIENTS)

    def run_window(self) -> Window:
        turns = [turn for deal in self.window for turn in deal]
        window, escapes = self._run(turns, self.seed), self.database.own_work.backslash_escapes
        statements = (each for done in window.timings for each in turns[done.index].statements)
        window.queries = sum(is_a_query(statement, escapes) for statement in statements)
        return window

    def _run(self, turns: Sequence[Turn], measured_with: str = "") -> Window:
        settings = self.database.settings
        reconnect = settings.connection == "per-transaction"
        upload(self.database, Captured(turns), staying=0 if reconnect else settings.clients)
        window = replay(
            self.database,
            clients=settings.clients,
            reconnect=reconnect,
            kept=True,
            measured_with=measured_with,
        )
        escapes = self.database.own_work.backslash_escapes
        window.errors = added_up(
            error_in(turns[index].statements[place], code, settings.script[0], escapes)
            for index, place, code in window.failures
        )
        return window
