"""Cuts a file of plain SQL into statements, and those into transactions."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import MIB
from bufferlab.inputs import statements as kinds
from bufferlab.inputs.quoting import code_of, odd_space_in, statements_in
from bufferlab.inputs.sources import read_text
from bufferlab.inputs.statements import Transaction
from bufferlab.replay.bound import MARKS

CAPTURE_MAX = 64 * MIB


def require_plain_spaces(path: Path, text: str, backslash_escapes: bool) -> None:
    if (place := odd_space_in(text, backslash_escapes)) is not None:
        raise _fault(path, text, place, "a no-break space or the like", "type a plain space")


@cache
def read_capture(path: Path, backslash_escapes: bool, _content: str = "") -> list[Transaction]:
    """Reads a file's transactions. LOCK TABLES and its UNLOCK are one, with all between them.

    The content's hash only keeps an edited file out of the cache.
    """
    text = read_text(path, CAPTURE_MAX, "keep the last part of it")
    if control := re.search(MARKS, text):
        raise _fault(path, text, control.start(), "a control character", "remove it")
    require_plain_spaces(path, text, backslash_escapes)
    transactions: list[Transaction] = []
    opened, locked, held = None, None, list[str]()
    for start, statement in _statements(path, text, backslash_escapes):
        code = code_of(statement, backslash_escapes)
        _refuse_what_needs_a_session(path, text, start, code, backslash_escapes)
        if kinds.OPENS.match(code):
            if opened is not None:
                fix = "put each session's transactions one after another, or give the server's log"
                raise _fault(path, text, start, "a BEGIN inside a transaction", fix)
            opened, locked = start, None
        elif kinds.CLOSES.match(code):
            if not held:
                continue  # With nothing to end, it does nothing.
            opened = None
        elif backslash_escapes and kinds.LOCKS_TABLES.match(code):
            opened, locked = None, start
        elif kinds.UNLOCKS_TABLES.match(code):
            locked = None
        held.append(statement)
        if opened is None and locked is None and not kinds.SHAPES_THE_NEXT.match(code):
            transactions.append(tuple(held))
            held = []
    for place, what in ((opened, "a BEGIN with no COMMIT"), (locked, "a LOCK with no UNLOCK")):
        if place is not None:
            raise _fault(path, text, place, what, "add one, or cut the file there")
    return transactions


def _refuse_what_needs_a_session(
    path: Path, text: str, start: int, code: str, backslash_escapes: bool
) -> None:
    values = kinds.assignments(code, backslash_escapes).items()
    if kinds.CHAINS.match(code) or any(kinds.opens_transactions(*each) for each in values):
        fix = "start each with BEGIN; or give the server's log, which keeps its sessions"
        raise _fault(path, text, start, "a transaction that starts with no BEGIN", fix)
    if kinds.TWO_PHASES.match(code):
        raise _fault(path, text, start, "a two-phase commit", "use BEGIN and COMMIT")


def _statements(path: Path, text: str, backslash_escapes: bool) -> Iterator[tuple[int, str]]:
    line, counted = 1, 0
    for token in statements_in(text, backslash_escapes):
        line, counted = line + text.count("\n", counted, token.start), token.start
        if token.kind == "open":
            opener = token.opener.rstrip("\\").split()[0]
            raise _fault(path, text, token.start, f"a {opener} that never ends", "close it")
        if token.kind == "mark":
            fix = 'replay takes plain SQL; for a pgbench script, set workload = "pgbench"'
            raise _fault(path, text, token.start, "a backslash command", fix)
        yield token.start, kinds.located(text[token.start : token.end], line)


def _fault(path: Path, text: str, place: int, what: str, fix: str) -> BadInput:
    line = text.count("\n", 0, place) + 1
    return BadInput(f"{path}, line {line}: {what}", hint=fix)
