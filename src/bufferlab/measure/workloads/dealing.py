"""Deals captured transactions to the clients. Each deal is a transaction, and what it calls for."""

import re
from collections.abc import Sequence

from bufferlab.engines.scripts import Turn
from bufferlab.inputs.quoting import code_of
from bufferlab.inputs.server_log import InSession
from bufferlab.inputs.sessions import NAMED_LOCKS
from bufferlab.inputs.statements import Transaction, lasts

Deal = Sequence[Turn]
_READS = re.compile(r"(SELECT|WITH)\b", re.I)
_CAN_BE_UNDONE = re.compile(r"(SELECT|WITH|UPDATE|DELETE)\b", re.I)
_OUTLASTS_A_ROLLBACK = re.compile(r"\b(nextval|setval|NEXT\s+VALUE|INSERT|INTO)\b", re.I)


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


def deal_sessions(transactions: Sequence[InSession], clients: int) -> list[Deal]:
    """Gives each session whole to the client that has the least to do.

    The clients' shares are then merged evenly, so that any stretch has work for all of them.
    """
    sessions: dict[int, list[Transaction]] = {}
    for session, statements in transactions:
        sessions.setdefault(session, []).append(statements)
    queues: list[list[Turn]] = [[] for _ in range(clients)]
    for first, *rest in sessions.values():
        client = min(range(clients), key=lambda each: len(queues[each]))
        queues[client].append(Turn(client, first, is_new_session=bool(queues[client])))
        queues[client] += [Turn(client, statements) for statements in rest]
    placed = [((n + 0.5) / len(queue), turn) for queue in queues for n, turn in enumerate(queue)]
    return [[turn] for _, turn in sorted(placed, key=lambda pair: pair[0])]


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


def without_a_trace(
    statements: Transaction, backslash_escapes: bool, can_undo: bool
) -> Transaction:
    """Gives a transaction that uses the same rows and leaves them as they were, or an empty one."""
    harmless = _CAN_BE_UNDONE if can_undo else _READS
    kept = [
        sql
        for sql in statements
        if harmless.match(code := code_of(sql, backslash_escapes))
        and not (_OUTLASTS_A_ROLLBACK.search(code) or NAMED_LOCKS.search(code))
        and ";" not in code.rstrip("; \n")
    ]
    return ("BEGIN", *kept, "ROLLBACK") if kept else ()
