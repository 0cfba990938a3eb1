"""The streams of a replay: of plain SQL, and of a server's log."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from bufferlab.base.files import digest_of
from bufferlab.engines.steps import Clients, Step, Window
from bufferlab.inputs.own_files import path_of
from bufferlab.measure.failing import error_in
from bufferlab.measure.stream import Stream
from bufferlab.measure.workloads.resuming import SAMPLE, keys_for, logins_for
from bufferlab.model.failures import ErrorKind
from bufferlab.model.record import Proof, Record
from bufferlab.model.settings import LOGGED
from bufferlab.replay.counters import counted_between, figures_of, read_counters
from bufferlab.replay.dealing import Deal, deal_sessions
from bufferlab.replay.traffic import Traffic
from bufferlab.replay.turns import Line, Turn

_ROLES_NAMED = 5


@dataclass
class _Replayed(Stream):
    total: int
    """The transactions of the warm-up and of the window."""
    count: int
    """The transactions of the window alone."""
    done: int
    """How many have run, or were skipped."""

    has_waits: ClassVar[bool] = False
    """Whether a client's transaction may wait for another client's."""

    @abstractmethod
    def _lines(self, first: int, last: int) -> Iterator[Line]: ...

    @abstractmethod
    def _explain(self, number: int, place: int, code: str) -> ErrorKind: ...

    @property
    def window_count(self) -> int:
        return self.count

    @property
    def left(self) -> int:
        return max(0, self.total - self.count - self.done)

    @property
    def _escapes(self) -> bool:
        return self.database.own_work.backslash_escapes

    def sha256(self) -> str:
        settings = self.database.settings
        contents = [dict(settings.contents)[name] for name in settings.script]
        return digest_of([settings.workload, [*contents, self.count, self.seed]])

    def run(self, step: Step) -> Window:
        settings, first = self.database.settings, self.done
        self.done += step.count or 0
        clients = Clients(
            self.database,
            settings.clients,
            reconnect=settings.connection == "per-transaction",
            are_kept=True,
            explain=self._explain,
            wait_for_each_other=self.has_waits,
        )
        return clients.run(step, self._lines(first, self.done))


@dataclass
class FromPlainSql(_Replayed):
    deals: Sequence[Deal]
    """The warm-up's, and then the window's."""
    setups: Sequence[Turn] = ()
    """What prepares the clients for the first deal that runs."""

    def _lines(self, first: int, last: int) -> Iterator[Line]:
        for number, deal in enumerate(self.deals[first:last], first):
            for turn in itertools.chain(self.setups if number == first else (), deal):
                yield turn.line(number, self._escapes)

    def _explain(self, number: int, place: int, code: str) -> ErrorKind:
        statement = self.deals[number][0].statements[place - 1]
        return error_in(statement, code, self.database.settings.script[0], self._escapes)


@dataclass
class FromALog(_Replayed):
    traffic: Traffic
    """The log."""
    _proof: Proof | None = field(default=None, init=False)

    has_waits = True

    def __post_init__(self) -> None:
        database, traffic = self.database, self.traffic
        sample = list(traffic.transactions(0, SAMPLE))
        self._logins = logins_for(database, traffic, sample)
        keyed = keys_for(database, traffic, sample).given_to(traffic.transactions(0, self.total))
        in_order = database.settings.order == "commits"
        self._deals = deal_sessions(keyed, database.settings.clients, self._logins, in_order)

    def run(self, step: Step) -> Window:
        if not step.is_measured:
            return super().run(step)
        settings, first = self.database.settings, self.done
        before = self._work_done()
        window = super().run(step)
        ours = {name: count - before[name] for name, count in self._work_done().items()}
        if settings.counters:
            looks = read_counters(path_of(settings, settings.counters))
            theirs = counted_between(looks, self.traffic.marks, first, self.done)
            lag = self.database.own_work.counts_lag * (self.traffic.rate or 0) / self.count
            self._proof = Proof(source="counters", server=theirs, lab=ours, lag=lag)
        elif (rows := self.traffic.rows_stated(first, self.done)) is not None:
            changed = window.counts["db_changed_rows"]
            self._proof = Proof(
                source="log", server={"rows changed": rows}, lab={"rows changed": changed}, lag=0
            )
        return window

    def _work_done(self) -> dict[str, float]:
        if not self.database.settings.counters:
            return {}
        work = self.database.own_work
        return figures_of(self.database.query(work.counts_query), work.work_done)

    def _lines(self, first: int, last: int) -> Iterator[Line]:
        settings, start = self.database.settings, None
        for place, (turn,) in zip(range(first, last), self._deals, strict=False):
            line, start = turn.line(place, self._escapes), turn.due if start is None else start
            if settings.arrivals == LOGGED and settings.rate and self.traffic.rate:
                line = line._replace(
                    due=max(0, turn.due - start) * self.traffic.rate / settings.rate
                )
            yield line

    def _explain(self, number: int, place: int, code: str) -> ErrorKind:
        (transaction,), settings = (
            self.traffic.transactions(number, number + 1),
            self.database.settings,
        )
        error = error_in(transaction.statements[place - 1], code, "", self._escapes)
        path, line = self.traffic.files.place_of(error["line"])
        name = next(x for x in settings.script if settings.places[x] == path)
        return error | {"file": name, "line": line}

    def findings(self) -> Record:
        found: Record = {"traffic": list(self._notes())}
        if self._logins and self._logins.keys() == set(self.traffic.roles):
            found["has_roles"] = True
        return found | {"proof": self._proof} if self._proof else found

    def _notes(self) -> Iterator[str]:
        traffic, is_whole = self.traffic, self.traffic.share_read == 1
        total = traffic.count if is_whole else float(f"{traffic.count_in_all:.2g}")
        since = ""
        if line := traffic.landmarks.dump.snapshot_line:
            since = f", from the dump's snapshot on its line {traffic.files.place_of(line)[1]:,}"
        if is_whole and self.total == total:
            yield f"Replayed: all {self.total:,} transactions of the log{since}."
        else:
            yield (
                f"Replayed: the first {self.total:,} of the log's {'' if is_whole else 'about '}"
                f"{total:,.0f} transactions ({min(100, 100 * self.total / total):.3g}%){since}."
            )
        among = f"of the {'' if is_whole else 'first '}{traffic.statements:,} statements in the log"
        yield from (f"Left out: {count:,} {among}, which {why}." for why, count in traffic.left_out)
        count, line = traffic.unknown_lines
        if count:
            first = traffic.files.place_of(line)[1]
            yield f"Not read: {count:,} lines that are in no entry, from line {first:,} on."
        unknown_roles = [role for role in traffic.roles if role and role not in self._logins]
        if unknown_roles and self.database.own_work.roles_query:
            names = ", ".join(unknown_roles[:_ROLES_NAMED])
            yield f"The dump does not name the roles {names}, so their sessions ran as a superuser."
