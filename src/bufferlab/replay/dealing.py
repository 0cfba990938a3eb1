"""Deals captured transactions to the clients. Each deal is a transaction, and what it calls for."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bufferlab.inputs.quoting import code_of
from bufferlab.inputs.statements import Transaction, lasts
from bufferlab.replay.traffic import InSession, Traffic, connected, unpacked
from bufferlab.replay.turns import Turn

Deal = Sequence[Turn]
_SESSIONS = (
    "SELECT session, COUNT(*) FROM ordered WHERE number <= ? GROUP BY 1 ORDER BY MIN(number)"
)
_MERGE = """
INSERT INTO deals (client, is_new, body)
SELECT client, earlier > 0 AND place = 1, body FROM (
    SELECT session, body, ROW_NUMBER() OVER (PARTITION BY session ORDER BY number) AS place
    FROM ordered WHERE number <= ?
) JOIN sessions USING (session) JOIN clients USING (client)
ORDER BY (earlier + place - 0.5) / total, client
"""
_DEALS = (
    "SELECT client, is_new, lines, sql FROM deals JOIN unordered u ON u.rowid = body "
    "WHERE deals.rowid > ? AND deals.rowid <= ? ORDER BY deals.rowid"
)
_dealing = threading.Lock()


@dataclass(frozen=True)
class Deals:
    count: int
    """How many there are."""
    between: Callable[[int, int], Iterator[Deal]]
    """Gives those from one place up to another, as a slice would."""


def deal_in_turns(
    transactions: Sequence[Transaction], clients: int, backslash_escapes: bool, reconnect: bool
) -> list[Deal]:
    """Gives each client every Nth. With no sessions to go by, a SET or a PREPARE goes to all."""
    deals: list[Deal] = []
    for number, statements in enumerate(transactions):
        codes = ((sql, code_of(sql, backslash_escapes)) for sql in statements)
        lasting = [sql for sql, code in codes if lasts(code, backslash_escapes)]
        own = number % clients
        others = [client for client in range(clients) if lasting and (reconnect or client != own)]
        copies = (Turn(client, lasting, is_lasting=True, is_counted=False) for client in others)
        deals.append([Turn(own, statements), *copies])
    return deals


def deal_sessions(traffic: Traffic, count: int, clients: int) -> Deals:
    """Gives each session of the first transactions whole to the client that has the least to do.

    The clients' shares are then merged evenly, so that any stretch has work for all of them.
    """
    count = min(count, traffic.count)
    with _dealing:
        file = _dealt(traffic.file, count, clients)

    def between(first: int, last: int) -> Iterator[Deal]:
        with connected(file) as spool:
            spool.execute("ATTACH ? AS log", [str(traffic.file)])
            for client, is_new, lines, sql in spool.execute(_DEALS, [first, last]):
                yield [Turn(client, unpacked(lines, sql), is_new_session=bool(is_new))]

    return Deals(count, between)


@cache
def _dealt(log: Path, count: int, clients: int) -> Path:
    file, totals = log.with_name(f"{count}-for-{clients}.db"), [0] * clients
    with connected(file) as spool:
        spool.execute("ATTACH ? AS log", [str(log)])
        spool.executescript(
            "CREATE TABLE sessions (session INTEGER PRIMARY KEY, client, earlier); "
            "CREATE TABLE clients (client INTEGER PRIMARY KEY, total); "
            "CREATE TABLE deals (client, is_new, body); BEGIN"
        )
        for session, length in spool.execute(_SESSIONS, [count]):
            client = totals.index(min(totals))
            spool.execute(
                "INSERT INTO sessions VALUES (?, ?, ?)", [session, client, totals[client]]
            )
            totals[client] += length
        spool.executemany("INSERT INTO clients VALUES (?, ?)", enumerate(totals))
        spool.execute(_MERGE, [count])
        spool.execute("COMMIT")
    return file


def most_at_once(transactions: Sequence[InSession]) -> int:
    """Gives the most sessions that were between their first transaction and their last."""
    last = {each.session: place for place, each in enumerate(transactions)}
    present, most = set[int](), 0
    for place, (session, _) in enumerate(transactions):
        present.add(session)
        most = max(most, len(present))
        if last[session] == place:
            present.remove(session)
    return most
