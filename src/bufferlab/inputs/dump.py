"""Opens a dump however it was saved, and tells from its start which engine it is for."""

import codecs
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import IO

import lz4.frame
from xopen import xopen

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import GIB, MIB
from bufferlab.inputs.quoting import tokens
from bufferlab.model.parts import ENGINES

_LINE_MAX, _HEAD = MIB, MIB // 4
_LZ4 = b"\x04\x22\x4d\x18"
_HEADINGS = "|".join(each for part in ENGINES.values() for each in part.dump_headings).encode()
_COMMENT = re.compile(rb"(--(?! (?:%b))|#)[^\n]*|/\*(?!M?!).*?(\*/|\Z)" % _HEADINGS, re.S)
_EXTENSION = re.compile(
    rb"""(?:^|[;\0])[ \t]*CREATE\s+EXTENSION\s+(?:IF\s+NOT\s+EXISTS\s+)?"?([-\w]+)""", re.I | re.M
)
# pg_dump writes a database's extensions before its tables.
_ONE_DATABASE = re.compile(rb"\A(?!.*cluster dump).*(PGDMP|-- PostgreSQL database dump)", re.S)
_PAST_EXTENSIONS = re.compile(rb"(^|\0)CREATE (UNLOGGED )?TABLE ", re.M)


@dataclass(frozen=True)
class Dump:
    path: Path
    """Where it is."""
    engine: str
    """Empty if either might take it."""
    is_archive: bool
    """Only pg_restore can read it."""
    origin: str = ""
    """The server that it is from, such as `MySQL 8.0`, if it says."""


def examine(path: Path) -> Dump:
    """Looks at a dump's start, for the signs that each engine's engine.toml lists."""
    if path.is_dir():
        return replace(examine(path / "toc.dat"), path=path)
    with opened(path) as (lines, _):
        head = bytearray()
        while len(head) < _HEAD and (line := next(lines, b"")):
            head += line
    for engine, part in ENGINES.items():
        if head.startswith(tuple(start.encode() for start in part.archive_starts)):
            return Dump(path, engine, is_archive=True, origin=_origin_in(head, engine))
    if not head.strip():
        raise BadInput(f"{path}: is empty", hint="make the dump again")
    if re.match(rb"PK\x03\x04|SQLite format|.{257}ustar", head, re.S):
        cause = f"{path}: is not SQL, compressed SQL or an archive of pg_dump"
        raise BadInput(cause, hint="unpack it")
    code = _without_comments(bytes(head[:_HEAD]))
    places = {
        found.start(): engine
        for engine, part in ENGINES.items()
        for sign in (*(f"^-- {each}" for each in part.dump_headings), *part.dump_signs)
        if (found := re.search(sign.encode(), code, re.M | re.I))
    }
    engine = places[min(places)] if places else ""
    return Dump(path, engine, is_archive=False, origin=engine and _origin_in(head, engine))


def _origin_in(head: bytearray, engine: str) -> str:
    for product, pattern in ENGINES[engine].dump_origins.items():
        if found := re.search(pattern.encode(), head, re.M):
            return f"{product} {found[1].decode()}"
    return ""


@cache
def extensions_in(path: Path, _content: str = "") -> list[str]:
    """Names those that a dump or a script creates.

    The content's hash only keeps an edited file out of the cache.
    """
    found, is_of_one_database = set[str](), None
    with opened(path / "toc.dat" if path.is_dir() else path) as (lines, _):
        while block := b"".join(islice(lines, 64)):
            if is_of_one_database is None:
                is_of_one_database = bool(_ONE_DATABASE.search(block))
            if b"extension" in block.lower():
                found |= {name.decode().lower() for name in _EXTENSION.findall(block)}
            if is_of_one_database and _PAST_EXTENSIONS.search(block):
                break
    return sorted(found)


def _without_comments(head: bytes) -> bytes:
    """Removes the comments, but for a tool's heading.

    The engine is not known yet, so a comment nests if it can: MariaDB's would then never end.
    """
    parts, at, text, nests = [], 0, head.decode("latin-1"), True
    while found := _COMMENT.search(head, at):
        parts.append(head[at : found.start()])
        at = found.end()
        if nests and found[0].startswith(b"/*") and b"/*" in found[0][2:]:
            nested = next(tokens(text[found.start() :], backslash_escapes=False))
            nests = nested.kind == "comment"
            at = found.start() + nested.end if nests else at
    return b"".join(parts) + head[at:]


@contextmanager
def opened(path: Path) -> Iterator[tuple[Iterator[bytes], IO[bytes]]]:
    """Gives its lines, and the file under them, whose position shows how far they have got.

    The bytes stay as they are, since a dump names its own encoding, unless it is in UTF-16.
    """
    with unpacked(path) as (file, stored):
        start = file.peek(3)
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            text = io.TextIOWrapper(file, "utf-16")
            try:
                yield iter(lambda: text.readline(_LINE_MAX).encode(), b""), stored
            except UnicodeError as error:
                raise _damaged(path, error) from None
        else:
            file.read(3 if start.startswith(codecs.BOM_UTF8) else 0)
            yield lines_of(file), stored


def lines_of(file: IO[bytes]) -> Iterator[bytes]:
    """Gives a very long line in parts, so that memory does not grow with it."""
    return iter(lambda: file.readline(_LINE_MAX), b"")


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[io.BufferedReader, IO[bytes]]]:
    """Gives its content, be it plain, gzip, bzip2, xz, zstd or lz4, and the file under that."""
    with path.open("rb") as stored:
        # Given only a descriptor, xopen goes by the content and not by the name.
        nameless = open(stored.fileno(), "rb", closefd=False)  # noqa: SIM115
        is_lz4 = os.pread(stored.fileno(), len(_LZ4), 0) == _LZ4
        content = lz4.frame.open(nameless) if is_lz4 else xopen(nameless, "rb", threads=0)
        yield io.BufferedReader(_Checked(path, content), MIB), stored


def require_at_most(path: Path, most: int) -> None:
    """Refuses a compressed file that unpacks to more. It only counts, which is quick."""
    with unpacked(path) as (content, stored):
        if content.peek(16)[:16] != os.pread(stored.fileno(), 16, 0):
            for count, _ in enumerate(iter(lambda: content.read(MIB), b"")):
                if count * MIB >= most:
                    raise too_large(path, most)


def too_large(path: Path, most: int) -> BadInput:
    cause = f"{path}: unpacks to over {most // GIB}G, too much for the disk"
    return BadInput(cause, hint="dump a part of the database")


class _Checked(io.RawIOBase):
    """Names the dump when it turns out to be damaged. Each format has errors of its own."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self._path, self._file = path, file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        try:
            content = self._file.read(len(buffer))
        except Exception as error:
            raise _damaged(self._path, error) from None
        buffer[: len(content)] = content
        return len(content)


def _damaged(path: Path, error: Exception) -> BadInput:
    return BadInput(f"{path}: is damaged: {error}", hint="copy or make it again")
