"""Captured statements as a workload: a file of plain SQL, or a server's own log."""

import sys
from collections.abc import Mapping

from bufferlab.base.files import digest_of
from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.engines.registry import log_in
from bufferlab.inputs.own_files import path_of
from bufferlab.inputs.statements import Transaction, opens_transactions
from bufferlab.inputs.updates import updated_tables
from bufferlab.measure.constants import CAPACITY_SHARE, LOGS_WARM_UP, TRANSACTIONS_A_SECOND
from bufferlab.measure.stream import Stream
from bufferlab.measure.workloads.replayed import FromALog, FromPlainSql
from bufferlab.measure.workloads.streamed import Streamed
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import LOGGED
from bufferlab.replay.bound import sql_of
from bufferlab.replay.counters import read_counters
from bufferlab.replay.dealing import deal_in_turns
from bufferlab.replay.plain_sql import read_capture
from bufferlab.replay.traffic import Traffic, read_log

_LEAST_WARM_UP = 4  # Two for the sample, and one for each step.
_ALL = sys.maxsize // 10**7
_USUAL_SESSIONS, _MOST_SESSIONS = 100, 900


class Replay(Streamed):
    def check(self, engine: Engine) -> None:
        super().check(engine)
        settings = self.settings
        if not settings.script or not dict(settings.contents).keys() >= set(settings.script):
            raise SettingError("script", "replay takes one file of SQL or a log, with no weight")
        if settings.seconds and not settings.rate:
            why = "a replay's window is the same transactions in every cell"
            raise SettingError("seconds", f"{why}; give a rate too, or give transactions instead")
        for name, value in settings.options:
            if opens_transactions(name, value):
                fix = "remove it, and start each transaction with BEGIN"
                raise SettingError("options", f"{name} = {value} hides a replay's starts; {fix}")
        if traffic := self._traffic(engine, self._wanted):
            self._check_the_log(traffic)
        elif settings.script[1:]:
            raise SettingError("script", "replay takes one file of SQL; only a log may be several")
        elif given := next((x for x in ("order", "counters") if not settings.is_default(x)), ""):
            raise SettingError(given, "it is for a server's log, and not for plain SQL")
        if settings.arrivals == LOGGED:
            self.logged_rate(engine)
        self._check_the_length(engine, traffic)

    def _check_the_log(self, traffic: Traffic) -> None:
        if self.settings.connection != "kept":
            raise SettingError("connection", "a log's sessions say when to connect; remove it")
        if traffic.most_at_once > _MOST_SESSIONS:
            cause = f"it has {traffic.most_at_once:,} sessions at once, and the limit is"
            raise SettingError("script", f"{cause} {_MOST_SESSIONS}; put a pool before the server")
        if self.settings.counters:
            read_counters(path_of(self.settings, self.settings.counters))

    def _check_the_length(self, engine: Engine, traffic: Traffic | None) -> None:
        assert engine.own_work
        settings, fix = self.settings, "capture more, or shorten the window"
        have = traffic.count if traffic else len(self._plain(engine))
        need = count = self._count(have, traffic)
        if settings.warmup_seconds:
            need += max(self._warm_up_for(count), _LEAST_WARM_UP, _during_the_dump(traffic))
        if have < need:
            if have <= 1:
                first = "end each statement with a semicolon"
                fix = f"{engine.own_work.how_to_log if traffic else first}, and {fix}"
            raise SettingError(
                "script",
                f"{settings.script[0]} is too short: it has {have} transactions, and warm-up and "
                f"a window of {count} need {need}; {fix}",
            )

    def logged_rate(self, engine: Engine) -> float:
        """Gives the transactions a second of the log's first part."""
        traffic = self._traffic(engine) if self.settings.script else None
        if not (traffic and traffic.rate):
            raise SettingError("rate", '"logged" needs a server\'s log whose lines have times')
        return min(max(0.1, float(f"{traffic.rate:.4g}")), 1e6)

    def engine_options(self, engine: Engine) -> Mapping[str, str]:
        options = dict(super().engine_options(engine))
        if not (engine.own_work and (traffic := self._traffic(engine, self._wanted))):
            return options
        options |= engine.own_work.for_a_log
        # Until its first session, each client holds a connection of the lab's own.
        if (most := traffic.most_at_once + self.settings.clients) > _USUAL_SESSIONS:
            options["max_connections"] = str(most + _USUAL_SESSIONS)
        return options

    def _count(self, have: int, traffic: Traffic | None = None) -> int:
        """Gives the window's transactions. For whole cycles, it is all that follow the warm-up."""
        settings = self.settings
        if settings.checkpoint_cycles:
            return max(1, have - max(have // (CAPACITY_SHARE + 1), _during_the_dump(traffic)) - 1)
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
        return digest_of([dict(self.settings.contents)[name] for name in self.settings.script])

    def _plain(self, engine: Engine) -> list[Transaction]:
        assert engine.own_work
        path = path_of(self.settings, self.settings.script[0])
        return read_capture(path, engine.own_work.backslash_escapes, self._content)

    def _traffic(self, engine: Engine, wanted: int = 0) -> Traffic | None:
        """Reads the script if it is a log."""
        assert engine.own_work
        paths = {name: path_of(self.settings, name) for name in self.settings.script}
        logs = {name: found for name, path in paths.items() if (found := log_in(path))}
        if not logs:
            return None
        for name, (owner, kind) in logs.items():
            if owner != engine.name:
                cause = f"{name} is a {kind.name} of {owner}"
                raise SettingError("script", f'{cause}, not {engine.name}; set engine = "{owner}"')
        # One that was rotated before anything happened has no entry to tell its format by.
        kinds = {kind for _, kind in logs.values()}
        kinds = {kind for kind in kinds if kind.name != "log"} or kinds
        if len(kinds) > 1 or any(paths[x].stat().st_size for x in paths.keys() - logs.keys()):
            raise SettingError("script", "its files are not of one log; give those of one format")
        escapes = engine.own_work.backslash_escapes
        return read_log(list(paths.values()), kinds.pop(), escapes, self._content, wanted)

    def transactions_in_all(self, engine: Engine, wanted: int = 0) -> int:
        """Counts the script's, after any dump in it. Past those wanted, it only estimates."""
        traffic = self._traffic(engine, wanted)
        return (
            traffic.count_in_all - traffic.during_the_dump if traffic else len(self._plain(engine))
        )

    def updated_tables(self, engine: Engine) -> set[str]:
        if traffic := self._traffic(engine):
            read = [each.statements for each in traffic.transactions(0, traffic.count)]
        else:
            read = self._plain(engine)
        return updated_tables(";".join(sql_of(statement) for each in read for statement in each))

    def stream(self, database: Database, seed: str) -> Stream:
        settings, escapes = self.settings, database.own_work.backslash_escapes
        if traffic := self._traffic(database.engine, self._wanted):
            count = self._count(traffic.count, traffic)
            # A dump's own reads are in the server's counts, so the window comes after them.
            total = max(
                self._wanted, count + traffic.during_the_dump if settings.warmup_seconds else 0
            )
            return FromALog(database, seed, min(total, traffic.count), count, 0, traffic)
        plain, reconnect = self._plain(database.engine), settings.connection != "kept"
        deals, count = (
            deal_in_turns(plain, settings.clients, escapes, reconnect),
            self._count(len(plain)),
        )
        if settings.warmup_seconds:
            return FromPlainSql(database, seed, len(deals), count, 0, deals)
        # What comes before a cold window does not run, but what it sets must hold.
        skipped = deal_in_turns(plain[:-count], settings.clients, escapes, True)
        setups = [turn for deal in skipped for turn in deal[1:]]
        return FromPlainSql(database, seed, len(deals), count, len(deals) - count, deals, setups)


def _during_the_dump(traffic: Traffic | None) -> int:
    return traffic.during_the_dump if traffic else 0
