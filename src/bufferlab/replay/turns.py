"""A transaction as the guest's clients are given it. workload/replayer/client.h has the format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bufferlab.inputs.statements import is_a_query


class Line(NamedTuple):
    client: int
    """From 0."""
    number: int
    """Comes back with its result. Lines of one number are due together."""
    queries: int
    """Of its statements, those that neither begin nor end a transaction."""
    body: str
    """Its kind and values, or its flags and SQL."""


@dataclass(frozen=True)
class Turn:
    """A captured transaction, as one client is to run it."""

    client: int
    """From 0."""
    statements: Sequence[str]
    """With its own BEGIN and COMMIT, if it has them."""
    is_new_session: bool = False
    """The client connects anew for it."""
    is_lasting: bool = False
    """A client that connects for each transaction runs it again on each connection."""
    is_counted: bool = True
    """Otherwise it only prepares the client."""

    def line(self, number: int, backslash_escapes: bool) -> Line:
        flags = {"n": self.is_new_session, "l": self.is_lasting, "u": not self.is_counted}
        sql = "\x1f".join(self.statements).replace("\n", "\x1e")
        queries = sum(is_a_query(each, backslash_escapes) for each in self.statements)
        return Line(
            self.client, number, queries, f"={''.join(x for x in flags if flags[x])}\t{sql}"
        )
