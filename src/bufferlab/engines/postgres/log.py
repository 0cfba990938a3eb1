"""PostgreSQL's three formats of log: csvlog, jsonlog and stderr."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bufferlab.inputs.quoting import tokens
from bufferlab.replay.server_log import ENTRY_MAX, LogFormat, Logged, entries

_CSV_START = re.compile(
    r"""\d{4}-\d\d-\d\d[ ][\d:.]+[ ][^,\s]*,(?:(?:"[^"\n]*"|[^,"\n]*),){4}
    "?[0-9a-f]+\.[0-9a-f]+"?,\d""",
    re.X,
)
_LEVELS = "LOG|DETAIL|ERROR|FATAL|PANIC|STATEMENT|WARNING|NOTICE|INFO|HINT|CONTEXT|QUERY|LOCATION"
_LINE = re.compile(rf"(?!\t|--)([^\n]{{0,400}}?)({_LEVELS}|DEBUG):  (?:[0-9A-Z]{{5}}: )?(.*)", re.S)
_SESSION = re.compile(r"\b([0-9a-f]{8}\.[0-9a-f]{1,6})\b"), re.compile(r"(?:\[|\bpid[=:] ?)(\d+)\b")
_DATABASE = re.compile(r"\b(?:db|database)=([^\s,:\]]+)|@([^\s,:\[\]]+)")
_STATEMENT = re.compile(
    r"(duration: [\d.]+ ms  )?(?:statement|execute (?!fetch from )[^:\n]*): (.*)", re.S
)
_PARAMETER = re.compile(r"\$(\d+) = ('(?:[^']++|'')*+'|NULL)")
_NUMBER = re.compile(r"\d{1,5}")
_WITHOUT_VALUES = "have bind parameters whose values were not logged"


class _Entry(NamedTuple):
    line: int
    """Of the log."""
    session: str
    """Its id, or its process's."""
    database: str
    """Empty if the log does not say."""
    level: str
    """Such as LOG or ERROR."""
    message: str
    """What happened."""
    detail: str
    """Holds the bind parameters."""
    statement: str
    """The one that an error is about."""


def _events(found: Iterable[_Entry]) -> Iterator[Logged]:
    for line, session, database, level, message, detail, statement in found:
        if level == "ERROR":
            yield Logged(session, "error", statement)
        elif level == "FATAL" or message.startswith("disconnection: "):
            yield Logged(session, "end")
        elif message.startswith("connection authorized: "):
            yield Logged(session, "start")
        elif level == "LOG" and (said := _STATEMENT.match(message)):
            is_bound = not message[len(said[1] or "") :].startswith("statement")
            filled = with_parameters(said[2], detail) if is_bound else ""
            if filled is None:
                yield Logged(session, "unusable", _WITHOUT_VALUES, database)
            else:
                yield Logged(
                    session, "done" if said[1] else "sent", said[2], database, filled, line
                )


def with_parameters(sql: str, detail: str) -> str | None:
    """Puts each value in the place of its $N. Gives None if one is missing."""
    if "$" not in sql:
        return sql
    values = dict(_PARAMETER.findall(detail)) if detail[:11].lower() == "parameters:" else {}
    parts, at = [], 0
    for token in tokens(sql, backslash_escapes=False, marks="$"):
        number = _NUMBER.match(sql, token.end) if token.kind == "mark" else None
        if number and not re.fullmatch(r"[\w$]", sql[token.start - 1 : token.start]):
            if number[0] not in values:
                return None
            parts += [sql[at : token.start], values[number[0]]]
            at = number.end()
    return "".join(parts) + sql[at:]


def _from_csv(lines: Iterable[str]) -> Iterator[_Entry]:
    csv.field_size_limit(2 * ENTRY_MAX)
    for at, entry in entries(lines, _CSV_START.match):
        try:
            fields = next(csv.reader([entry.replace("\0", "\x1f")]))
        except csv.Error:
            raise ValueError(f"the entry on line {at} is not CSV; remove it") from None
        if len(fields) >= 20:
            yield _Entry(at, *(fields[column] for column in (5, 2, 11, 13, 14, 19)))
        elif len(fields) > 13 and len(entry) > ENTRY_MAX:
            yield _Entry(at, fields[5], fields[2], fields[11], fields[13], "", "")


def _from_json(lines: Iterable[str]) -> Iterator[_Entry]:
    keys = "session_id", "dbname", "error_severity", "message", "detail", "statement"
    for at, entry in entries(lines, lambda line: line.startswith("{")):
        try:
            fields = json.loads(entry)
        except (ValueError, RecursionError):
            raise ValueError(f"line {at} is not JSON; remove it") from None
        yield _Entry(at, *(str(fields.get(key, "")) for key in keys))


def _from_stderr(lines: Iterable[str]) -> Iterator[_Entry]:
    held: _Entry | None = None
    for at, entry in entries(lines, lambda line: not line.startswith(("\t", "\n"))):
        if not (found := _LINE.match(entry)):
            continue
        prefix, level = found[1], found[2]
        text = found[3].removesuffix("\n").replace("\n\t", "\n")
        if held and level in ("DETAIL", "STATEMENT"):
            held = (
                held._replace(detail=text) if level == "DETAIL" else held._replace(statement=text)
            )
        elif level in ("LOG", "ERROR", "FATAL"):
            yield from [held] if held else ()
            held = _Entry(
                at, _session_in(prefix, text, at), _database_in(prefix), level, text, "", ""
            )
    yield from [held] if held else ()


def _session_in(prefix: str, message: str, line: int) -> str:
    found = next(filter(None, (sign.search(prefix) for sign in _SESSION)), None)
    if not found and _STATEMENT.match(message):
        raise ValueError(
            f"the start of line {line} does not say which session it is from; "
            "put [%p] or %c in log_line_prefix, or set log_destination = csvlog"
        )
    return found[1] if found else ""


def _database_in(prefix: str) -> str:
    found = _DATABASE.search(prefix)
    return (found[1] or found[2]) if found else ""


FORMATS = (
    LogFormat("csvlog", _CSV_START, lambda lines: _events(_from_csv(lines))),
    LogFormat(
        "jsonlog",
        re.compile(r'\{.*"error_severity": ?"'),
        lambda lines: _events(_from_json(lines)),
    ),
    LogFormat(
        "stderr log",
        re.compile(r"(?!\t|--)[^'\n]{0,400}?(LOG|ERROR|FATAL):  "),
        lambda lines: _events(_from_stderr(lines)),
    ),
)
