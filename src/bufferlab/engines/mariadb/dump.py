"""Fits a dump of MariaDB's or MySQL's for the lab's server, and judges the client's errors."""

import re
from collections.abc import Iterable, Iterator
from typing import ClassVar

from bufferlab.engines.dumps import Complaint, DumpReader
from bufferlab.inputs.quoting import OpenQuote, masked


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
        errors = r"^ERROR(?: ([0-9]+))?(?: \(\w+\))? at line ([0-9]+)[^:\n]*: (.*)"
        for code, line, message in re.findall(errors, output, re.M):
            yield Complaint(int(line), message, self._HARMLESS.get(int(code or 0), ""))
