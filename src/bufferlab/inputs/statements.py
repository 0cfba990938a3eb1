"""What a statement does to its session, by its first words. Each takes code with no comments."""

import re
from collections.abc import Iterator

from bufferlab.inputs.quoting import code_of, tokens

Transaction = tuple[str, ...]


class Located(str):
    """Text that knows where in its file it begins."""

    __slots__ = ("line",)
    line: int


def located(text: str, line: int) -> str:
    found = Located(text)
    found.line = line
    return found


def line_of(text: str) -> int:
    """Gives 0 for a statement that the lab made up."""
    return text.line if isinstance(text, Located) else 0


OPENS = re.compile(r"(BEGIN(?!\s+NOT\s+ATOMIC\b)|START\s+TRANSACTION)\b", re.I)
CLOSES = re.compile(r"(COMMIT|END|ABORT|ROLLBACK(?!(\s+\w+)?\s+TO\b))\b", re.I)
CHAINS = re.compile(r"(COMMIT|END|ABORT|ROLLBACK)(\s+\w+)?\s+AND\s+CHAIN\b", re.I)
TWO_PHASES = re.compile(r"(XA|PREPARE\s+TRANSACTION(?=\s*')|(COMMIT|ROLLBACK)\s+PREPARED)\b", re.I)
LOCKS_TABLES = re.compile(r"LOCK\s+TABLES?\b", re.I)
"""In MariaDB, whose locks outlast a transaction."""
UNLOCKS_TABLES = re.compile(r"UNLOCK\s+TABLES?\b", re.I)
SHAPES_THE_NEXT = re.compile(r"SET\s+(TRANSACTION|INSERT_ID)\b", re.I)

_SET = re.compile(r"SET\b", re.I)
_LASTS = re.compile(
    r"(SET(?!\s+(TRANSACTION|CONSTRAINTS|STATEMENT|INSERT_ID|GLOBAL)\b)|RESET|DISCARD|USE"
    r"|PREPARE|DEALLOCATE|DROP\s+PREPARE)\b",
    re.I,
)
_FOR_ONE_TRANSACTION = re.compile(r"SET\s+LOCAL\b", re.I)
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
    is_plain = statement[:1].isalpha() and "/*" not in statement
    code = statement if is_plain else code_of(statement, backslash_escapes)
    return not OPENS.match(code) and not CLOSES.match(code)


def lasts(code: str, backslash_escapes: bool) -> bool:
    """Says whether it sets something for the rest of its session."""
    return bool(_LASTS.match(code) and (backslash_escapes or not _FOR_ONE_TRANSACTION.match(code)))


def opens_transactions(variable: str, value: str) -> bool:
    """Says whether that value might make the server start transactions with no BEGIN."""
    harmless = _HARMLESS_VALUES.get(variable.lower())
    return bool(harmless and value.strip().strip("'\"`").lower() not in harmless)


def assignments(code: str, backslash_escapes: bool) -> dict[str, str]:
    """Gives the variables that a SET names, in lower case, with their values."""
    if inner := _RUNS_A_STRING.match(code):
        code = code_of(inner["sql"], backslash_escapes)
    if not _SET.match(code):
        return {}
    found = map(_ASSIGNMENT.match, _items(code[len("SET") :], backslash_escapes))
    return {each["name"].lower(): each["value"] for each in found if each}


def _items(code: str, backslash_escapes: bool) -> Iterator[str]:
    """Cuts a list at its commas, but for those in brackets."""
    start = depth = 0
    for token in tokens(code, backslash_escapes, "(,)"):
        depth += {"(": 1, ")": -1}.get(code[token.start], 0)
        if code[token.start] == "," and not depth:
            yield code[start : token.start]
            start = token.end
    yield code[start:]
