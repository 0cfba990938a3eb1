"""Opens a dump however it was saved, and tells from its start which engine it is for."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import MIB
from bufferlab.model.quoting import tokens

_LINE_MAX = MIB
# Only at a line's start, or in a definition: the rows may hold any text.
_SIGNS = {
    "postgres": rb"^-- PostgreSQL database|^\\(c|connect|restrict|set|copy) |^COPY .* FROM stdin"
    rb"|^SET (statement_timeout|search_path|client_encoding)"
    rb"|^(CREATE TABLE.*|\s+\w+) (jsonb|timestamptz|bigserial)\b|^[^'\n]*\bgenerate_series ?\(",
    "mariadb": rb"^-- (MySQL|MariaDB) dump|^/\*M?![0-9]{5}|^USE \S+;|^DELIMITER "
    rb"|^[^'\n]*(\bAUTO_INCREMENT\b|\bENGINE ?= ?(InnoDB|MyISAM)|\bseq_1_to_[0-9])|^CREATE TABLE `",
}
_COMMENT = re.compile(
    rb"(--(?! PostgreSQL database| MySQL dump| MariaDB dump)|#)[^\n]*|/\*(?!M?!).*?(\*/|\Z)", re.S
)


@dataclass(frozen=True)
class Dump:
    path: Path
    engine: str
    """Empty if either might take it."""
    is_archive: bool
    """Only pg_restore can read it."""


def examine(path: Path) -> Dump:
    with _unpacked(path) as (file, _):
        head = file.read(MIB // 4)
    if head.startswith(b"PGDMP") or head.startswith(b"toc.dat\0"):
        return Dump(path, "postgres", is_archive=True)
    if not head.strip():
        raise BadInput(f"{path}: is empty", hint="make the dump again")
    if re.match(
        rb"PK\x03\x04|BZh[1-9]|\xfd7zXZ|\x28\xb5\x2f\xfd|SQLite format|.{257}ustar", head, re.S
    ):
        raise BadInput(
            f"{path}: is not SQL, gzipped SQL or an archive of pg_dump", hint="unpack it"
        )
    head = _without_comments(head)
    places = {
        found.start(): engine
        for engine, sign in _SIGNS.items()
        if (found := re.search(sign, head, re.M | re.I))
    }
    return Dump(path, places[min(places)] if places else "", is_archive=False)


def _without_comments(head: bytes) -> bytes:
    """The engine is not known yet, so a comment nests if it can: MariaDB's would then never end."""
    parts, at, text = [], 0, head.decode("latin-1")
    while found := _COMMENT.search(head, at):
        parts.append(head[at : found.start()])
        at = found.end()
        if found[0].startswith(b"/*") and b"/*" in found[0][2:]:
            nested = next(tokens(text[found.start() :], backslash_escapes=False))
            at = found.start() + nested.end if nested.kind == "comment" else at
    return b"".join(parts) + head[at:]


@contextmanager
def opened(path: Path) -> Iterator[tuple[Iterator[bytes], IO[bytes]]]:
    """Its lines, and the file under them, whose position shows how far they have got."""
    with _unpacked(path) as (file, stored):
        yield lines_of(file), stored


def lines_of(file: IO[bytes]) -> Iterator[bytes]:
    """A very long line comes in parts, so that memory does not grow with it."""
    return iter(lambda: file.readline(_LINE_MAX), b"")


class _FromUtf16(io.RawIOBase):
    """PowerShell's > saves a dump so."""

    def __init__(self, file: IO[bytes]) -> None:
        self._text = io.TextIOWrapper(file, "utf-16")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        encoded = self._text.read(len(buffer) // 4).encode()
        buffer[: len(encoded)] = encoded
        return len(encoded)


@contextmanager
def _unpacked(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    try:
        with path.open("rb") as stored:
            file = stored
            if stored.peek(2).startswith(b"\x1f\x8b"):
                file = io.BufferedReader(cast(io.RawIOBase, gzip.GzipFile(fileobj=stored)), MIB)
            if file.peek(3).startswith(codecs.BOM_UTF8):
                file.read(3)
            elif file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                file = io.BufferedReader(_FromUtf16(file), MIB)
            yield file, stored
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
        raise BadInput(f"{path}: is damaged: {error}", hint="copy or make it again") from None
