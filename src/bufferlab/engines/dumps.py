"""What each engine's client is given of a dump, and which of its errors do no harm.

A line is changed in place, so that an error's line number is the dump's own.
"""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import ClassVar

from bufferlab.engines.postgres_databases import for_this_server
from bufferlab.model.quoting import OpenQuote, code_of, masked

_STATEMENT_LINES = 100


def _masked(text: bytes) -> bytes:
    return masked(text.decode("latin-1"), backslash_escapes=False).encode("latin-1")


@dataclass(frozen=True)
class Complaint:
    line: int
    message: str
    skipped: str
    """What kind of statement it was, if the load may go on without it."""


@dataclass
class DumpReader(ABC):
    changes: Counter[str] = field(default_factory=Counter)
    row_security: set[str] = field(default_factory=set)
    """The tables for which the dump turns it on."""
    _begun: int = 0
    """The tools' dumps that have not ended yet. Those of pg_dumpall lie one inside another."""

    heading: ClassVar[re.Pattern[bytes]]
    ending: ClassVar[re.Pattern[bytes]]

    @abstractmethod
    def filtered(self, lines: Iterable[bytes]) -> Iterator[bytes]: ...

    @abstractmethod
    def complaints(self, output: str) -> Iterator[Complaint]:
        """Those in what the client printed."""

    @property
    def is_cut_short(self) -> bool:
        """Says whether it had a tool's heading, and not the last line that goes with that."""
        return self._begun > 0

    def _note_comment(self, line: bytes, is_code: bool) -> None:
        if line.startswith(b"--") and self.ending.match(line):
            self._begun = max(0, self._begun - 1)
        elif is_code and line.startswith(b"--") and self.heading.match(line):
            self._begun += 1

    def _change(self, what: str, pattern: bytes, replacement: bytes, line: bytes) -> bytes:
        line, count = re.subn(pattern, replacement, line, flags=re.I)
        if count and what:
            self.changes[what] += count
        return line


class PostgresDump(DumpReader):
    heading = re.compile(rb"-- PostgreSQL database (cluster )?dump\s*$")
    ending = re.compile(rb"-- PostgreSQL database (cluster )?dump complete")

    _ROWS_FOLLOW = re.compile(rb"""\s*+(\\?COPY\b.*|[\w\s",.()]*)\bFROM\s+stdin\b""", re.I)
    _PLAIN_COPY = re.compile(rb"""(COPY ([\w".]+)(?: \([\w", ]+\))? FROM stdin);(\r?\n)""")
    # Rows that come in with a TRUNCATE need no log, and no second pass to freeze them. The server
    # says whether that is safe: an empty table, with no trigger or foreign key, and no open cursor.
    _FROZEN_COPY = (
        rb"SELECT repeat($$TRUNCATE ONLY \2 \\;$$, n) AS before, repeat('(FREEZE)', n) AS after "
        rb"FROM (SELECT count(*)::int AS n FROM pg_class WHERE oid = to_regclass('\2') "
        rb"AND relkind = 'r' AND pg_relation_size(oid) = 0 AND NOT relhastriggers "
        rb"AND has_table_privilege(oid, 'TRUNCATE') AND NOT EXISTS (TABLE pg_cursors)) AS fresh "
        rb"\\gset bufferlab_ \\\\ :bufferlab_before \1 :bufferlab_after;\3"
    )
    _CREATE_DATABASE = re.compile(rb"\s*CREATE\s+DATABASE\b", re.I)
    _ROW_SECURITY = re.compile(
        rb"""ALTER\s+TABLE\s+(?:IF\s+EXISTS\s+)?(?:ONLY\s+)?((?:"[^"]*"|[^\s";])+)\s+"""
        rb"(EN|DIS)ABLE\s+ROW\s+LEVEL\s+SECURITY",
        re.I,
    )
    _HARMLESS = (
        ("owners and grants of roles that are not here", r'role ".*" does not exist',
         r"ALTER|GRANT|REVOKE|SET|CREATE (POLICY|USER MAPPING)"),
        ("privileges that this server lacks", r"unrecognized privilege", r"ALTER|GRANT|REVOKE"),
        ("settings that this server lacks",
         r'unrecognized configuration parameter|invalid value for parameter "(default_tables|lc_)',
         r"SET|ALTER|SELECT (pg_catalog\.)?set_config"),
        ("drops of what is not here", r".* does not exist", r"DROP|ALTER [^,]* DROP [^,]*$"),
        ("creations of what is already here", r'(role "postgres"|schema "public") already exists',
         r"CREATE"),
    )  # fmt: skip

    def filtered(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        rest, quote, is_a_start, before = iter(lines), OpenQuote(False), True, b""
        for line in rest:
            is_code, is_a_start = is_a_start and not quote, line.endswith(b"\n")
            self._note_comment(line, is_code)
            is_a_command = is_code and line.lstrip().startswith(b"\\")
            if not is_a_command:
                quote.follow(line)
            if is_code and self._ROWS_FOLLOW.match(line):
                plain = self._PLAIN_COPY.fullmatch(line)
                yield plain.expand(self._FROZEN_COPY) if plain else line
                for row in rest:
                    yield row
                    if len(row) < 5 and row.rstrip() == b"\\.":
                        break
            elif is_a_command:
                yield self._command(line)
            elif is_code and self._CREATE_DATABASE.match(line):
                yield self._database(line, rest, quote)
            else:
                if is_code and b"SECURITY" in line.upper():
                    self._note_row_security(before + line)
                yield line
            before = line

    def _database(self, text: bytes, rest: Iterator[bytes], quote: OpenQuote) -> bytes:
        """Reads on to the end of the statement that `text` begins."""
        for line in islice(rest, _STATEMENT_LINES) if b";" not in _masked(text) else ():
            quote.follow(line)
            text += line
            if b";" in _masked(text):
                break
        end = (_masked(text) + b";").index(b";")
        lines = text[:end].count(b"\n")
        fitted = for_this_server(code_of(text[:end].decode("latin-1"), False), self.changes)
        return fitted.encode("latin-1") + b"\n" * (lines - fitted.count("\n")) + text[end:]

    def _note_row_security(self, text: bytes) -> None:
        code = code_of(text.decode(errors="replace"), False).encode()
        for table, switch in self._ROW_SECURITY.findall(code):
            note = self.row_security.add if switch.upper() == b"EN" else self.row_security.discard
            note(table.decode())

    def _command(self, line: bytes) -> bytes:
        line = self._change("", rb"^\s*\\set\s+(ON_ERROR_\w+|ECHO|VERBOSITY)\b[^\r\n]*", b"", line)
        # It would refuse the commands that are added here, and the sandbox is what guards the user.
        line = self._change("", rb"^\s*\\(un)?restrict\b[^\r\n]*", b"", line)
        # A script may enter a database that someone made for it by hand.
        create = rb"""SELECT 'CREATE DATABASE "\3"' """
        create += rb"WHERE '\3' NOT IN (SELECT datname FROM pg_database) \\gexec \g<0>"
        return self._change("", rb'^\s*\\c(onnect)? +("?)(\w+)\2(?![^\s;])', create, line)

    def complaints(self, output: str) -> Iterator[Complaint]:
        said = re.findall(r"^psql:[^:\n]*:([0-9]+): (.*(?:\n(?!psql:).*)*)", output, re.M)
        for (line, text), (_, following) in zip(said, [*said[1:], ("", "")], strict=False):
            if error := re.match(r"(?:ERROR|FATAL|PANIC|error): +(.*)", text, re.S):
                statement = " ".join(code_of(following.removeprefix("STATEMENT:"), False).split())
                harmless = (
                    kind
                    for kind, message, start in self._HARMLESS
                    if re.match(message, error[1]) and re.match(start, statement, re.I)
                )
                details = re.findall(r"^(?:DETAIL|CONTEXT|HINT):.*", error[1], re.M)
                message = " ".join([error[1].partition("\n")[0], *details])
                yield Complaint(int(line), message, next(harmless, ""))


class MariaDBDump(DumpReader):
    heading = re.compile(rb"-- (MySQL|MariaDB) dump")
    ending = re.compile(rb"-- Dump completed")

    _ROWS = re.compile(rb"\s*(INSERT|REPLACE|UPDATE)\s|,?\(", re.I)
    _ACCOUNT = rb"""(`[^`]*`|'[^']*'|\w+)@(`[^`]*`|'[^']*'|[\w.%]+)"""
    _COLLATION = rb"\b(COLLATE|collation_\w+)([ =]+['`]?utf8mb4)_(\w+_)?0900_"
    # These two are for masked text. A column may be INVISIBLE too, but has no list of columns.
    _NAME = r"""(?:"["_]*|(?!DEFAULT\b|CHECK\b|AS\b)[^\s"(),;.]+)"""
    _VISIBILITY = re.compile(
        rf"""(?:\b(?:KEY|INDEX|UNIQUE|FULLTEXT|SPATIAL)\b(?:\s*{_NAME})?(?:\s+USING\s+\w+)?
             (?:\s+ON\s*{_NAME}(?:\.{_NAME})?)?\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)[^(),;]*?
            |\bALTER\s+(?:INDEX|KEY)\s*{_NAME}\s*|(?=/\*!80000\ INVISIBLE))
        (?P<word>/\*!80000\ INVISIBLE\ \*/|\bINVISIBLE\b|\bVISIBLE\b)""",
        re.I | re.X,
    )
    _HARMLESS: ClassVar = {
        1008: "drops of what is not here",
        1133: "grants to users that are not here",
        1193: "settings that this server lacks",
    }

    def filtered(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        quote, is_a_start = OpenQuote(True), True
        for line in lines:
            is_code, is_a_start = is_a_start and not quote, line.endswith(b"\n")
            self._note_comment(line, is_code)
            quote.follow(line)
            yield self._definition(line) if is_code and not self._ROWS.match(line) else line

    def _definition(self, line: bytes) -> bytes:
        if line.lstrip().upper().startswith((b"/*!", b"CREATE ")):
            line = self._change("a DEFINER", rb"\bDEFINER ?= ?" + self._ACCOUNT, b"", line)
        if b"VISIBLE" in line.upper():
            line = self._with_indexes_ignored(line)
        what = "a collation of MySQL 8"
        line = self._change(what, self._COLLATION + b"bin", rb"\1\2_nopad_bin", line)
        line = self._change(
            what, self._COLLATION + rb"(a[is]_c[is])\w*", rb"\1\2_uca1400_nopad_\4", line
        )
        line = self._change(
            "where to replicate from", rb"^CHANGE (MASTER|REPLICATION) .*;", b"", line
        )
        enter = rb"CREATE DATABASE IF NOT EXISTS \1; USE \1;"
        return self._change(
            "", rb"^\s*USE +(`[^`]+`|(?!INDEX\b|KEY\b)\w+) *(;|(?=\r?$))", enter, line
        )

    def _with_indexes_ignored(self, line: bytes) -> bytes:
        """MariaDB passes over what is marked for MySQL 8, and its planner would use the index."""
        code = masked(line.decode("latin-1"), backslash_escapes=True)
        for found in reversed(list(self._VISIBILITY.finditer(code))):
            is_hidden = "INVISIBLE" in found["word"].upper()
            word = b"IGNORED" if is_hidden else b"NOT IGNORED"
            line = line[: found.start("word")] + word + line[found.end("word") :]
            self.changes.update(["an INVISIBLE index, to IGNORED"] if is_hidden else [])
        return line

    def complaints(self, output: str) -> Iterator[Complaint]:
        errors = r"^ERROR(?: ([0-9]+))?(?: \(\w+\))? at line ([0-9]+)[^:\n]*: (.*)"
        for code, line, message in re.findall(errors, output, re.M):
            yield Complaint(int(line), message, self._HARMLESS.get(int(code or 0), ""))
