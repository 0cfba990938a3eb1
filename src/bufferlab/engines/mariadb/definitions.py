"""Changes in a dump's definitions what MariaDB has no equal for. No line is added or lost."""

import re
from collections import Counter
from collections.abc import Iterator

from bufferlab.inputs.quoting import masked

# All of these are for masked text, in which anything quoted is "___".
NAME = r"""(?:"["_]*|(?!DEFAULT\b|CHECK\b|AS\b)[^\s"(),;.]+)"""
_GAP = r"(?:\s|\*/|/\*M?![0-9]*)*+"
_PART = r"""(?:"["_]*|[-\w.%$]+)"""
_DEFINER = re.compile(
    rf"""(?:\b(?:CREATE|REPLACE|ALTER|ALGORITHM\s*=\s*\w+){_GAP}|/\*M?![0-9]*\s*)
    (?P<old>DEFINER\s*=\s*{_PART}(?:\s*@\s*{_PART}|\s*\(\s*\))?)""",
    re.I | re.X,
)
_GENERATED = re.compile(r"\)\s*(?:STORED|VIRTUAL|PERSISTENT)(?P<old>\s+(?:NOT\s+)?NULL)\b", re.I)
_PARSER = re.compile(
    rf"(?P<old>/\*![0-9]*\s*WITH\s+PARSER\s*{NAME}\s*\*/|\bWITH\s+PARSER\s*{NAME})", re.I
)
_REMOVED = (
    (_DEFINER, "a DEFINER"),
    (_GENERATED, "a generated column, which may be NULL here"),
    (_PARSER, "a full-text index, to the built-in parser"),
)
_INDEX = re.compile(
    rf"""(?:,\s*(?:UNIQUE\s+)?(?:KEY|INDEX)|(?P<alone>\bCREATE\s+(?:UNIQUE\s+)?INDEX))
    \s*(?P<name>{NAME})\s*(?:ON\s*{NAME}(?:\.{NAME})?\s*)?\(""",
    re.I | re.X,
)
_BARE_CHARSET = re.compile(
    r"(?:CHAR|TEXT|\))\s+(?:CHARSET|CHARACTER\s+SET)\s+utf8mb4\b(?P<old>)(?!\s+COLLATE\b)", re.I
)
USUAL_IN_MYSQL_8 = "utf8mb4_uca1400_nopad_ai_ci"
_SIGNS = re.compile(r"DEFINER|STORED|VIRTUAL|PERSISTENT|PARSER|KEY|INDEX|utf8mb4", re.I)

_Edit = tuple[int, int, str]
"""From where to where, and the new text."""


def fitted(statement: bytes, changes: Counter[str], is_from_mysql_8: bool) -> bytes:
    text = statement.decode("latin-1")
    if not _SIGNS.search(text):
        return statement
    code, edits = masked(text, backslash_escapes=True), list[_Edit]()
    for pattern, what in _REMOVED:
        found = [(*each.span("old"), "") for each in pattern.finditer(code)]
        changes.update([what] * len(found))
        edits += found
    edits += _without_expressions(text, code, changes)
    if is_from_mysql_8:  # Or a routine's text could not be compared with a table's.
        collate = f" COLLATE {USUAL_IN_MYSQL_8}"
        edits += [(*each.span("old"), collate) for each in _BARE_CHARSET.finditer(code)]
    parts, at = [], 0
    for start, end, new in sorted(edits):
        if start >= at:
            parts += [text[at:start], new, "\n" * text.count("\n", start, end)]
            at = end
    return ("".join(parts) + text[at:]).encode("latin-1")


def _without_expressions(text: str, code: str, changes: Counter[str]) -> Iterator[_Edit]:
    """Cuts each index off before its first expression. MariaDB indexes only columns."""
    for index in _INDEX.finditer(code):
        parts, end = _parts_from(code, index.end())
        plain = next((n for n, (a, b) in enumerate(parts) if code[a:b].lstrip()[:1] == "("), None)
        if plain is None:
            continue
        name = text[slice(*index.span("name"))]
        kept = " ".join(text[index.end() : parts[plain - 1][1]].split()) if plain else ""
        what = "its leading columns" if kept else "no index"
        changes[
            f"the functional index {name.encode('latin-1').decode(errors='replace')}, to {what}"
        ] = 1
        head = re.sub(
            r"(?i)\bUNIQUE\s", "", " ".join(text[index.start() : index.end()].split()), count=1
        )
        yield index.start(), end, f"{head}{kept})" if kept else "DO 0" if index["alone"] else ""


def _parts_from(code: str, start: int) -> tuple[list[tuple[int, int]], int]:
    """Gives the spans of an index's parts, and where its whole definition ends."""
    parts, depth = list[tuple[int, int]](), 1
    for mark in re.compile(r"[(),;]").finditer(code, start):
        if not depth:
            return parts, mark.start()
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        if (mark[0] == "," and depth == 1) or not depth:
            parts.append((start, mark.start()))
            start = mark.end()
    return ([], start) if depth else (parts, len(code.rstrip()))
