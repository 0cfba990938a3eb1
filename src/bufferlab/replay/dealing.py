"""Deals captured transactions to the clients. Each deal is a transaction, and what it calls for."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from bufferlab.inputs.quoting import code_of
from bufferlab.inputs.statements import Transaction, lasts
from bufferlab.replay.sessions import Moment
from bufferlab.replay.traffic import InSession
from bufferlab.replay.turns import Turn

Deal = Sequence[Turn]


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


@dataclass
class _Client:
    number: int
    """From 0."""
    connections: set[int] = field(default_factory=set)
    """The numbers of those that are open."""
    dealt: int = 0
    """Its transactions so far."""
    waits: dict[int, int] = field(default_factory=dict)
    """The last commit of each other client since this one's last transaction."""


def deal_sessions(
    transactions: Iterable[InSession], clients: int, logins: Mapping[str, str], in_order: bool
) -> Iterator[Deal]:
    """Gives each session a connection of its own, on the client that has the fewest.

    A transaction waits for each that changed data and had ended when it began. Those began
    earlier, so no client waits for one that lies behind its own in any client's queue.
    """
    every, seats = [_Client(number) for number in range(clients)], dict[int, tuple[_Client, int]]()
    running: list[tuple[Moment, int, int]] = []
    for number, each in enumerate(transactions):
        while running and running[0][0] < each.began:
            _, earlier, whose = heapq.heappop(running)
            for other in every:
                other.waits[whose] = max(earlier, other.waits.get(whose, 0))
        login = None
        if each.session not in seats:
            client, login = min(every, key=_load), logins.get(each.role, "")
            seats[each.session] = client, next(n for n in count(1) if n not in client.connections)
        client, connection = seats[each.session]
        client.connections.add(connection)
        client.dealt += 1
        client.waits.pop(client.number, None)
        waits, client.waits = client.waits, {}
        if each.is_last:
            client.connections.remove(seats.pop(each.session)[1])
        if each.ended and in_order:
            heapq.heappush(running, (each.ended, number, client.number))
        yield [
            Turn(
                client.number,
                each.statements,
                connection=connection,
                login=login,
                ends_session=each.is_last,
                waits=waits,
                due=each.due,
            )
        ]


def _load(client: _Client) -> tuple[int, int]:
    return len(client.connections), client.dealt
