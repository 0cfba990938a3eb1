"""Fits a dump of PostgreSQL's for the lab's server, and judges psql's errors."""

import re
from collections.abc import Iterable, Iterator

from bufferlab.base.sizes import MIB
from bufferlab.engines.dumps import Complaint, DumpReader
from bufferlab.engines.postgres.bloat import with_padding
from bufferlab.engines.postgres.databases import for_this_server
from bufferlab.engines.postgres.preludes import (
    LEND_SEARCH_PATH,
    for_collations,
    making_role,
    roles_named,
)
from bufferlab.inputs.quoting import OpenQuote, code_of, masked
from bufferlab.inputs.without_values import without_values

_STATEMENT_LINES, _STATEMENT_BYTES = 5000, 4 * MIB
_STOPS = re.compile(rb"[;\\]")
_ENDS = re.compile(rb"(;|\\g\w*|\*/)\s*(--[^\n]*)?$")


def _masked(text: bytes) -> bytes:
    return masked(text.decode("latin-1"), backslash_escapes=False).encode("latin-1")


def _whole(first: bytes, rest: Iterator[bytes], quote: OpenQuote) -> bytes:
    """Reads on to the line that ends the statement which `first` begins."""
    lines, size = [first], len(first)
    while len(lines) < _STATEMENT_LINES and size < _STATEMENT_BYTES:
        may_end = not quote and _STOPS.search(lines[-1])
        if (may_end and _STOPS.search(_masked(b"".join(lines)))) or not (line := next(rest, b"")):
            break
        quote.follow(line)
        lines.append(line)
        size += len(line)
    return b"".join(lines)


class PostgresDump(DumpReader):
    heading = re.compile(rb"-- PostgreSQL database (cluster )?dump\s*$")
    ending = re.compile(rb"-- PostgreSQL database (cluster )?dump complete")
    names_version = re.compile(rb"-- Dumped from database version ([0-9]{1,3})")
    lost_server = re.compile(r"server closed the conn|connection to server|terminating connection")
    _has_new_functions = False

    _DEFINITION = re.compile(rb"\s*(CREATE|ALTER|GRANT|REVOKE)\s", re.I)
    _FUNCTION = re.compile(rb"\bCREATE\s+(OR\s+REPLACE\s+)?FUNCTION\b", re.I)
    _CALLS_FUNCTIONS = re.compile(
        rb"\s*(CREATE\s+(UNIQUE\s+)?INDEX|(CREATE|REFRESH)\s+MATERIALIZED|INSERT\s+INTO\s+\w+\.)",
        re.I,
    )
    _JIT = re.compile(rb"\s*ALTER\s+(DATABASE|ROLE|USER|SYSTEM)\b[^;]*\bSET\s+\"?jit", re.I)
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
    _ERROR = re.compile(
        r"(?:(?:ERROR|FATAL|PANIC|error): +(?:(?P<code>[0-9A-Z]{5}): )?|(?=server closed))"
        r"(?P<message>.*)"
    )
    _NO_EXTENSION = re.compile(r'^extension "([-\w]+)" is not available')
    _HARMLESS = (
        ("owners and grants of roles that are not here", r'role ".*" does not exist',
         r"ALTER|GRANT|REVOKE|SET|CREATE (POLICY|USER MAPPING)"),
        ("privileges that this server lacks", r"unrecognized privilege", r"ALTER|GRANT|REVOKE"),
        ("settings that this server lacks",
         r'unrecognized configuration parameter|invalid value for parameter "(default_tables|lc_)',
         r"SET|ALTER|SELECT (pg_catalog\.)?set_config"),
        ("statistics of a later version, since the tables are analysed anyway",
         r"function pg_catalog\.pg_restore_\w+_stats\(", r"SELECT"),
        ("the options of a role's membership",
         r'syntax error at or near "(INHERIT|SET|TRUE|FALSE)"', r"GRANT (?!.* ON )"),
        ("drops of the lab's own role", r"current user cannot be dropped", r"DROP (ROLE|USER)"),
        ("tablespaces, whose tables go to the data disk", r"directory |tablespace ",
         r"(CREATE|ALTER|DROP) TABLESPACE|(GRANT|REVOKE) .* ON TABLESPACE"),
        ("drops of what is not here", r".* does not exist", r"DROP|ALTER [^,]* DROP [^,]*$"),
        ("creations of what is already here", r'(role "postgres"|schema "public") already exists',
         r"CREATE"),
    )  # fmt: skip

    def filtered(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        rest, quote, is_a_start, before = iter(lines), OpenQuote(False), True, b""
        is_between = True  # No statement is under way.
        for line in rest:
            is_code, is_a_start = is_a_start and not quote, line.endswith(b"\n")
            self._note_comment(line, is_code)
            is_a_command = is_code and line.lstrip().startswith(b"\\")
            if not is_a_command:
                quote.follow(line)
            if is_code and self._ROWS_FOLLOW.match(line):
                plain = self._PLAIN_COPY.fullmatch(line)
                yield self._lending() + (plain.expand(self._FROZEN_COPY) if plain else line)
                for row in rest:
                    yield row
                    if len(row) < 5 and row.rstrip() == b"\\.":
                        break
            elif is_code and line.startswith(b"-- bufferlab:"):
                yield with_padding(line)
            elif is_a_command:
                yield self._command(line)
            elif is_code and self._CREATE_DATABASE.match(line):
                yield self._database(_whole(line, rest, quote))
            elif is_code and is_between and self._DEFINITION.match(line):
                line = _whole(line, rest, quote)
                is_a_start = line.endswith(b"\n")
                yield self._definition(line)
            else:
                if is_code and b"SECURITY" in line.upper():
                    self._note_row_security(before + line)
                is_a_use = is_code and is_between and self._CALLS_FUNCTIONS.match(line)
                yield self._lending() + line if is_a_use else line
            before = line
            if (end := line.rstrip()) and not end.startswith(b"--"):
                is_between = is_a_command or bool(_ENDS.search(end[-200:]))

    def _definition(self, statement: bytes) -> bytes:
        if b"SECURITY" in statement.upper():
            self._note_row_security(statement)
        if self._JIT.match(statement):
            self.changes["a setting of the JIT compiler, which this server lacks"] += 1
        lending = self._lending() if self._CALLS_FUNCTIONS.match(statement) else b""
        self._has_new_functions |= bool(self._FUNCTION.search(statement))
        roles = sorted(set(roles_named(statement)) - self.roles)
        self.roles.update(roles)
        return b"".join([lending, *map(making_role, roles), for_collations(statement), statement])

    def _lending(self) -> bytes:
        has_new, self._has_new_functions = self._has_new_functions, False
        return LEND_SEARCH_PATH if has_new else b""

    def _database(self, text: bytes) -> bytes:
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
            if error := self._ERROR.match(text):
                sql = following.removeprefix("STATEMENT:")
                statement = " ".join(code_of(sql, False).split())
                harmless = (
                    kind
                    for kind, message, start in self._HARMLESS
                    if re.match(message, error["message"]) and re.match(start, statement, re.I)
                )
                shown = without_values(sql.partition(";\n")[0], False) if sql != following else ""
                code = error["code"] or ""
                missing = "".join(self._NO_EXTENSION.findall(error["message"])[:1])
                yield Complaint(
                    int(line), error["message"], next(harmless, ""), code, shown, missing
                )
