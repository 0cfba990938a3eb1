"""Fits a dump of MariaDB's or MySQL's for the lab's server, and judges the client's errors."""

import re
from collections.abc import Iterable, Iterator
from typing import ClassVar

from bufferlab.base.sizes import MIB
from bufferlab.engines.dumps import Complaint, DumpReader
from bufferlab.engines.mariadb.definitions import NAME, USUAL_IN_MYSQL_8, fitted
from bufferlab.inputs.quoting import OpenQuote, masked
from bufferlab.inputs.without_values import without_values

_STATEMENT_BYTES = MIB
_SYSTEM_DATABASES = (b"mysql", b"sys", b"performance_schema", b"information_schema")


class MariaDBDump(DumpReader):
    heading = re.compile(rb"-- (MySQL|MariaDB) dump")
    ending = re.compile(rb"-- Dump completed")
    names_version = re.compile(
        rb"-- Server version\s+(?:5\.5\.5-)?([0-9]{2}\.[0-9]{1,2})\..*MariaDB"
    )
    lost_server = re.compile(r"Lost connection|[Ss]erver has gone away|Can't connect to")
    _named_in_heading = b""
    _is_in_a_system_database = _is_in_routines = _is_from_mysql_8 = False
    _was_made = _has_collation = False

    _ROWS = re.compile(rb"\s*(INSERT|REPLACE|UPDATE)\s|,?\(", re.I)
    _CODE = re.compile(rb"\s*+(?!--|#|$)")
    _DELIMITER = re.compile(rb"\s*DELIMITER\s", re.I)
    _TABLE = re.compile(rb"\s*(CREATE|DROP)\s+TABLE\b", re.I)
    _USE = re.compile(rb"\s*USE +(`[^`]+`|(?!INDEX\b|KEY\b)\w+) *(;|(?=\r?$))", re.I)
    _MAKES_DATABASE = re.compile(
        rb"(?:/\*![0-9]* )?(?:CREATE|DROP) DATABASE (?:/\*.*?\*/ |IF (?:NOT )?EXISTS )?"
        rb"(`[^`]+`|\w+)",
        re.I,
    )
    _NAMES_DATABASE = re.compile(rb"-- Host: .*\sDatabase: (?!mysql\s*$)(\S[^\r\n]*?)\s*$")
    _ROUTINES = re.compile(rb"(INSERT|REPLACE) +(IGNORE )?INTO `proc`")
    _CHANGES_ROOT = re.compile(
        rb"""\s*(/\*M?![0-9]* )?((CREATE|ALTER|DROP|RENAME)\s(OR\s+REPLACE\s+)?USER|SET\s+PASSWORD
        |GRANT|REVOKE)\b[^;]*?['`"\s]root['`"]?@['`"]?localhost""",
        re.I | re.X,
    )
    _COLLATION = rb"\b(COLLATE|collation_\w+)([ =]+['`]?utf8mb4)_(\w+_)?0900_"
    # For masked text. A column may be INVISIBLE too, but has no list of columns.
    _VISIBILITY = re.compile(
        rf"""(?:\b(?:KEY|INDEX|UNIQUE|FULLTEXT|SPATIAL)\b(?:\s*{NAME})?(?:\s+USING\s+\w+)?
             (?:\s+ON\s*{NAME}(?:\.{NAME})?)?\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)[^(),;]*?
            |\bALTER\s+(?:INDEX|KEY)\s*{NAME}\s*|(?=/\*!80000\ INVISIBLE))
        (?P<word>/\*!80000\ INVISIBLE\ \*/|\bINVISIBLE\b|\bVISIBLE\b)""",
        re.I | re.X,
    )
    _ERROR = re.compile(r"^ERROR(?: ([0-9]+))?(?: \(\w+\))? at line ([0-9]+)[^:\n]*: (.*)", re.M)
    _ECHOED = re.compile(r"^-{14}\n(.*)\n-{14}\n\n\Z", re.M | re.S)
    _HARMLESS: ClassVar = {
        1008: "drops of what is not here",
        1133: "grants to users that are not here",
        1193: "settings that this server lacks",
    }

    def filtered(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        """Passes rows on as they come, and holds any other statement until it is whole."""
        quote, is_a_start, held, size = OpenQuote(True), True, list[bytes](), 0
        for line in lines:
            is_code, is_a_start = is_a_start and not quote, line.endswith(b"\n")
            self._note_comment(line, is_code)
            quote.follow(line)
            is_over = not quote and line.rstrip().endswith(b";")
            if is_code:
                self._follow_database(line)
            if self._is_in_a_system_database:
                yield self._only_routines(line, is_code, is_over)
                continue
            is_rows = self._ROWS.match(line) and not (held and line.startswith((b"(", b",")))
            is_apart = is_code and (is_rows or self._DELIMITER.match(line))
            if held and (is_apart or size > _STATEMENT_BYTES):
                yield self._statement(b"".join(held))
                held, size = [], 0
            if is_apart or not (held or (is_code and self._CODE.match(line))):
                yield line
                continue
            held.append(self._definition(line) if is_code else line)
            size += len(line)
            if is_over or (is_code and self._USE.match(line)):
                yield self._statement(b"".join(held))
                held, size = [], 0
        if held:
            yield self._statement(b"".join(held))

    def _follow_database(self, line: bytes) -> None:
        if line.startswith(b"--") and (named := self._NAMES_DATABASE.match(line)):
            self._named_in_heading = named[1]
        elif found := self._USE.match(line) or self._MAKES_DATABASE.match(line):
            self._named_in_heading = b""
            self._is_in_a_system_database = found[1].strip(b"`").lower() in _SYSTEM_DATABASES
            self._has_collation = found.re is self._USE and self._has_collation and self._was_made
            self._was_made = found.re is self._MAKES_DATABASE
            self._has_collation |= self._was_made and b"CHAR" in line.upper()
            if self._is_in_a_system_database and found.re is self._USE:
                self.changes["the server's own databases and accounts, to the lab's"] = 1

    def _only_routines(self, line: bytes, is_code: bool, is_over: bool) -> bytes:
        """Drops a line of the server's own tables, but for MariaDB's routines, which lie there."""
        if is_code and self.version and (routines := self._ROUTINES.match(line)):
            line, self._is_in_routines = (
                b"INSERT IGNORE INTO mysql.proc" + line[routines.end() :],
                True,
            )
        is_kept, self._is_in_routines = self._is_in_routines, self._is_in_routines and not is_over
        return line if is_kept else b"\n" if line.endswith(b"\n") else b""

    def _statement(self, text: bytes) -> bytes:
        if self._CHANGES_ROOT.match(text):
            self.changes["the account of root, to the lab's"] = 1
            return b"\n" * text.count(b"\n")
        self._is_from_mysql_8 |= USUAL_IN_MYSQL_8.encode() in text
        before = b""
        if self._named_in_heading and self._TABLE.match(text):
            # The server's log may name it, and so may the dump's own views.
            name, self._named_in_heading = self._named_in_heading.replace(b"`", b"``"), b""
            before = b"CREATE DATABASE IF NOT EXISTS `%b`; USE `%b`; " % (name, name)
        if self._is_from_mysql_8 and not self._has_collation and self._TABLE.match(text):
            self._has_collation = True  # A routine's parameters get the database's.
            before += b"ALTER DATABASE COLLATE %b; " % USUAL_IN_MYSQL_8.encode()
        return before + fitted(text, self.changes, self._is_from_mysql_8)

    def _definition(self, line: bytes) -> bytes:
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
        return self._change("", b"^" + self._USE.pattern, enter, line)

    def _with_indexes_ignored(self, line: bytes) -> bytes:
        """Turns INVISIBLE indexes into IGNORED ones.

        MariaDB passes over what is marked for MySQL 8, and its planner would use the index.
        """
        code = masked(line.decode("latin-1"), backslash_escapes=True)
        for found in reversed(list(self._VISIBILITY.finditer(code))):
            is_hidden = "INVISIBLE" in found["word"].upper()
            word = b"IGNORED" if is_hidden else b"NOT IGNORED"
            line = line[: found.start("word")] + word + line[found.end("word") :]
            self.changes.update(["an INVISIBLE index, to IGNORED"] if is_hidden else [])
        return line

    def complaints(self, output: str) -> Iterator[Complaint]:
        at = 0
        for error in self._ERROR.finditer(output):
            code, line, message = error.groups("")
            *_, echoed = "", *self._ECHOED.findall(output, at, error.start())
            at, skipped = error.end(), self._HARMLESS.get(int(code or 0), "")
            yield Complaint(int(line), message, skipped, code, without_values(echoed, True))
