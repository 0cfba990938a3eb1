"""A transaction as the guest's clients are given it. workload/replayer/client.h has the format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bufferlab.inputs.statements import is_a_query
from bufferlab.replay.bound import sql_of
from bufferlab.replay.sessions import PING


class Line(NamedTuple):
    client: int
    """From 0."""
    number: int
    """Comes back with its result. Lines of one number are due together."""
    queries: int
    """Of its statements, those that neither begin nor end a transaction."""
    body: str
    """Its kind and values, or its flags and SQL."""
    due: float | None = None
    """In seconds since the step began, if the arrivals are a log's own."""
    statements: Sequence[str] = ()
    """As the client times them."""


@dataclass(frozen=True)
class Turn:
    """A captured transaction, as one client is to run it."""

    client: int
    """From 0."""
    statements: Sequence[str]
    """With its own BEGIN and COMMIT, if it has them."""
    is_lasting: bool = False
    """A client that connects for each transaction runs it again on each connection."""
    is_counted: bool = True
    """Otherwise it only prepares the client."""
    connection: int = 0
    """For a log's, which of the client's connections it runs on, from 1."""
    login: str | None = None
    """If it opens that connection, the role as driver.h spells it."""
    ends_session: bool = False
    """It closes that connection."""
    waits: Mapping[int, int] = field(default_factory=dict)
    """For other clients, the number of the transaction that each must have ended."""
    due: float = 0
    """When it began in the log."""

    def line(self, number: int, backslash_escapes: bool) -> Line:
        flags = {"l": self.is_lasting, "u": not self.is_counted}
        flags |= {"n": self.login is not None, "e": self.ends_session}
        head = ["".join(flag for flag in flags if flags[flag])]
        if self.connection:
            head += [str(self.connection), *(f"{x}:{n}" for x, n in self.waits.items())]
        parts = [*([] if self.login is None else [self.login]), *self.statements]
        sql = "\x1f".join(parts).replace("\n", "\x1e")
        queries = sum(
            is_a_query(sql_of(x), backslash_escapes) for x in self.statements if x != PING
        )
        timed = self.statements if self.is_counted else ()
        return Line(self.client, number, queries, f"={' '.join(head)}\t{sql}", None, timed)
