"""Talks to a user's running server with its engine's own client programs. It only reads."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlencode, urlsplit

from bufferlab.base import tools
from bufferlab.base.errors import BadInput
from bufferlab.capture.passwords import without_connections, without_foreign_options
from bufferlab.engines.mariadb.work import InnoDBWork
from bufferlab.engines.own_work import OwnWork
from bufferlab.engines.postgres.bloat import SIZES_QUERY
from bufferlab.engines.postgres.work import PostgresWork

_DUMP_SECONDS = 24 * 3600
_SECRET = re.compile("conninfo|passw|passphrase|secret|_command$|_auth$|_key$|token")


@dataclass
class LiveServer(ABC):
    address: SplitResult
    """As the user gave it. Its password goes to the programs in their environment alone."""

    work: ClassVar[OwnWork]
    """Has the queries of its counts."""

    @abstractmethod
    def query(self, sql: str) -> list[list[str]]: ...

    @abstractmethod
    def dump_to(self, path: Path) -> None:
        """Adds its roles, and one snapshot of the database, to that file."""

    @abstractmethod
    def _settings(self) -> list[list[str]]:
        """Gives a heading, and then a row for each that begins with its name and its value."""

    @abstractmethod
    def changes_to_log_all(self, settings: Mapping[str, Sequence[str]]) -> tuple[str, str]:
        """Gives the SQL that has it log every statement, and the SQL that undoes that."""

    def settings(self) -> list[list[str]]:
        heading, *rows = self._settings()
        return [heading, *(row for row in rows if not _SECRET.search(row[0].lower()))]

    @property
    def database(self) -> str:
        return unquote(self.address.path[1:])

    @property
    def _options(self) -> dict[str, str]:
        # To the clients, a plus is no space.
        return dict(parse_qsl(self.address.query.replace("+", "%2B")))

    @property
    def _password(self) -> str:
        return unquote(self.address.password or "") or self._options.get("password", "")

    def _run(self, command: Sequence[str], variables: Mapping[str, str], seconds: int = 120) -> str:
        hint = "check the address, and that this user may read the whole database"
        return tools.run(command, what=command[0], hint=hint, env=variables, timeout=seconds)


class LivePostgres(LiveServer):
    work = PostgresWork()

    def _client(self, program: str, *arguments: str, seconds: int = 120) -> str:
        user, _, place = self.address.netloc.rpartition("@")
        kept = {name: value for name, value in self._options.items() if name != "password"}
        options = urlencode(kept, quote_via=quote)
        start = f"{user.partition(':')[0]}@" if user else ""
        url = f"postgresql://{start}{place}{self.address.path}?{options}".rstrip("?")
        variables = {"PGCONNECT_TIMEOUT": "30", "PGCLIENTENCODING": "UTF8"}
        variables |= {"PGPASSWORD": self._password} if self._password else {}
        return self._run(
            [program, "--no-password", f"--dbname={url}", *arguments], variables, seconds
        )

    def query(self, sql: str) -> list[list[str]]:
        return _rows(self._client("psql", "-XAt", "-F\t", "-c", sql))

    def dump_to(self, path: Path) -> None:
        only_roles = "--roles-only", "--no-role-passwords", f"--database={self.database}"
        roles = self._client("pg_dumpall", *only_roles)
        started = time.strftime("\n-- Started on %Y-%m-%d %H:%M:%S UTC\n", time.gmtime())
        path.with_name("roles.sql").write_text(roles)
        path.write_text(roles + started)
        sizes = self._client("psql", "-XAt", "-c", SIZES_QUERY)
        with _appended_to(path, without_foreign_options) as file:
            whole = "--create", "--no-subscriptions", "--no-sync", f"--file={file}"
            self._client("pg_dump", *whole, seconds=_DUMP_SECONDS)
        with path.open("a") as dump:
            dump.write(sizes)

    def _settings(self) -> list[list[str]]:
        return [
            ["name", "setting", "source"],
            *self.query("SELECT name, setting, source FROM pg_settings ORDER BY name"),
        ]

    def changes_to_log_all(self, settings: Mapping[str, Sequence[str]]) -> tuple[str, str]:
        now, wanted = {name: row[1] for name, row in settings.items()}, {}
        if now["log_statement"] != "all" and now["log_min_duration_statement"] != "0":
            wanted["log_min_duration_statement"] = "0"
        if now.get("log_parameter_max_length", "-1") != "-1":
            wanted["log_parameter_max_length"] = "-1"
        if not re.match(r"C\b|POSIX|en|$", now["lc_messages"]):
            wanted["lc_messages"] = "C"
        is_plain = not re.search("csvlog|jsonlog", now["log_destination"])
        if is_plain and not re.search("%[pc]", now["log_line_prefix"]):
            wanted["log_line_prefix"] = "%m [%p] %q%u@%d %v "
        old = {name: now[name].replace("'", "''") for name in wanted}
        undone = (
            f"RESET {x}" if settings[x][2] == "default" else f"SET {x} = '{old[x]}'" for x in wanted
        )
        changed = (f"SET {name} = '{value}'" for name, value in wanted.items())
        before, after = (
            "".join(f"ALTER SYSTEM {x};\n" for x in each) + "SELECT pg_reload_conf();"
            for each in (changed, undone)
        )
        return (before, after) if wanted else ("", "")


class LiveMariaDB(LiveServer):
    """Or MySQL."""

    work = InnoDBWork()

    def _client(self, programs: Sequence[str], *arguments: str, seconds: int = 120) -> str:
        address = self.address
        given = {
            "host": address.hostname,
            "port": address.port,
            "user": unquote(address.username or ""),
        }
        given["socket"] = self._options.get("socket")
        flags = [f"--{name}={value}" for name, value in given.items() if value]
        command = [next(filter(tools.locate, programs), programs[0]), *flags, *arguments]
        return self._run(command, {"MYSQL_PWD": self._password} if self._password else {}, seconds)

    def query(self, sql: str) -> list[list[str]]:
        flags = "--batch", "--skip-column-names", "--comments", f"--database={self.database}"
        return _rows(self._client(("mariadb", "mysql"), *flags, f"--execute={sql}"))

    def dump_to(self, path: Path) -> None:
        flags = "--single-transaction", "--routines", "--no-tablespaces", "--hex-blob"
        with _appended_to(path, without_connections) as file:
            arguments = *flags, f"--result-file={file}", "--databases", "--", self.database
            self._client(("mariadb-dump", "mysqldump"), *arguments, seconds=_DUMP_SECONDS)

    def _settings(self) -> list[list[str]]:
        if "MariaDB" not in self.query("SELECT VERSION()")[0][0]:
            return [["Variable_name", "Value"], *self.query("SHOW GLOBAL VARIABLES")]
        heading = ["variable_name", "global_value", "global_value_origin"]
        listed = f"SELECT {', '.join(heading)} FROM information_schema.SYSTEM_VARIABLES"
        return [heading, *self.query(f"{listed} WHERE global_value IS NOT NULL ORDER BY 1")]

    def changes_to_log_all(self, settings: Mapping[str, Sequence[str]]) -> tuple[str, str]:
        now = {name: row[1] for name, row in settings.items()}
        wanted = {} if "FILE" in now["log_output"] else {"log_output": "FILE"}
        if now["general_log"] != "ON":
            wanted |= {"slow_query_log": "ON", "long_query_time": "0", "log_slow_rate_limit": "1"}
            wanted["min_examined_row_limit"] = "0"
        wanted = {
            x: y for x, y in wanted.items() if x in now and now[x].removesuffix(".000000") != y
        }
        before, after = (
            "".join(f"SET GLOBAL {x} = {_literal(values[x])};\n" for x in wanted).strip()
            for values in (wanted, now)
        )
        note = "\n-- An open connection keeps its old values, so have the application connect anew."
        return (before + note, after) if wanted else ("", "")


@contextmanager
def _appended_to(
    path: Path, cleaned: Callable[[Iterable[bytes]], Iterable[bytes]]
) -> Iterator[Path]:
    """Gives a file for a program to write, whose lines then go to the end of that one."""
    yield (file := path.with_suffix(".part"))
    with path.open("ab") as sink, file.open("rb") as source:
        sink.writelines(cleaned(source))
    file.unlink()


def _literal(value: str) -> str:
    return value if re.fullmatch(r"[\d.]+", value) else f"'{value}'"


def _rows(output: str) -> list[list[str]]:
    return [line.split("\t") for line in output.split("\n") if line]


_SCHEMES: dict[str, type[LivePostgres | LiveMariaDB]] = {
    **dict.fromkeys(("postgresql", "postgres"), LivePostgres),
    **dict.fromkeys(("mysql", "mariadb"), LiveMariaDB),
}


def server_at(url: str) -> LiveServer:
    """Never repeats the address in an error, since it may hold a password."""
    hint = "write it like postgresql://user@host/database or mysql://user@host/database"
    try:
        address = urlsplit(url.strip())
        address.port  # noqa: B018
    except ValueError:
        raise BadInput("the server's address is not a URL", hint=hint) from None
    if address.scheme not in _SCHEMES or not address.path[1:]:
        raise BadInput("the server's address lacks its engine or its database", hint=hint)
    if "sslpassword" in dict(parse_qsl(address.query)):
        cause = "`sslpassword` in the address would show in this host's list of processes"
        raise BadInput(cause, hint="put it in ~/.pg_service.conf, and add ?service=NAME")
    return _SCHEMES[address.scheme](address)
