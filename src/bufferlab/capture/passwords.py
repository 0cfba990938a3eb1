"""Takes out of a dump the passwords by which its server reaches other servers.

The lab has no network, so nothing there could use them.
"""

import re
from collections.abc import Iterable, Iterator

from bufferlab.inputs.quoting import OpenQuote

_WITH_OPTIONS = re.compile(rb"(CREATE (?:USER MAPPING FOR|SERVER) .*) OPTIONS \(\n")
_ROWS_FOLLOW = re.compile(rb"COPY .* FROM stdin;\n")
_CONNECTION = re.compile(rb"(?<= CONNECTION=')(?:[^'\\]|\\.|'')*")
_SPIDER_PASSWORD = re.compile(rb"""(password (\\?"|'')).*?(?=\2)""", re.I)


def without_foreign_options(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Drops the options of pg_dump's foreign servers and user mappings."""
    rest = iter(lines)
    for line in rest:
        if found := _WITH_OPTIONS.fullmatch(line):
            quote = OpenQuote(False)
            for option in rest:
                if not quote and option == b");\n":
                    break
                quote.follow(option)
            line = found[1] + b";\n"
        yield line
        for row in rest if _ROWS_FOLLOW.fullmatch(line) else ():
            yield row
            if row == b"\\.\n":
                break


def without_connections(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Empties the address of each of mariadb-dump's federated tables."""
    for line in lines:
        is_options = line.startswith(b") ENGINE=")
        yield _SPIDER_PASSWORD.sub(rb"\1", _CONNECTION.sub(b"", line)) if is_options else line
