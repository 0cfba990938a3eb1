"""PostgreSQL's three formats of log: csvlog, jsonlog and stderr."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bufferlab.inputs.quoting import masked
from bufferlab.replay import bound
from bufferlab.replay.server_log import ENTRY_MAX, LogFormat, Logged, entries, time_in

# A spreadsheet may save it with another separator, and with more quotes or fewer.
_CSV_START = re.compile(
    r""""?\d{4}-\d\d-\d\d[ ][\d:.]+[ ][^,;\s"]*"?([,;\t])(?:(?:"[^"\n]*"|[^"\n]*?)\1){4}
    "?[0-9a-f]+\.[0-9a-f]+"?\1"?\d""",
    re.X,
)
_CSV_COLUMNS = 0, 5, 2, 1, 9, 11, 13, 14, 19
_JSON_KEYS = "timestamp session_id dbname user vxid error_severity message detail statement"
_SECONDARY_LEVELS = "DETAIL", "STATEMENT", "HINT", "CONTEXT", "QUERY", "LOCATION", "BACKTRACE"
_LEVELS = "|".join(
    ("LOG", "ERROR", "FATAL", "PANIC", "WARNING", "NOTICE", "INFO", *_SECONDARY_LEVELS)
)
_LINE = re.compile(rf"(?!\t|--)([^\n]{{0,400}}?)({_LEVELS}|DEBUG):  (?:[0-9A-Z]{{5}}: )?(.*)", re.S)
_CONTINUATION = re.compile(r"([^\t\n]{0,400}?)(?:\t|#011|(?<![^ ]) {8})")
_DIGITS, _PROCESS = re.compile(r" *\d+"), re.compile(r"\[(?:\w+\.)?(\d+)\]")
_SESSION = (
    re.compile(r"\b([0-9a-f]{8}\.[0-9a-f]{1,6})\b"),
    _PROCESS,
    re.compile(r"(?:\[|\bpid[=:] ?)(\d+)\b"),
)
_DATABASE = re.compile(r"\b(?:db|database)=([^\s,:\]]+)|@([^\s,:\[\]]+)")
_ROLE = re.compile(r"\buser=([^\s,:\[\]]+)|([^\s,:\[\]]+)@")
_TRANSACTION = re.compile(r"(?<![\w./])\d+/\d+(?![\w./])")
_STATEMENT = re.compile(
    r"(?:duration: (?P<took>\d+(?:\.\d+)?) ms  )?"
    r"(?:statement|execute (?!fetch from )(?P<name>[^\n]*?)): (?P<sql>.*)",
    re.S,
)
_FINISHED = re.compile(r"duration: [\d.]+ ms$")
_AUTHORIZED = re.compile(r"connection authorized: user=(.*?) database=(\S*)")
_TRANSLATED = re.compile(
    r"(?!duration|execute|AUDIT)(?:[^:\n]{1,30}: [\d.,]+ \w+  )?[^:\n]{1,60}: "
    r"(SELECT|INSERT|UPDATE|DELETE|BEGIN)\b"
)
_PARAMETER = re.compile(r"\$(\d+) = (?:'((?:[^']++|'')*+)'|(NULL))")
_PLACE = re.compile(r"(?<![\w$])\$\d")
_SHORTEST_CUT = 16  # A shorter value that ends in three dots is taken to have had them.
_WITHOUT_VALUES = "have bind parameters whose values were not logged whole"
_FAST_PATH = "call a function by the fast path, as for large objects, whose arguments no log has"
_AS_IT_WROTE_IT = "give the log as the server wrote it, best with log_destination = csvlog"


class _Entry(NamedTuple):
    line: int
    """Of the log."""
    time: str = ""
    """Any text that has it."""
    session: str = ""
    """Its id, or its process's."""
    database: str = ""
    """Empty if the log does not say."""
    role: str = ""
    """The same."""
    transaction: str = ""
    """The same, for the virtual transaction's id."""
    level: str = ""
    """Such as LOG or ERROR. Empty for a line that is no entry."""
    message: str = ""
    """What happened."""
    detail: str = ""
    """Holds the bind parameters."""
    statement: str = ""
    """The one that an error is about."""


def _events(found: Iterable[_Entry]) -> Iterator[Logged]:
    values = _Values()
    for entry in found:
        level, message, (time, tick) = entry.level, entry.message, time_in(entry.time)
        event = Logged(
            entry.session, "unknown", "", entry.database, entry.role, "", entry.line, time, tick
        )
        if level == "LOG" and (said := _STATEMENT.match(message)):
            yield _statement(event, entry, said, values)
        elif not level:
            yield event
        elif level == "ERROR":
            yield event._replace(event="error", text=entry.statement)
        elif level == "FATAL" or message.startswith("disconnection: "):
            yield event._replace(event="end")
        elif named := _AUTHORIZED.match(message):
            yield event._replace(event="start", role=named[1], database=named[2])
        elif _FINISHED.match(message):
            yield event._replace(event="finished")
        elif "fastpath function call: " in message[:60]:
            yield event._replace(event="unusable", text=_FAST_PATH)
        elif level == "LOG" and _TRANSLATED.match(message):
            raise ValueError(
                f"line {entry.line} has a statement in words that are not English; "
                "set lc_messages = 'C' on the server, and log again"
            )


def _statement(event: Logged, entry: _Entry, said: re.Match[str], values: "_Values") -> Logged:
    sql, name, took = said["sql"], said["name"], said["took"]
    spelt = transaction = ""
    if name is not None:
        if (found := values.of(sql, entry.detail)) is None:
            return event._replace(event="unusable", text=_WITHOUT_VALUES)
        spelt = bound.spelt(not name.startswith("<unnamed>"), found)
        transaction = "" if entry.transaction.endswith("/0") else entry.transaction
    seconds = float(took) / 1000 if took else None
    return event._replace(
        event="done" if took else "sent",
        text=sql,
        bound=spelt,
        took=seconds,
        transaction=transaction,
    )


class _Values:
    """Reads bind parameters. With log_parameter_max_length, the longest are cut and end in dots."""

    def __init__(self) -> None:
        self._longest = _SHORTEST_CUT

    def of(self, sql: str, detail: str) -> list[str | None] | None:
        """Gives None if they are not all there."""
        if detail[:11].lower() != "parameters:":
            return None if "$" in sql and _PLACE.search(masked(sql, False)) else []
        if re.search(bound.MARKS, detail):
            return None
        found = [
            None if null else x.replace("''", "'") for _, x, null in _PARAMETER.findall(detail)
        ]
        for value in filter(None, found):
            if not value.endswith("..."):
                self._longest = max(self._longest, len(value))
            elif len(value.encode(errors="replace")) >= self._longest + len("..."):
                return None
        return found


def _from_csv(lines: Iterable[str]) -> Iterator[_Entry]:
    csv.field_size_limit(2 * ENTRY_MAX)
    for at, entry in entries(lines, _CSV_START.match):
        if not (start := _CSV_START.match(entry)):
            yield _Entry(at)
            continue
        rows = csv.reader(io.StringIO(entry.replace("\0", "\x1f")), delimiter=start[1])
        try:
            fields, *others = (row for row in rows if "".join(row).strip())
        except csv.Error:
            raise ValueError(f"the entry on line {at} is not CSV; remove it") from None
        if others or len(fields) < 14:
            raise ValueError(f"the entry on line {at} lacks a csvlog's columns; {_AS_IT_WROTE_IT}")
        fields += [""] * 20
        yield _Entry(at, *(fields[column] for column in _CSV_COLUMNS))


def _from_json(lines: Iterable[str]) -> Iterator[_Entry]:
    for at, entry in entries(lines, lambda line: line.startswith("{")):
        try:
            fields = json.loads(entry) if entry.startswith("{") else {}
        except (ValueError, RecursionError):
            raise ValueError(f"line {at} is not JSON; remove it") from None
        yield _Entry(at, *(str(fields.get(key, "")) for key in _JSON_KEYS.split()))


def _from_stderr(lines: Iterable[str]) -> Iterator[_Entry]:
    held: _Entry | None = None
    for at, prefix, level, text in _messages(lines):
        if level not in _SECONDARY_LEVELS:
            yield from [held] if held else ()
            held = _entry(at, prefix, level, text) if level else _Entry(at)
        elif held and level == "DETAIL":
            held = held._replace(detail=text)
        elif held and level == "STATEMENT":
            held = held._replace(statement=text)
    yield from [held] if held else ()


def _messages(lines: Iterable[str]) -> Iterator[tuple[int, str, str, str]]:
    """Gives each one's line, prefix, level and text. A line that is part of none has no level.

    The server begins a message's further lines with a tab. Whatever passes the log on, such as
    syslog or Docker, puts the same kind of prefix before that as before the first line.
    """
    number, prefix, level, parts = 0, "", "", list[str]()
    for at, line in entries(lines, _may_begin_one):
        found, further = _LINE.match(line), _CONTINUATION.match(line)
        is_further = further and not (found and found.start(2) < further.end())
        if level and further and is_further and _is_like(further[1], prefix):
            if _PROCESS.findall(further[1])[:1] not in ([], _PROCESS.findall(prefix)[:1]):
                raise ValueError(f"line {at} goes on with another message; {_AS_IT_WROTE_IT}")
            parts.append("\t" + line[further.end() :])
            continue
        if level and not found and (tag := _PROCESS.search(line[:400])):
            has_sql = level == "DETAIL" or _STATEMENT.match(parts[0])
            if has_sql and _is_like(line[: tag.end()], prefix) and ":  " not in line:
                raise ValueError(f"line {at} may be the rest of a statement; {_AS_IT_WROTE_IT}")
        if number:
            yield number, prefix, level, _joined(parts)
        number, (prefix, level, *parts) = at, found.groups() if found else ("", "", "")
        if prefix.count('"') % 2:
            raise ValueError(
                f"line {at} has the server's line inside a field of JSON or CSV, as a cloud's or "
                "Docker's export does; write that field out as plain lines, the oldest first"
            )
    if number:
        yield number, prefix, level, _joined(parts)


def _may_begin_one(line: str) -> bool:
    """Spaces may be a tab that was expanded, or the indent of a field of JSON."""
    is_a_field = line.lstrip(" ").startswith('"') and bool(_LINE.match(line))
    return is_a_field or not line.startswith(("\t", "\n", "  "))


def _joined(parts: list[str]) -> str:
    return "".join(parts).removesuffix("\n").replace("\n\t", "\n")


def _is_like(start: str, prefix: str) -> bool:
    """Says whether the prefix begins so, but for its numbers."""
    return _DIGITS.sub("0", prefix).startswith(_DIGITS.sub("0", start).rstrip())


def _entry(line: int, prefix: str, level: str, text: str) -> _Entry:
    sessions = next(filter(None, (sign.findall(prefix) for sign in _SESSION)), [""])
    if not sessions[-1] and _STATEMENT.match(text):
        raise ValueError(
            f"the start of line {line} does not say which session it is from; "
            "put [%p] or %c in log_line_prefix, or set log_destination = csvlog"
        )
    database, role = (
        "".join(x.groups("")) if (x := y.search(prefix)) else "" for y in (_DATABASE, _ROLE)
    )
    transaction = found[0] if (found := _TRANSACTION.search(prefix)) else ""
    return _Entry(line, prefix, sessions[-1], database, role, transaction, level, text)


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
