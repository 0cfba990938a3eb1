"""Writes PostgreSQL's plain log for a test, and reads it back."""

import uuid

from bufferlab.engines.registry import log_in
from bufferlab.replay.traffic import read_log


def line(session, message, at=0.0, role="app", database="shop", level="LOG"):
    time = f"2026-03-10 09:{int(at // 60):02}:{at % 60:06.3f} UTC"
    return f"{time} [{session}] {role}@{database} {level}:  {message}\n".replace("\n ", "\n\t ")


def sent(session, sql, at=0.0, **more):
    return line(session, f"statement: {sql}", at, **more)


def done(session, sql, at, ms, **more):
    return line(session, f"duration: {ms:.3f} ms  statement: {sql}", at, **more)


def bound(session, sql, *values, name="<unnamed>", at=0.0, **more):
    listed = ", ".join(f"${n} = '{value}'" for n, value in enumerate(values, 1))
    detail = line(session, f"parameters: {listed}", at, level="DETAIL", **more) if values else ""
    return line(session, f"execute {name}: {sql}", at, **more) + detail


def pg_dump(session, at=0.0):
    """Its statements, up to the one that takes the snapshot."""
    said = (
        "SELECT pg_catalog.set_config('search_path', '', false);",
        "SET synchronize_seqscans TO off",
    )
    said += "BEGIN", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
    return "".join(sent(session, sql, at) for sql in (*said, "SELECT oid FROM pg_roles"))


def read(folder, *files):
    paths = [folder / f"server-{number}.log" for number in range(len(files))]
    for path, text in zip(paths, files, strict=True):
        path.write_text("".join(text))
    engine, kind = log_in(paths[0])
    return read_log(paths, kind, engine == "mariadb", content=uuid.uuid4().hex)


def statements(traffic):
    return [each.statements for each in traffic.transactions(0, traffic.count)]
