"""The tutorial's shop on each engine, as the files that a user would give."""

from pathlib import Path

from bufferlab.base.paths import RESOURCES

_EXAMPLES = RESOURCES / "experiments" / "examples"
SCRIPTS = {"mariadb": _EXAMPLES / "buy.lua", "postgres": _EXAMPLES / "buy.sql"}


def dump_of(engine: str) -> Path:
    return _EXAMPLES / f"shop-{engine}.sql"
