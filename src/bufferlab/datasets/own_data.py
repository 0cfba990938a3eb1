"""Loads a user's dump, or has pgbench or sysbench make its own data."""

import os
import pkgutil
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from bufferlab.base import progress, tools
from bufferlab.base.errors import BadInput, LabError
from bufferlab.base.files import scratch_folder, sha256_of, tail
from bufferlab.base.sizes import GIB, MIB
from bufferlab.datasets.load_job import LoadJob
from bufferlab.datasets.pipes import as_a_pipe, beforehand, through_a_pipe
from bufferlab.datasets.recipe import Recipe
from bufferlab.debian import packages
from bufferlab.debian.roots import entering, unpacked
from bufferlab.engines.dumps import Complaint, DumpReader
from bufferlab.inputs import dump
from bufferlab.inputs.dump_dates import DateFinder
from bufferlab.model.table_kinds import main_kind
from bufferlab.model.versions import in_order

RESTORE_ROOT = "restore-trixie"
_UNPACKED_MAX = 20 * GIB
_LOG_MAX = 64 * MIB
_BETWEEN_LOOKS = 8 * MIB
_PROGRESS_SECONDS = 5
_QUIET_SECONDS = 1
_AFTER_THE_LOAD = "after the load\n"  # The control script says so.


def tool_inputs() -> dict[str, str]:
    """Gives the pins of pg_restore, without fetching it: only an archive needs it."""
    lock = packages.recipes()[RESTORE_ROOT].lock_path
    return {lock.name: sha256_of(lock)} if lock.exists() else {}


def refuse_early(path: Path) -> None:
    if path.is_file():
        dump.require_at_most(path, _UNPACKED_MAX)


def load(job: LoadJob, path: Path | None, log: Path) -> dict[str, Any]:
    """Loads the data, and gives the fields of its Dataset.

    `path` is where the dump is, if the recipe has one.
    """
    try:
        size, notes, told = _restore(job, path, log) if path else (job.run(log), [], {})
    except LabError as error:
        if _AFTER_THE_LOAD not in (output := _text_of(log)):
            raise
        output, cause = output.partition(_AFTER_THE_LOAD)[2], "the SQL after the load failed"
        if complaint := next(_reader_of(job).complaints(output), None):
            cause += f", at its {complaint.in_words()}"
        said = tail(output.encode(), 8) or error.log_tail
        raise BadInput(cause, hint="fix its file", log_tail=said) from None
    name = path.name if path else ""
    database, tables, kinds, more = _survey(_text_of(log), name, job.recipe.caches)
    for note in (notes := notes + more):
        progress.say(f"{name}: {note}")
    progress.say(
        f"loaded {len(tables)} table{'s' if len(tables) > 1 else ''}, "
        f"{-(-sum(tables.values()) // MIB)} MB with the indexes"
    )
    found = {"rows_sha256": job.recipe.source, "bytes_on_disk": size, "table_bytes": tables}
    return found | told | {"database": database, "notes": notes, "bytes_by_kind": kinds}


def _reader_of(job: LoadJob) -> DumpReader:
    kind: type[DumpReader] = pkgutil.resolve_name(job.recipe.dump_reader)
    return kind()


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
    reader, script, dates = _reader_of(job), job.inbox / "dump.sql", DateFinder()
    if is_archive := dump.examine(path).is_archive:
        with _restored(path, "--list") as (contents, _):
            dates.see(b"".join(contents))
    place = f"{path}, as pg_restore prints it" if is_archive else str(path)

    def skipped(*, while_loading: bool = False) -> Counter[str]:
        """Raises the first error that is not harmless."""
        output = _text_of(log).partition(_AFTER_THE_LOAD)[0]
        if while_loading and time.time() < log.stat().st_mtime + _QUIET_SECONDS:
            output = output.rpartition("ERROR")[0].rpartition("\n")[0]  # It may be half written.
        complaints = list(reader.complaints(output))
        for complaint in complaints:
            if reader.lost_server.search(complaint.message):
                cause = f"the database's server ended while it was loading {path}"
                hint = f"it crashed, or was killed for want of memory; the log is {log}"
                raise LabError(cause, hint=hint)
            if not complaint.skipped:
                fix = _fix(complaint, reader.version, job.recipe)
                hint = f"{fix}; the server's own words are in {log}"
                raise BadInput(f"{place}, {complaint.in_words()}", hint=hint)
        return Counter(complaint.skipped for complaint in complaints)

    def feed(sink: IO[bytes]) -> None:
        with (
            _restored(path, "--create", "--file=-") if is_archive else dump.opened(path) as (
                lines,
                stored,
            )
        ):
            look = partial(skipped, while_loading=True)
            _pour(reader.filtered(lines), path, stored, sink, dates, look)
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


def _fix(complaint: Complaint, theirs: str, recipe: Recipe) -> str:
    """Says how to get past an error in a dump from a server of that version."""
    if complaint.extension:
        return (
            f"the lab has no package of the extension {complaint.extension}. If the traffic does "
            "not use it, remove it from the dump. If Debian has it, add it to images/roots.toml"
        )
    if not (theirs and recipe.version) or in_order(recipe.version) >= in_order(theirs):
        return "fix or remove that statement"
    newer = f"the dump is from version {theirs}, and this server is {recipe.version}"
    if able := [ours for ours in recipe.versions if in_order(ours) >= in_order(theirs)]:
        ours = min(able, key=in_order)
        return f'{newer}; use --profile {recipe.versions[ours]}, with engine_version = "{ours}"'
    return f"{newer}. No profile has so new a one, so fix or remove that statement"


def _pour(
    lines: Iterator[bytes],
    path: Path,
    stored: IO[bytes] | None,
    sink: IO[bytes],
    dates: DateFinder,
    look: Callable[[], object],
) -> None:
    poured, looked, said = 0, 0, time.monotonic()
    while batch := b"".join(islice(lines, 16)):
        dates.see(batch)
        poured += sink.write(batch)
        if poured > _UNPACKED_MAX:
            raise dump.too_large(path, _UNPACKED_MAX)
        if poured > looked + _BETWEEN_LOOKS:
            looked = poured
            look()
            if time.monotonic() > said + _PROGRESS_SECONDS:
                said, done = time.monotonic(), f"{poured // MIB} MB"
                if stored:
                    done = f"{os.lseek(stored.fileno(), 0, os.SEEK_CUR) / path.stat().st_size:.0%}"
                progress.say(f"loading {path.name}: {done}")


@contextmanager
def _restored(path: Path, *options: str) -> Iterator[tuple[Iterator[bytes], IO[bytes] | None]]:
    """Runs pg_restore, and gives its lines.

    An archive is someone else's too, so pg_restore sees nothing but it.
    """
    tree = unpacked(packages.obtain(RESTORE_ROOT), "restore")
    program = ["/usr/lib/postgresql/17/bin/pg_restore", *options]
    with ExitStack() as stack:
        source, stored, pipe = subprocess.DEVNULL, None, subprocess.PIPE
        if path.is_dir():
            # pg_dump makes it private, and in the sandbox even root is only its own files' owner.
            copy = stack.enter_context(scratch_folder("dump")) / "dump"
            shutil.copytree(path, copy, symlinks=True)
            program = ["--ro-bind", str(copy), "/tmp/dump", *program, "/tmp/dump"]
        else:
            archive, stored = stack.enter_context(dump.unpacked(path))
            source = stack.enter_context(as_a_pipe(archive))
        command = tools.tied_to_this_process([*entering(tree, mounts={}), *program])
        restoring = subprocess.Popen(command, stdin=source, stdout=pipe, stderr=pipe)
        stack.enter_context(restoring)
        assert restoring.stdout and restoring.stderr
        yield dump.lines_of(restoring.stdout), stored
        said = restoring.stderr.read()
        if restoring.wait():
            hint = "make it again, or dump it as plain SQL"
            raise BadInput(f"{path}: pg_restore cannot read it", hint=hint, log_tail=tail(said))
