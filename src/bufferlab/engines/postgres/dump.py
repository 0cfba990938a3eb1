"""Fits a dump of PostgreSQL's for the lab's server, and judges psql's errors."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from bufferlab.engines.dumps import Complaint, DumpReader
from bufferlab.engines.postgres.databases import for_this_server
from bufferlab.inputs.quoting import OpenQuote, code_of, masked

_STATEMENT_LINES = 100


def _masked(text: bytes) -> bytes:
    return masked(text.decode("latin-1"), backslash_escapes=False).encode("latin-1")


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
