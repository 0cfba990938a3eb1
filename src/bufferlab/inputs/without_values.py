"""Takes the values out of a statement, so that it can be shown to anyone."""

import re

from bufferlab.inputs.quoting import tokens

_LONGEST, _LONGEST_READ = 300, 20_000
# A word that begins with a digit is a number in some spelling: 12, 1e5, 0x1F or 1_000.
_NUMBER = re.compile(r"(?<![\w$])\.?\d[\w.]*")
_LIST = re.compile(r"(?:-?\?, ?)+-?\?")
_ROWS = re.compile(r"(\([^()]*\))(?:, ?\1)+")
# These take a value with no quotes, as in SET app.user = alice.
_BARE_VALUE = re.compile(
    r"((?:ALTER\s.*?\s)?SET\s+(?:\w+\s+)?[^\s=]+\s*(?::?=|\sTO\b)|SET\s+\w+|(?:UN)?LISTEN|NOTIFY).+",
    re.I,
)
_BEGINS_WITH_A_COMMAND = re.compile(
    r"""[( ]*(SELECT|INSERT|UPDATE|DELETE|REPLACE|MERGE|WITH|VALUES|TABLE|CALL|DO|EXECUTE|PREPARE
    |DEALLOCATE|DECLARE|FETCH|MOVE|CLOSE|BEGIN|START|COMMIT|END|ROLLBACK|ABORT|SAVEPOINT|RELEASE
    |SET|RESET|SHOW|USE|DISCARD|(UN)?LOCK|(UN)?LISTEN|NOTIFY|CREATE|ALTER|DROP|TRUNCATE|RENAME|COPY
    |LOAD|GRANT|REVOKE|COMMENT|REFRESH|VACUUM|ANALYZE|REINDEX|CLUSTER|OPTIMIZE|EXPLAIN|DESC\w*)\b""",
    re.I | re.X,
)


def without_values(statement: str, backslash_escapes: bool, longest: int = _LONGEST) -> str:
    """Gives it on one line, with ? for each value or list of values, and with no comment.

    Text that is no statement, such as a stray row of a dump, gives nothing.
    """
    text, name_quote = statement[:_LONGEST_READ], "`" if backslash_escapes else '"'
    parts, at = [], 0
    for token in tokens(text, backslash_escapes):
        parts.append(_NUMBER.sub("?", text[at : token.start]))
        is_a_name = token.kind == "quoted" and text[token.start] == name_quote
        mask = " " if token.kind == "comment" else "?"
        parts.append(text[token.start : token.end] if is_a_name else mask)
        at = token.end
    code = "".join([*parts, _NUMBER.sub("?", text[at:])])
    code = " ".join("".join(c if c.isprintable() else " " for c in code).split())
    code = re.sub(r"\?+", "?", re.sub(r"/\*M?!\? ?| ?\*/", "", code)).rstrip("; ")
    if not _BEGINS_WITH_A_COMMAND.match(code):
        return ""
    if bare := _BARE_VALUE.fullmatch(code):
        return f"{bare[1][:_LONGEST]} ?"
    code = _ROWS.sub(r"\1", _LIST.sub("?", code))
    return code if len(code) <= longest else f"{code[:longest]}..."
