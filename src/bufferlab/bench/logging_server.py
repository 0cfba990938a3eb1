"""A real server on the host's loopback that logs every statement, for `capture` to take."""

import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bufferlab.bench.native_server import NativeServer, native_server
from bufferlab.engines.database import data_dir
from bufferlab.lab.lab import Lab
from bufferlab.model.profile import load_profile

DATABASE = "shop"
_VERSIONS = {"postgres": "15", "mariadb": "10.11"}  # Any Debian's clients can dump these.
_LOGS = {"postgres": "log/postgresql.csv", "mariadb": "slow.log"}
_VARIABLES = {
    "postgres": {
        **{"listen_addresses": "127.0.0.1", "logging_collector": "on", "log_directory": "/tmp/log"},
        **{"log_destination": "csvlog", "log_filename": "postgresql.log", "log_rotation_size": "0"},
    },
    "mariadb": {
        **{"skip_networking": "off", "bind_address": "127.0.0.1", "innodb_file_per_table": "on"},
        **{"slow_query_log_file": "/tmp/slow.log", "long_query_time": "0"},
    },
}
_LOG_ALL = {
    "postgres": "ALTER SYSTEM SET log_min_duration_statement = 0; SELECT pg_reload_conf()",
    "mariadb": "SET GLOBAL slow_query_log = ON",
}


@dataclass(frozen=True)
class LoggingServer:
    native: NativeServer
    """Runs it."""
    port: int
    """On 127.0.0.1."""

    @property
    def user(self) -> str:
        return "postgres" if self.native.engine.name == "postgres" else "root"

    @property
    def log(self) -> Path:
        return self.native.files / _LOGS[self.native.engine.name]

    def url(self, user: str = "") -> str:
        scheme = "postgresql" if self.native.engine.name == "postgres" else "mysql"
        return f"{scheme}://{user or self.user}@127.0.0.1:{self.port}/{DATABASE}"

    def log_all(self) -> None:
        self.native.query(_LOG_ALL[self.native.engine.name])


@contextmanager
def logging_server(engine: str, cache: str, more: Mapping[str, str]) -> Iterator[LoggingServer]:
    """Starts one with an empty database. It does not log yet."""
    lab = Lab(load_profile("modern"))
    values = {"engine": engine, "engine_version": _VERSIONS[engine], "cache": cache}
    settings = lab.settings(
        values | {"workload": "pgbench" if engine == "postgres" else "sysbench"}
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables, cores = {**_VARIABLES[engine], **more, "port": str(port)}, os.sched_getaffinity(0)
    with native_server(lab, settings, sorted(cores), variables, has_network=True) as native:
        native.query(f"CREATE DATABASE {DATABASE}")
        if engine == "postgres":
            rules = f"{data_dir(settings.dataset)}/pg_hba.conf"
            native.shell_out(f"echo host all all 127.0.0.1/32 trust >>{rules}")
            native.query("SELECT pg_reload_conf()")
        yield LoggingServer(native, port)
