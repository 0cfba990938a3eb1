"""Marks a pgbench script's commands for the library that the lab preloads into pgbench.

workload/engines/postgres/pgbench.c reads the marks.
"""

import re
from collections.abc import Iterator

from bufferlab.inputs.quoting import tokens
from bufferlab.inputs.statements import is_a_query, located

# pgbench's own commands end with their line, unless that ends with a backslash.
_OWN_COMMAND = re.compile(r"\\(?:\\\r?\n|[^\n])*")
_BLANK = re.compile(r"(?:\s+|--[^\n]*)*")


def tagged(script: str, first: int) -> tuple[str, list[str]]:
    """Gives the marked script, and its SQL commands, which are numbered from `first` on."""
    parts, commands, at = ["/*b*/ SELECT 1;"], list[str](), 0
    for start, end in _sql_commands(script):
        sql = script[start:end]
        letter = "q" if is_a_query(sql, backslash_escapes=False) else "c"
        parts += [script[at:start], f"/*{letter}{first + len(commands)}*/"]
        commands.append(located(sql, script.count("\n", 0, start) + 1))
        at = start
    return "".join([*parts, script[at:], "\n;\n/*e*/ SELECT 1;\n"]), commands


def _sql_commands(script: str) -> Iterator[tuple[int, int]]:
    at = 0
    while (blank := _BLANK.match(script, at)) and (start := blank.end()) < len(script):
        if own := _OWN_COMMAND.match(script, start):
            at = own.end()
            continue
        end = start + _length_of_sql(script[start:])
        if end > start:
            yield start, end
        at = end + script.startswith(";", end)


def _length_of_sql(text: str) -> int:
    """Finds the semicolon or the backslash that ends it. Those of `\\;` and `\\:` do not."""
    for token in tokens(text, backslash_escapes=False, marks=";\\"):
        pair = (
            text[token.start : token.start + 2]
            if text[token.start] == "\\"
            else text[: token.end][-2:]
        )
        if token.kind == "mark" and pair not in ("\\;", "\\:"):
            return token.start
    return len(text)
