"""Captured statements as a workload: a file of plain SQL, or a server's own log."""

import itertools
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bufferlab.base.files import digest_of
from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.engines.registry import log_in
from bufferlab.engines.steps import Clients, Step, Window
from bufferlab.inputs.own_files import path_of
from bufferlab.inputs.statements import Transaction, opens_transactions
from bufferlab.inputs.updates import updated_tables
from bufferlab.measure.constants import CAPACITY_SHARE, LOGS_WARM_UP, TRANSACTIONS_A_SECOND
from bufferlab.measure.failing import error_in
from bufferlab.measure.stream import Stream
from bufferlab.measure.workloads.streamed import Streamed
from bufferlab.model.failures import ErrorKind
from bufferlab.model.setting_types import SettingError
from bufferlab.replay import dealing
from bufferlab.replay.plain_sql import read_capture
from bufferlab.replay.traffic import Traffic, read_log
from bufferlab.replay.turns import Line, Turn

_LEAST_WARM_UP = 4  # Two for the sample, and one for each step.
_ALL = sys.maxsize // 10**7


class Replay(Streamed):
    def check(self, engine: Engine) -> None:
        super().check(engine)
        settings = self.settings
        if len(settings.script) != 1 or settings.script[0] not in dict(settings.contents):
            raise SettingError("script", "replay takes one file of SQL or one log, with no weight")
        if settings.seconds and not settings.rate:
            why = "a replay's window is the same transactions in every cell"
            raise SettingError("seconds", f"{why}; give a rate too, or give transactions instead")
        for name, value in settings.options:
            if opens_transactions(name, value):
                mend = "remove it, and start each transaction with BEGIN"
                raise SettingError("options", f"{name} = {value} hides a replay's starts; {mend}")
        assert engine.own_work
        traffic, mend = self._traffic(engine, self._wanted), "capture more, or shorten the window"
        if traffic and settings.connection != "kept":
            raise SettingError("connection", "a log's sessions say when to connect; remove it")
        have = traffic.count if traffic else len(self._plain(engine))
        count = self._count(have)
        need = count + (
            max(self._warm_up_for(count), _LEAST_WARM_UP) if settings.warmup_seconds else 0
        )
        if have < need:
            if have <= 1:
                first = "end each statement with a semicolon"
                mend = f"{engine.own_work.how_to_log if traffic else first}, and {mend}"
            raise SettingError(
                "script",
                f"{settings.script[0]} is too short: it has {have} transactions, and warm-up and "
                f"a window of {count} need {need}; {mend}",
            )

    def _count(self, have: int) -> int:
        """Gives the window's transactions. For whole cycles, it is all that follow the warm-up."""
        settings = self.settings
        if settings.checkpoint_cycles:
            return max(1, have - have // (CAPACITY_SHARE + 1) - 1)
        return settings.length_in_transactions or max(
            1, round((settings.seconds or 0) * (settings.rate or 0))
        )

    def _warm_up_for(self, count: int) -> int:
        """Gives the least that must run before a window of so many."""
        return count if self.settings.length_in_transactions else count // CAPACITY_SHARE

    @property
    def _wanted(self) -> int:
        """How many of a log's transactions are to run, if it has so many."""
        settings, count = self.settings, self._count(_ALL)
        asked = settings.warmup_seconds * TRANSACTIONS_A_SECOND
        return count + (max(LOGS_WARM_UP, self._warm_up_for(count), asked) if asked else 0)

    @property
    def _content(self) -> str:
        return dict(self.settings.contents)[self.settings.script[0]]

    def _plain(self, engine: Engine) -> list[Transaction]:
        assert engine.own_work
        path = path_of(self.settings, self.settings.script[0])
        return read_capture(path, engine.own_work.backslash_escapes, self._content)

    def _traffic(self, engine: Engine, wanted: int = 0) -> Traffic | None:
        """Reads the script if it is a log."""
        assert engine.own_work
        if not (found := log_in(path := path_of(self.settings, self.settings.script[0]))):
            return None
        if found[0] != engine.name:
            cause = f"{self.settings.script[0]} is a {found[1].name} of {found[0]}"
            raise SettingError("script", f'{cause}, not {engine.name}; set engine = "{found[0]}"')
        return read_log(path, found[1], engine.own_work.backslash_escapes, self._content, wanted)

    def transactions_in_all(self, engine: Engine, wanted: int = 0) -> int:
        """Counts the script's. Past those that are wanted, a log's are only estimated."""
        traffic = self._traffic(engine, wanted)
        return traffic.count_in_all if traffic else len(self._plain(engine))

    def updated_tables(self, engine: Engine) -> set[str]:
        if traffic := self._traffic(engine):
            read = [each.statements for each in traffic.transactions(traffic.count)]
        else:
            read = self._plain(engine)
        return updated_tables(";".join(statement for each in read for statement in each))

    def stream(self, database: Database, seed: str) -> Stream:
        settings, escapes = self.settings, database.own_work.backslash_escapes
        if traffic := self._traffic(database.engine, self._wanted):
            deals = dealing.deal_sessions(traffic, self._wanted, settings.clients)
            count = self._count(deals.count)
            return _Capture(database, seed, deals, count, _notes_on(traffic, deals.count))
        plain, reconnect = self._plain(database.engine), settings.connection != "kept"
        dealt, count = (
            dealing.deal_in_turns(plain, settings.clients, escapes, reconnect),
            self._count(len(plain)),
        )
        deals = dealing.Deals(len(dealt), lambda first, last: iter(dealt[first:last]))
        if settings.warmup_seconds:
            return _Capture(database, seed, deals, count)
        # What comes before a cold window does not run, but what it sets must hold.
        skipped = dealing.deal_in_turns(plain[:-count], settings.clients, escapes, True)
        setups = [turn for deal in skipped for turn in deal[1:]]
        return _Capture(database, seed, deals, count, setups=setups, done=len(dealt) - count)


def _notes_on(traffic: Traffic, replayed: int) -> list[str]:
    is_whole = traffic.share_read == 1
    total = traffic.count if is_whole else float(f"{traffic.count_in_all:.2g}")
    notes = [
        f"Replayed: the first {replayed:,} of the log's {'' if is_whole else 'about '}{total:,.0f} "
        f"transactions ({min(100, 100 * replayed / total):.3g}%)."
    ]
    if is_whole and replayed == total:
        notes = [f"Replayed: all {replayed:,} transactions of the log."]
    among = f"of the {'' if is_whole else 'first '}{traffic.statements:,} statements in the log"
    return notes + [f"Left out: {count:,} {among}, which {why}." for why, count in traffic.left_out]


@dataclass
class _Capture(Stream):
    deals: dealing.Deals
    """The warm-up's, and then the window's."""
    count: int
    """Of the window's."""
    said: Sequence[str] = ()
    """For `notes`."""
    setups: Sequence[Turn] = ()
    """What prepares the clients for the first deal that runs."""
    done: int = 0
    """How many deals lie behind."""

    @property
    def window_count(self) -> int:
        return self.count

    @property
    def left(self) -> int:
        return max(0, self.deals.count - self.count - self.done)

    def notes(self) -> list[str]:
        return list(self.said)

    def sha256(self) -> str:
        settings = self.database.settings
        content = dict(settings.contents)[settings.script[0]]
        return digest_of([settings.workload, [content, self.count, self.seed]])

    def run(self, step: Step) -> Window:
        settings, first = self.database.settings, self.done
        self.done += step.count or 0
        reconnect = settings.connection == "per-transaction"
        clients = Clients(self.database, settings.clients, reconnect=reconnect, are_kept=True)
        return replace(clients, explain=self._explain).run(step, self._lines(first, self.done))

    def _lines(self, first: int, last: int) -> Iterator[Line]:
        escapes = self.database.own_work.backslash_escapes
        for number, deal in enumerate(self.deals.between(first, last), first):
            for turn in itertools.chain(self.setups if number == first else (), deal):
                yield turn.line(number, escapes)

    def _explain(self, number: int, place: int, code: str) -> ErrorKind:
        ((turn, *_),) = self.deals.between(number, number + 1)
        escapes = self.database.own_work.backslash_escapes
        return error_in(turn.statements[place - 1], code, self.database.settings.script[0], escapes)
