"""The slow log and the general log, of MariaDB and of MySQL."""

import re
from collections.abc import Iterable, Iterator

from bufferlab.inputs.quoting import masked
from bufferlab.replay.server_log import LogFormat, Logged, entries

# What a server writes whenever it opens the file.
_BANNER = re.compile(r"\S.*, Version: .*started with:$|Tcp port: \d+|Time\s+Id\s+Command\s+Arg")
_SLOW_START = re.compile(r"# User@Host: .*\[.*\] @ ")
_SLOW_TIME = re.compile(r"# Time: [\d-]{6,10}[ T]")
_SLOW_ENTRY = re.compile(
    r"(?P<head>(?:#(?! administrator command: )[^\n]*+\n)++)(?:use (?P<database>[^\n]*);\n)?"
    r"(?:SET (?:\w+=\d+,)*timestamp=[\d.]+;\n)?(?P<sql>.*)",
    re.S,
)
_THREAD = re.compile(r"(?:^# Thread_id:|\sId:) +(\d+)", re.M)
_SCHEMA = re.compile(r"^# (?:Thread_id: +\d+ +)?Schema: (.*?)(?:  \w+:|$)", re.M)
_GENERAL_ENTRY = re.compile(
    r"(?:\d{6} [ \d]\d:\d\d:\d\d|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+][\d:]+)|\t)\t? *(\d+) "
    r"([A-Z][a-z]+(?: [A-Za-z]+)?)\t(.*)",
    re.S,
)
_USE = re.compile(r"\s*USE\s+`?([^`;]+)`?;?\s*$", re.I)
_EXECUTE = re.compile(r"\s*EXECUTE\b", re.I)
_CONNECTS_TO = re.compile(r" on (.*?)(?: using [\w/ ]+)?$")
_ENDS = ("Quit", "Change user", "Reset connection", "Reset Connection")


def _slow(lines: Iterable[str]) -> Iterator[Logged]:
    """Reads a slow log. Its `use` comes when the database differs from the previous entry's."""
    database = ""
    starts = _SLOW_START, _SLOW_TIME, _BANNER
    for at, entry in entries(lines, lambda line: any(start.match(line) for start in starts)):
        if not (_SLOW_START.match(entry) and (found := _SLOW_ENTRY.match(entry))):
            continue
        if not (thread := _THREAD.search(found["head"])):
            raise ValueError("its entries name no thread; use the general log")
        database = (found["database"] or database).strip("`")
        own = _SCHEMA.search(found["head"])
        sql = found["sql"].rstrip().removesuffix(";")
        if sql.startswith("# administrator command: "):
            if sql.endswith(_ENDS):
                yield Logged(thread[1], "end")
        elif sql and not _USE.match(sql) and not _is_being_prepared(sql):
            yield Logged(thread[1], "done", sql, own[1] if own else database, line=at)


def _is_being_prepared(sql: str) -> bool:
    """Says whether it has placeholders. Each run of it is logged with the values."""
    return "?" in sql and "?" in masked(sql, backslash_escapes=True)


def _general(lines: Iterable[str]) -> Iterator[Logged]:
    databases: dict[str, str] = {}
    executing = set[str]()
    for at, entry in entries(lines, lambda line: _GENERAL_ENTRY.match(line) or _BANNER.match(line)):
        if not (found := _GENERAL_ENTRY.match(entry)):
            continue
        thread, command, text = found[1], found[2], found[3].rstrip("\n")
        if command == "Connect":
            yield Logged(thread, "start")
            databases[thread] = named[1] if (named := _CONNECTS_TO.search(text[:500])) else ""
        elif command in _ENDS:
            yield Logged(thread, "end")
            databases.pop(thread, None)
        elif command == "Init DB":
            databases[thread] = text
        elif command == "Query" and (used := _USE.match(text)):
            databases[thread] = used[1].strip()
        # SQL's own EXECUTE is logged twice: as it was sent, and then with its values.
        elif command == "Query" or (command == "Execute" and thread not in executing):
            yield Logged(thread, "done", text, databases.get(thread, ""), line=at)
        if command == "Query" and _EXECUTE.match(text):
            executing.add(thread)
        elif command != "Prepare":
            executing.discard(thread)


FORMATS = (
    LogFormat("slow log", _SLOW_START, _slow),
    LogFormat("general log", _GENERAL_ENTRY, _general),
    LogFormat("log", _BANNER, _general),  # One that holds nothing yet.
)
