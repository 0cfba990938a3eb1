"""Loads a user's dump, or has pgbench or sysbench make its own data."""

import os
import pkgutil
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

from bufferlab.base import progress, tools
from bufferlab.base.errors import BadInput, LabError
from bufferlab.base.files import sha256_of, tail
from bufferlab.base.sizes import GIB, MIB
from bufferlab.datasets.load_job import LoadJob
from bufferlab.datasets.pipes import as_a_pipe, beforehand, through_a_pipe
from bufferlab.debian import packages
from bufferlab.debian.roots import entering, unpacked
from bufferlab.engines.dumps import DumpReader
from bufferlab.inputs import dump
from bufferlab.inputs.dump_dates import DateFinder
from bufferlab.model.table_kinds import main_kind

RESTORE_ROOT = "restore-trixie"
_UNPACKED_MAX = 20 * GIB
_LOG_MAX = 64 * MIB
_BETWEEN_LOOKS = 8 * MIB
_PROGRESS_SECONDS = 5
_QUIET_SECONDS = 1


def tool_inputs() -> dict[str, str]:
    """Gives the pins of pg_restore, without fetching it: only an archive needs it."""
    lock = packages.recipes()[RESTORE_ROOT].lock_path
    return {lock.name: sha256_of(lock)} if lock.exists() else {}


def load(job: LoadJob, path: Path | None, log: Path) -> dict[str, Any]:
    """Loads the data, and gives the fields of its Dataset.

    `path` is where the dump is, if the recipe has one.
    """
    size, notes, told = _restore(job, path, log) if path else (job.run(log), [], {})
    name = path.name if path else ""
    database, tables, kinds, more = _survey(_text_of(log), name, job.recipe.caches)
    for note in (notes := notes + more):
        progress.say(f"{name}: {note}")
    progress.say(
        f"loaded {len(tables)} tables, {sum(tables.values()) // MIB} MB with their indexes"
    )
    found = {"rows_sha256": job.recipe.source, "bytes_on_disk": size, "table_bytes": tables}
    return found | told | {"database": database, "notes": notes, "bytes_by_kind": kinds}


def _text_of(log: Path) -> str:
    with log.open(errors="replace") as file:
        return file.read(_LOG_MAX)


def _survey(
    output: str, name: str, caches: Mapping[str, str]
) -> tuple[str, dict[str, int], Counter[str], list[str]]:
    """Gives the largest database, its tables' sizes, the bytes of each kind of table, and notes."""
    databases: dict[str, dict[str, int]] = {}
    kinds, listed = Counter[str](), []
    for line in output.splitlines():
        match line.split("\t"):
            case ["table", database, table, size, kind] if size.isdigit():
                databases.setdefault(database, {})[table] = int(size)
                kinds[kind.lower()] += int(size)
                listed.append((table, kind))
    if not databases:
        raise BadInput(f"{name}: it made no table", hint="dump the schema with the data")
    chosen = max(databases, key=lambda database: sum(databases[database].values()))
    notes = []
    if len(databases) > 1:
        notes.append(f"of its {len(databases)} databases, clients connect to the largest, {chosen}")
    if main := main_kind(caches, kinds):
        cache = f"unless `tables` says otherwise, `cache` is {caches[main]}"
        notes.append(f"most of it is in {main} tables, which have no direct I/O; {cache}")
    if uncounted := [f"{x} ({kind or 'InnoDB'})" for x, kind in listed if kind.lower() != main]:
        notes.append(f"the database's counts leave out {', '.join(uncounted[:10])}")
    return chosen, databases[chosen], kinds, notes


def _restore(job: LoadJob, path: Path, log: Path) -> tuple[int, list[str], dict[str, Any]]:
    """Gives the size, notes on the load, and the fields of a Dataset that the dump's text tells."""
    reader: DumpReader = pkgutil.resolve_name(job.recipe.dump_reader)()
    script, dates = job.inbox / "dump.sql", DateFinder()
    if is_archive := dump.examine(path).is_archive:
        with _restored(path, "--list") as (contents, _):
            dates.see(b"".join(contents))
    place = f"{path}, as pg_restore prints it" if is_archive else str(path)

    def skipped(*, while_loading: bool = False) -> Counter[str]:
        """Raises the first error that is not harmless."""
        output = _text_of(log)
        if while_loading and time.time() < log.stat().st_mtime + _QUIET_SECONDS:
            output = output.rpartition("ERROR")[0].rpartition("\n")[0]  # It may be half written.
        complaints = list(reader.complaints(output))
        for complaint in complaints:
            if not complaint.skipped:
                cause = f"{place}, line {complaint.line}: {tail(complaint.message[:500].encode())}"
                raise BadInput(cause, hint=f"mend or remove that statement; the log is {log}")
        return Counter(complaint.skipped for complaint in complaints)

    def feed(sink: IO[bytes]) -> None:
        with _restored(path, "--file=-") if is_archive else dump.opened(path) as (lines, stored):
            _pour(reader.filtered(lines), stored, sink, dates, lambda: skipped(while_loading=True))
        if reader.is_cut_short:
            raise BadInput(f"{path}: ends before the dump does", hint="copy or make it again")

    try:
        with through_a_pipe(script, feed) if job.tree else beforehand(script, feed):
            size = job.run(log)
    except LabError as error:
        if "ends before" not in error.cause:
            skipped()  # It says more than what followed from it.
        raise
    done = {"skipped": skipped(), "changed": reader.changes}
    notes = [f"{verb} {kind} ({n})" for verb in done for kind, n in done[verb].items()]
    date, source = dates.found()
    if date:
        notes.append(f"its date is {date} UTC, {source}")
    return size, notes, {"date": date, "row_security": sorted(reader.row_security)}


def _pour(
    lines: Iterator[bytes],
    stored: IO[bytes],
    sink: IO[bytes],
    dates: DateFinder,
    look: Callable[[], object],
) -> None:
    whole = os.fstat(stored.fileno()).st_size
    poured, looked, said = 0, 0, time.monotonic()
    while batch := b"".join(islice(lines, 16)):
        dates.see(batch)
        poured += sink.write(batch)
        if poured > _UNPACKED_MAX:
            cause = f"{stored.name}: unpacks to over {_UNPACKED_MAX // GIB}G, too much for the disk"
            raise BadInput(cause, hint="dump a part of the database")
        if poured > looked + _BETWEEN_LOOKS:
            looked = poured
            look()
            if time.monotonic() > said + _PROGRESS_SECONDS:
                said, read = time.monotonic(), os.lseek(stored.fileno(), 0, os.SEEK_CUR)
                progress.say(f"loading {Path(stored.name).name}: {read / whole:.0%}")


@contextmanager
def _restored(path: Path, option: str) -> Iterator[tuple[Iterator[bytes], IO[bytes]]]:
    """Runs pg_restore, and gives its lines.

    An archive is someone else's too, so pg_restore sees nothing but it.
    """
    tree = unpacked(packages.obtain(RESTORE_ROOT), "restore")
    program = ["/usr/lib/postgresql/17/bin/pg_restore", option]
    command = tools.tied_to_this_process([*entering(tree, mounts={}), *program])
    pipe = subprocess.PIPE
    with (
        dump.unpacked(path) as (archive, stored),
        as_a_pipe(archive) as source,
        subprocess.Popen(command, stdin=source, stdout=pipe, stderr=pipe) as restoring,
    ):
        assert restoring.stdout and restoring.stderr
        yield dump.lines_of(restoring.stdout), stored
        said = restoring.stderr.read()
        if restoring.wait():
            hint = "make it again; from PostgreSQL 18 on, as plain SQL"
            raise BadInput(f"{path}: pg_restore cannot read it", hint=hint, log_tail=tail(said))
