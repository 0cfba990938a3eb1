"""A cell's engine, data and client, run on the host itself: no emulator and no fill."""

import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bufferlab.base.errors import LabError
from bufferlab.base.files import scratch_folder
from bufferlab.datasets.load_job import engine_tree
from bufferlab.debian.roots import entering
from bufferlab.engines.base import Engine
from bufferlab.engines.database import SETTINGS_FOLDER, settings_text, split_rows
from bufferlab.engines.own_work import OwnWork
from bufferlab.engines.registry import engine_of
from bufferlab.image import ext2
from bufferlab.lab.lab import Lab
from bufferlab.measure.workloads import workload_of
from bufferlab.measure.workloads.program import Program
from bufferlab.model.machine import data_disk_of
from bufferlab.model.settings import Settings

_CONTROL = "/opt/bufferlab/engine"
_STATUS = "SELECT '{}', variable_value FROM information_schema.GLOBAL_STATUS WHERE variable_name = "
_WRITING = {
    "mariadb": (
        _STATUS.format("page_writes") + "'INNODB_PAGES_WRITTEN'",
        _STATUS.format("log_bytes") + "'INNODB_LSN_CURRENT'",
    ),
    "postgres": (
        "SELECT 'page_writes', SUM(writes) FROM pg_stat_io WHERE object = 'relation'",
        "SELECT 'log_bytes', pg_current_wal_lsn() - '0/0'",
    ),
}


@dataclass
class NativeServer:
    engine: Engine
    """Its code."""
    program: Program
    """The cell's workload."""
    shell: "subprocess.Popen[str]"
    """Runs each line that it is sent, in the sandbox."""
    files: Path
    """Is /tmp there."""
    transactions: int = 0
    """How many it has run."""

    @property
    def own_work(self) -> OwnWork:
        assert self.engine.own_work
        return self.engine.own_work

    def shell_out(self, script: str) -> str:
        assert self.shell.stdin and self.shell.stdout
        print(f"({script}) </dev/null >/tmp/out 2>&1; echo $?", file=self.shell.stdin, flush=True)
        status = self.shell.stdout.readline()
        output = (self.files / "out").read_text(errors="replace")
        if status != "0\n":
            raise LabError(f"on the host, `{script[:200]}` failed: {output[-2000:]}")
        return output

    def query(self, sql: str) -> list[list[str]]:
        return split_rows(self.shell_out(f"printf '%s;\\n' {shlex.quote(sql)} | {_CONTROL} batch"))

    def command_for(self, settings: Settings, count: int, rate: float | None = None) -> list[str]:
        """Puts a workload's scripts in place, and gives the command that runs it."""
        program = workload_of(settings)
        assert isinstance(program, Program)
        for script in program.scripts:
            if script.text is not None:
                (self.files.parent / script.path.lstrip("/")).write_text(script.text)
        words = program.plain_arguments(self, self.transactions + 1, count, rate)
        return [_CONTROL, "client", settings.workload, *words]

    def run(self, count: int, rate: float | None = None) -> None:
        """Runs the workload's next transactions."""
        self.shell_out(shlex.join(self.command_for(self.program.settings, count, rate)))
        self.transactions += self.program.window_count(count)

    def counts(self) -> dict[str, int]:
        """Gives the server's own counts of page requests, misses, page writes and log bytes."""
        queries = (*self.engine.counter_queries, *_WRITING[self.engine.name])
        rows = {name: int(value) for name, value in self.query(";".join(queries))}
        writing = {name: rows[name] for name in ("page_writes", "log_bytes")}
        return self.engine.counters(rows) | writing | {"transactions": self.transactions}


@contextmanager
def native_server(
    lab: Lab,
    settings: Settings,
    cores: Sequence[int],
    changed: Mapping[str, str],
    *,
    has_network: bool = False,
) -> Iterator[NativeServer]:
    """Starts the server on those cores, with the variables of a guest's but for those changed."""
    image, dataset, program = lab.image(settings), lab.dataset(settings), workload_of(settings)
    engine = engine_of(image.profile, settings, dataset.bytes_by_kind)
    assert isinstance(program, Program) and engine.host_load_user is not None
    variables = {**program.engine_options(engine), **engine.variables(settings), **changed}
    texts = {
        f"{SETTINGS_FOLDER}/settings": settings_text(engine, settings, dataset.database),
        f"{SETTINGS_FOLDER}/options": engine.options_text(variables),
    }
    with scratch_folder("native") as work:
        tree = engine_tree(image.artifact("engine"), work, engine.host_load_user)
        for path, text in texts.items():
            (file := work / path.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        disks = {data_disk_of(settings.dataset): dataset.data_disk, "scratch": dataset.log_disk}
        for name, disk in disks.items():
            _unpack(disk, work / name)
        mounts = {f"/{name}": work / name for name in (*disks, "tmp")}
        port = {"PGPORT": changed.get("port", "5432")}
        command = ["taskset", "--cpu-list", ",".join(map(str, cores))]
        command += map(str, entering(tree, mounts=mounts, user=engine.host_load_user, env=port))
        command += ["--share-net"] if has_network else []
        pipe = subprocess.PIPE
        # The sandbox, and the server in it, end with the shell's input.
        with subprocess.Popen([*command, "sh"], stdin=pipe, stdout=pipe, text=True) as shell:
            server = NativeServer(engine, program, shell, work / "tmp")
            server.shell_out(f"{_CONTROL} start")
            yield server
            server.shell_out(f"{_CONTROL} stop")


def _unpack(disk: Path, folder: Path) -> None:
    (link := folder.with_suffix(".qcow2")).symlink_to(disk)
    ext2.take_files(link, folder)
    for path in folder.rglob("*"):  # Root gets the guest's owners, which the sandbox cannot map.
        os.lchown(path, os.getuid(), os.getgid())
