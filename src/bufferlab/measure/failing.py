"""Counts a window's errors by kind, and decides whether it is still a result."""

from bufferlab.engines.error_codes import meaning_of
from bufferlab.engines.steps import Window
from bufferlab.inputs.statements import line_of
from bufferlab.inputs.without_values import without_values
from bufferlab.model.failures import ErrorKind, TransactionsFailed, errors_in_words
from bufferlab.model.setting_types import read_percent
from bufferlab.model.settings import Settings
from bufferlab.replay.bound import sql_of


def error_in(statement: str, code: str, file: str, backslash_escapes: bool) -> ErrorKind:
    shown, line = without_values(sql_of(statement), backslash_escapes), line_of(statement)
    meaning = meaning_of(code)
    return ErrorKind(code=code, meaning=meaning, statement=shown, file=file, line=line, count=1)


def require_some_success(window: Window) -> None:
    if not window.transactions:
        raise _failure(window, "", "")


def require_few_failures(window: Window, settings: Settings) -> None:
    """Raises TransactionsFailed if more failed than the cell allows, or all did."""
    require_some_success(window)
    failed, allowed = window.tally.failed, settings.allow_failures
    if 100 * failed > read_percent(allowed, 100) * (window.transactions + failed):
        fix = ", or raise allow_failures if your server fails so too"
        raise _failure(window, f", more than the {allowed} allowed", fix)


def _failure(window: Window, why: str, other_fix: str) -> TransactionsFailed:
    tally = window.tally
    cause = f"{tally.failed:,} of {tally.transactions + tally.failed:,} transactions failed{why}"
    hint = (
        f"a transaction that fails looks fast, so this is no result. Fix that statement{other_fix}"
    )
    error = TransactionsFailed(
        ": ".join(filter(None, [cause, errors_in_words(tally.errors)])), hint=hint
    )
    error.errors = tally.errors
    return error
