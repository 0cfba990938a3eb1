"""The slow log and the general log, of MariaDB and of MySQL."""

import re
from collections.abc import Iterable, Iterator

from bufferlab.inputs.quoting import masked
from bufferlab.replay.server_log import LogFormat, Logged, entries, time_in

# What a server writes whenever it opens the file.
_BANNER = re.compile(r"\S.*, Version: .*started with:$|Tcp port: \d+|Time\s+Id\s+Command\s+Arg")
_SLOW_START = re.compile(r"# User@Host: .*\[.*\] @ ")
_SLOW_TIME = re.compile(r"# Time: [\d-]{6,10}[ T]")
_SLOW_ENTRY = re.compile(
    r"(?P<head>(?:#(?! administrator command: )[^\n]*+\n)++)(?:use (?P<database>[^\n]*);\n)?"
    r"(?:SET (?P<keys>(?:\w+=\d+,)*)timestamp=(?P<began>\d+)[\d.]*;\n)?(?P<sql>.*)",
    re.S,
)
_THREAD = re.compile(r"(?:^# Thread_id:|\sId:) +(\d+)", re.M)
_SCHEMA = re.compile(r"^# (?:Thread_id: +\d+ +)?Schema: (.*?)(?:  \w+:|$)", re.M)
_GENERAL_ENTRY = re.compile(
    r"(\d{6} [ \d]\d:\d\d:\d\d|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+][\d:]+)|\t)\t? *(\d+) "
    r"([A-Z][a-z]+(?: [A-Za-z]+)?)\t(.*)",
    re.S,
)
_USE = re.compile(r"\s*USE\s+`?([^`;]+)`?;?\s*$", re.I)
_EXECUTE = re.compile(r"\s*EXECUTE\b", re.I)
_CONNECTS_TO = re.compile(r" on (.*?)(?: using [\w/ ]+)?$")
_TOOK, _ROWS = re.compile(r"Query_time: (\d+(?:\.\d+)?)"), re.compile(r"Rows_affected: (\d+)")
_USER = re.compile(r"(?:# User@Host: )?([^\s\[@]*)")
_SAMPLED = re.compile(r"Log_slow_rate_limit: (?![01]\b)\d")
_SHORT_TIME = re.compile(r"\b(\d\d)(\d\d)(\d\d) ([ \d]\d):")
# Only the body of a trigger or a routine has these, and the server runs that by itself.
_OF_A_BODY = re.compile(r"\bNAME_CONST\(|(?<![.\w])(NEW|OLD)\.", re.I)
_NAMES_A_ROW = re.compile(r"\A\s*CREATE\b|(?<!\.)\b(NEW|OLD)\b(?!\.)", re.I)
_RUN_BY_THE_SERVER = "a trigger or a routine ran, and will again"
_ENDS = ("Quit", "Change user", "Reset connection", "Reset Connection")


def _slow(lines: Iterable[str]) -> Iterator[Logged]:
    """Reads a slow log. Its `use` comes when the database differs from the previous entry's."""
    database, (time, tick) = "", (0.0, 1.0)
    starts = _SLOW_START, _SLOW_TIME, _BANNER
    for at, entry in entries(lines, lambda line: any(start.match(line) for start in starts)):
        if _SLOW_TIME.match(entry):
            time, tick = _time_in(entry)
        if not (_SLOW_START.match(entry) and (found := _SLOW_ENTRY.match(entry))):
            yield from _unknown(at, entry, is_known=any(start.match(entry) for start in starts))
            continue
        if not (thread := _THREAD.search(head := found["head"])):
            raise ValueError("its entries name no thread; use the general log")
        if _SAMPLED.search(head):
            raise ValueError("it holds only a sample; set log_slow_rate_limit = 1, and log again")
        database = (found["database"] or database).strip("`")
        own, took, rows = (each.search(head) for each in (_SCHEMA, _TOOK, _ROWS))
        event = Logged(thread[1], "done", "", own[1] if own else database, _user_in(head), "", at)
        seconds = float(took[1]) if took else None
        ended = time or int(found["began"] or 0) + (seconds or 0) // 1
        event = event._replace(time=ended, tick=tick, took=seconds)
        sql = found["sql"].rstrip().removesuffix(";")
        if sql.startswith("# administrator command: "):
            if sql.endswith(_ENDS):
                yield event._replace(event="end")
        elif sql and not _USE.match(sql) and not _is_being_prepared(sql):
            if key := re.search(r"\binsert_id=\d+", found["keys"] or ""):
                yield event._replace(text=f"SET {key[0]}")
            yield _statement(event, sql)._replace(rows=int(rows[1]) if rows else None)


def _unknown(line: int, entry: str, is_known: bool) -> Iterator[Logged]:
    """Reports the lines that are no part of any statement."""
    for number, text in enumerate(entry.splitlines(), line):
        if text.strip() and (number > line or not is_known):
            yield Logged("", "unknown", line=number)


def _time_in(text: str) -> tuple[float, float]:
    return time_in(_SHORT_TIME.sub(lambda x: f"20{x[1]}-{x[2]}-{x[3]} {int(x[4]):02}:", text[:60]))


def _user_in(text: str) -> str:
    return found[1] if (found := _USER.match(text)) else ""


def _statement(event: Logged, sql: str) -> Logged:
    if _OF_A_BODY.search(sql):
        code = masked(sql, backslash_escapes=True)
        if _OF_A_BODY.search(code) and not _NAMES_A_ROW.search(code):
            return event._replace(event="unusable", text=_RUN_BY_THE_SERVER)
    return event._replace(text=sql)


def _is_being_prepared(sql: str) -> bool:
    """Says whether it has placeholders. Each run of it is logged with the values."""
    return "?" in sql and "?" in masked(sql, backslash_escapes=True)


def _general(lines: Iterable[str]) -> Iterator[Logged]:
    databases: dict[str, str] = {}
    executing, (time, tick) = set[str](), (0.0, 1.0)
    for at, entry in entries(lines, lambda line: _GENERAL_ENTRY.match(line) or _BANNER.match(line)):
        if not (found := _GENERAL_ENTRY.match(entry)):
            yield from _unknown(at, entry, is_known=bool(_BANNER.match(entry)))
            continue
        thread, command, text = found[2], found[3], found[4].rstrip("\n")
        time, tick = (time, tick) if found[1] == "\t" else _time_in(found[1])
        event = Logged(thread, "sent", "", databases.get(thread, ""), "", "", at, time, tick)
        if command == "Connect":
            yield event._replace(event="start", database="", role=_user_in(text))
            databases[thread] = named[1] if (named := _CONNECTS_TO.search(text[:500])) else ""
        elif command in _ENDS:
            yield event._replace(event="end")
            databases.pop(thread, None)
        elif command == "Init DB":
            databases[thread] = text
        elif command == "Query" and (used := _USE.match(text)):
            databases[thread] = used[1].strip()
        # SQL's own EXECUTE is logged twice: as it was sent, and then with its values.
        elif command == "Query" or (command == "Execute" and thread not in executing):
            yield _statement(event, text)
        if command == "Query" and _EXECUTE.match(text):
            executing.add(thread)
        elif command != "Prepare":
            executing.discard(thread)


def _behind_a_prefix(_lines: Iterable[str]) -> Iterator[Logged]:
    raise ValueError(
        "each of its lines has a prefix or is a field, as from syslog, Docker or a cloud's export; "
        "give the file as the server wrote it"
    )


FORMATS = (
    LogFormat("slow log", _SLOW_START, _slow),
    LogFormat("general log", _GENERAL_ENTRY, _general),
    LogFormat("log", _BANNER, _general),  # One that holds nothing yet.
    LogFormat(
        "log",
        re.compile(r"(?!--)[^'\n]{1,400}?(# User@Host: |\d (Query|Execute)(\t|#011|\\t))"),
        _behind_a_prefix,
    ),
)
