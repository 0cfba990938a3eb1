"""Cuts a file of captured SQL into statements, and those into transactions."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import MIB
from bufferlab.inputs.quoting import Token, code_of, masked, tokens
from bufferlab.inputs.sources import read_text

CAPTURE_MAX = 64 * MIB
Transaction = tuple[str, ...]

_OPENS = re.compile(r"(BEGIN|START\s+TRANSACTION)\b", re.I)
_CLOSES = re.compile(r"(COMMIT|END|ABORT|ROLLBACK(?!(\s+\w+)?\s+TO\b))\b", re.I)
_CHAINS = re.compile(r"(COMMIT|END|ABORT|ROLLBACK)(\s+\w+)?\s+AND\s+CHAIN\b", re.I)
_TWO_PHASES = re.compile(r"(XA|PREPARE\s+TRANSACTION(?=\s*')|(COMMIT|ROLLBACK)\s+PREPARED)\b", re.I)
_SET = re.compile(r"SET\b", re.I)
_ASSIGNMENT = re.compile(
    r"""\s*((GLOBAL|SESSION|LOCAL|STATEMENT)\s+|@@(\w+\s*\.\s*)?)?[`"]?(?P<name>\w+)[`"]?"""
    r"\s*(:?=|\bTO\b)(?P<value>.*)",
    re.I | re.S,
)
_RUNS_A_STRING = re.compile(
    r"""(EXECUTE\s+IMMEDIATE|PREPARE\s+\S+\s+FROM)\s*(['"])(?P<sql>.*)\2""", re.I | re.S
)
# With any other value, a transaction starts by itself.
_HARMLESS_VALUES = {
    "autocommit": ("1", "on", "true", "default"),
    "completion_type": ("0", "no_chain", "default"),
}


def is_a_query(statement: str, backslash_escapes: bool) -> bool:
    code = code_of(statement, backslash_escapes)
    return not _OPENS.match(code) and not _CLOSES.match(code)


def opens_transactions(variable: str, value: str) -> bool:
    """Says whether that value might make the server start transactions with no BEGIN."""
    harmless = _HARMLESS_VALUES.get(variable.lower())
    return bool(harmless and value.strip().strip("'\"`").lower() not in harmless)


def _opens_unseen(code: str, backslash_escapes: bool) -> bool:
    """Finds what would hold for one client, and not for the others that share the statements."""
    if inner := _RUNS_A_STRING.match(code):
        return _opens_unseen(code_of(inner["sql"], backslash_escapes), backslash_escapes)
    if not _SET.match(code):
        return bool(_CHAINS.match(code))
    assignments = map(_ASSIGNMENT.match, _items(code[len("SET") :], backslash_escapes))
    return any(opens_transactions(each["name"], each["value"]) for each in assignments if each)


def _items(code: str, backslash_escapes: bool) -> Iterator[str]:
    """Cuts a list at its commas, but for those in brackets."""
    start = depth = 0
    for token in tokens(code, backslash_escapes, "(,)"):
        depth += {"(": 1, ")": -1}.get(code[token.start], 0)
        if code[token.start] == "," and not depth:
            yield code[start : token.start]
            start = token.end
    yield code[start:]


@cache
def read_capture(path: Path, backslash_escapes: bool, _content: str = "") -> list[Transaction]:
    """Reads a file's transactions.

    The content's hash only keeps an edited file out of the cache.
    """
    text = read_text(path, CAPTURE_MAX, "keep the last part of it")
    if control := re.search(r"[\0\x1e\x1f]", text):
        raise _fault(path, text, control.start(), "a control character", "remove it")
    transactions: list[Transaction] = []
    opened, held = None, []
    for start, statement in _statements(path, text, backslash_escapes):
        code = code_of(statement, backslash_escapes)
        if _opens_unseen(code, backslash_escapes):
            mend = "remove autocommit, completion_type and AND CHAIN; start each with BEGIN"
            raise _fault(path, text, start, "a transaction that starts with no BEGIN", mend)
        if _TWO_PHASES.match(code):
            raise _fault(path, text, start, "a two-phase commit", "use BEGIN and COMMIT")
        if _OPENS.match(code):
            if opened is not None:
                mend = "put each session's transactions one after another"
                raise _fault(path, text, start, "a BEGIN inside a transaction", mend)
            opened = start
        if opened is None and _CLOSES.match(code):
            continue  # With nothing to end, it does nothing.
        held.append(statement)
        if opened is None or _CLOSES.match(code):
            transactions.append(tuple(held))
            opened, held = None, []
    if opened is not None:
        raise _fault(path, text, opened, "a BEGIN with no COMMIT", "add one, or cut the file there")
    return transactions


def _statements(path: Path, text: str, backslash_escapes: bool) -> Iterator[tuple[int, str]]:
    """Gives each statement with where it starts, after any comment."""
    start, end = 0, Token("mark", len(text), len(text))
    for token in chain(tokens(text, backslash_escapes, "\\;"), [end]):
        if token.kind == "open":
            opener = token.opener.rstrip("\\").split()[0]
            raise _fault(path, text, token.start, f"a {opener} that never ends", "close it")
        if token.kind == "comment" and not text[start : token.start].strip():
            start = token.end
        elif token.kind == "mark":
            if (
                backslash_escapes
                and token is not end
                and _ends_in_a_comment(text[start : token.start])
            ):
                continue
            if text[token.start : token.end] == "\\":
                mend = 'replay takes plain SQL; for a pgbench script, set workload = "pgbench"'
                raise _fault(path, text, token.start, "a backslash command", mend)
            if statement := text[start : token.start].strip():
                yield token.start - len(text[start : token.start].lstrip()), statement
            start = token.end


def _ends_in_a_comment(statement: str) -> bool:
    """Says whether one of the /*! comments that MariaDB runs is still open."""
    if not re.search(r"/\*M?!", statement):
        return False
    code = masked(statement, backslash_escapes=True)
    return code.rfind("/*") > code.rfind("*/")


def _fault(path: Path, text: str, place: int, what: str, mend: str) -> BadInput:
    line = text.count("\n", 0, place) + 1
    return BadInput(f"{path}, line {line}: {what}", hint=mend)
