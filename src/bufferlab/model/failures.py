"""Transactions and repetitions that failed, as they are stored. None holds a value of a user's."""

from collections.abc import Iterable, Sequence
from typing import NotRequired, TypedDict

from bufferlab.base.errors import LabError

_KINDS_NAMED = 3


class ErrorKind(TypedDict):
    """The failures of one statement, whatever its values, with one code."""

    code: str
    """PostgreSQL's SQLSTATE, or MariaDB's number."""
    meaning: str
    """Of that code, in our words: the server's own message may quote a row."""
    statement: str
    """Without its values."""
    file: str
    """The user's file that has it, as the settings name it."""
    line: int
    """Of its first failure there, or 0 if that is not known."""
    count: int
    """How many transactions failed so."""


class Failure(TypedDict):
    """A repetition that has no result."""

    cell: str
    """Its cell's name."""
    cause: str
    """What happened."""
    hint: str
    """What to do."""
    log_tail: str
    """The last lines of what failed. Empty if they might hold the user's values."""
    errors: NotRequired[list[ErrorKind]]
    """If it failed because its transactions did."""


class TransactionsFailed(LabError):
    """Too many transactions failed for a repetition to be a result."""

    errors: Sequence[ErrorKind] = ()


def failure_of(cell: str, error: LabError) -> Failure:
    failure = Failure(cell=cell, cause=error.cause, hint=error.hint, log_tail=error.log_tail)
    if isinstance(error, TransactionsFailed):
        failure["errors"] = list(error.errors)
    return failure


def added_up(errors: Iterable[ErrorKind]) -> list[ErrorKind]:
    """Joins errors of one kind, and puts the commonest first."""
    kinds: dict[tuple[str, str], ErrorKind] = {}
    for error in errors:
        kind = kinds.setdefault((error["code"], error["statement"]), error | {"count": 0})
        kind["count"] += error["count"]
    return sorted(kinds.values(), key=lambda kind: -kind["count"])


def code_in_words(code: str, meaning: str, statement: str) -> str:
    words = [f"error {code}" if code else "an error", meaning and f"({meaning})"]
    return " ".join(filter(None, [*words, statement and f"in `{statement}`"]))


def errors_in_words(errors: Sequence[ErrorKind]) -> str:
    """Names the commonest kinds."""

    def kind_in_words(kind: ErrorKind) -> str:
        what = code_in_words(kind["code"], kind["meaning"], kind["statement"])
        line = f", line {kind['line']}" if kind["line"] else ""
        return f"{kind['count']:,} with {what}, first at {kind['file']}{line}"

    more = [f"and {len(errors) - _KINDS_NAMED} more kinds"] if errors[_KINDS_NAMED:] else []
    return "; ".join([*map(kind_in_words, errors[:_KINDS_NAMED]), *more])
