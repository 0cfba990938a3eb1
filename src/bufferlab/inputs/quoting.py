"""Finds quoted text and comments in SQL.

`backslash_escapes` chooses the dialect, and is the key of the tables of patterns. It is True for
MariaDB, and False for PostgreSQL, whose comments also nest.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Literal, NamedTuple

_LETTER = r"[\w\x80-\xff]"  # A dump's bytes are read as Latin-1, whatever they are.
_QUOTED = {
    True: r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|`[^`]*+`""",
    False: rf"(?<!{_LETTER})[Ee]'(?:[^'\\]++|\\.|'')*+'|(?<!(?<!{_LETTER})[Ee])'[^']*+'|"
    rf""" "[^"]*+"|(?<!{_LETTER})(?P<tag>\${_LETTER}*\$).*?(?P=tag)""",
}
# MySQL runs what is in a /*! comment, so that counts as code. It may span lines.
_COMMENT = {True: r"--(?=\s|\Z)[^\n]*+|\#[^\n]*+|/\*(?!M?!).*?\*/", False: r"--[^\n]*+"}
_OPENER = {
    True: r"""['"`]|/\*(?!M?!)""",
    False: rf"""(?<!{_LETTER})(?:[Ee]'|\${_LETTER}*\$)|['"]|/\*""",
}
_EXECUTABLE_MARK = re.compile(r"/\*M?![0-9]*|\*/")
_COMMENT_MARK = re.compile(r"/\*|\*/")
_ODD_SPACE = re.compile(r"[^\S \t\n\r\f\v]|[\u200b\u2060\ufeff]")

Kind = Literal["quoted", "comment", "open", "mark", "statement"]


class Token(NamedTuple):
    kind: Kind
    """`open` is quoted text or a comment that never ends."""
    start: int
    """Its first place in the text."""
    end: int
    """The place after its last."""
    opener: str = ""
    """If it is left open: what would put a reader of the next line in the same place."""


@cache
def _pattern(backslash_escapes: bool, marks: str) -> re.Pattern[str]:
    quoted, comment, opener = (each[backslash_escapes] for each in (_QUOTED, _COMMENT, _OPENER))
    # One look at the first letter spares trying each alternative at every place.
    start = rf"""(?=['"`$/\#Ee{re.escape(marks)}-])"""
    mark = f"|(?P<mark>[{re.escape(marks)}])" if marks else ""
    return re.compile(
        f"{start}(?:{quoted}|(?P<comment>{comment})|(?P<open>{opener}){mark})", re.S | re.X
    )


def tokens(text: str, backslash_escapes: bool, marks: str = "") -> Iterator[Token]:
    """Finds quoted text, comments, and any of the `marks` outside both. An open one is the last."""
    search, at = _pattern(backslash_escapes, marks).search, 0
    while found := search(text, at):
        start, at = found.span()
        if found.lastgroup == "comment":
            yield Token("comment", start, at)
        elif found.lastgroup == "mark":
            yield Token("mark", start, at)
        elif found.lastgroup != "open":
            yield Token("quoted", start, at)
        else:
            token = _from_opener(text, found, backslash_escapes)
            at = token.end
            yield token


def _from_opener(text: str, opener: re.Match[str], backslash_escapes: bool) -> Token:
    """Reads quoted text or a comment from its start.

    A long line comes in parts, and may be cut inside an escape or a comment's mark.
    """
    start, at, depth = opener.start(), opener.end(), 1
    if opener[0] != "/*":
        escape = "\\" if (len(text) - len(text.rstrip("\\"))) % 2 else ""
        return Token("open", start, len(text), opener[0] + escape)
    for mark in () if backslash_escapes else _COMMENT_MARK.finditer(text, at):
        depth, at = depth + (1 if mark[0] == "/*" else -1), mark.end()
        if not depth:
            return Token("comment", start, at)
    cut = text[-1] if at < len(text) and text[-1] in "/*" else ""
    return Token("open", start, len(text), "/* " * depth + cut)


def code_of(text: str, backslash_escapes: bool) -> str:
    """Gives what the server runs of it, with a space for each comment."""
    parts, at = [], 0
    for token in [*tokens(text, backslash_escapes), Token("comment", len(text), len(text))]:
        code = text[at : token.start]
        parts.append(_EXECUTABLE_MARK.sub(" ", code) if backslash_escapes else code)
        parts.append(" " if token.kind == "comment" else text[token.start : token.end])
        at = token.end
    return "".join(parts).strip()


def masked(text: str, backslash_escapes: bool) -> str:
    """Gives a text as long, in which quoted text has become "___", and comments spaces."""
    edits = []
    for kind, start, end, _ in tokens(text, backslash_escapes):
        size = end - start
        mask = " " * size if kind == "comment" else '"'.ljust(size - 1, "_") + '"'
        edits.append((start, end, mask[:size]))
    return spliced(text, edits)


class OpenQuote:
    """Follows quoted text and comments from one line to the next. True while one is open."""

    def __init__(self, backslash_escapes: bool) -> None:
        self._backslash_escapes, self._opener = backslash_escapes, ""

    def __bool__(self) -> bool:
        return bool(self._opener)

    def follow(self, line: bytes) -> None:
        text, self._opener = self._opener + line.decode("latin-1"), ""
        at, finditer = 0, _pattern(self._backslash_escapes, "").finditer
        # As `tokens` does, but with no object for each of a dump's many strings.
        while opener := next((x for x in finditer(text, at) if x.lastgroup == "open"), None):
            _, _, at, self._opener = _from_opener(text, opener, self._backslash_escapes)


def replaced_in_code(pattern: str, new: Callable[[], str], text: str, escapes: bool) -> str:
    """Replaces each match that is outside quoted text and comments."""
    matches = re.finditer(pattern, masked(text, escapes))
    return spliced(text, ((*found.span(), new()) for found in matches))


def spliced(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Applies edits, each a start, an end and the new text. They must be in order, and apart."""
    parts, at = [], 0
    for start, end, new in edits:
        parts += [text[at:start], new]
        at = end
    return "".join([*parts, text[at:]])


def odd_space_in(text: str, backslash_escapes: bool) -> int | None:
    """Finds a no-break space or the like, outside quoted text and comments."""
    if not _ODD_SPACE.search(text):
        return None
    found = _ODD_SPACE.search(masked(text, backslash_escapes))
    return found.start() if found else None


def statements_in(text: str, backslash_escapes: bool) -> Iterator[Token]:
    """Finds each statement, without the comments before it.

    It stops with an `open` token, or with a `mark` for a backslash outside quotes.
    """
    start, seen, is_blank, in_executable_comment = 0, 0, True, False
    for token in chain(
        tokens(text, backslash_escapes, "\\;"), [Token("mark", len(text), len(text))]
    ):
        code, seen = text[seen : token.start], token.end
        is_blank = is_blank and not code.strip()
        if backslash_escapes and "*" in code and (marks := _EXECUTABLE_MARK.findall(code)):
            in_executable_comment = marks[-1] != "*/"
        mark = text[token.start : token.end] if token.kind == "mark" else None
        if token.kind == "open" or mark == "\\":
            yield token
            return
        if token.kind == "comment" and is_blank:
            start = token.end
        elif mark == "" or (mark and not in_executable_comment):
            if not is_blank:
                statement = text[start : token.start]
                first = token.start - len(statement.lstrip())
                yield Token("statement", first, start + len(statement.rstrip()))
            start, is_blank = token.end, True
        elif token.kind == "quoted":
            is_blank = False
