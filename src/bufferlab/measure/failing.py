"""Counts a window's errors by kind, and decides whether it is still a result."""

from bufferlab.engines.error_codes import meaning_of
from bufferlab.engines.replay import Window
from bufferlab.inputs.statements import line_of
from bufferlab.inputs.without_values import without_values
from bufferlab.model.failures import ErrorKind, TransactionsFailed, errors_in_words
from bufferlab.model.setting_types import read_percent
from bufferlab.model.settings import Settings


def error_in(statement: str, code: str, file: str, backslash_escapes: bool) -> ErrorKind:
    shown, line = without_values(statement, backslash_escapes), line_of(statement)
    meaning = meaning_of(code)
    return ErrorKind(code=code, meaning=meaning, statement=shown, file=file, line=line, count=1)


def require_few_failures(window: Window, settings: Settings) -> None:
    """Raises TransactionsFailed if more failed than the cell allows, or all did."""
    tried, allowed = window.transactions + window.failed, read_percent(settings.allow_failures, 100)
    if window.transactions and 100 * window.failed <= allowed * tried:
        return
    cause = f"{window.failed:,} of {tried:,} transactions failed"
    hint = "a transaction that fails looks fast, so this is no result. Fix that statement"
    if window.transactions:
        cause += f", more than the {settings.allow_failures} allowed"
        hint += ", or raise allow_failures if your server fails so too"
    error = TransactionsFailed(
        ": ".join(filter(None, [cause, errors_in_words(window.errors)])), hint=hint
    )
    error.errors = window.errors
    raise error
