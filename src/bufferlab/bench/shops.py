"""The tutorial's shop on each engine, as the files that a user would give."""

from pathlib import Path

from bufferlab.base.paths import RESOURCES

_EXAMPLES = RESOURCES / "experiments" / "examples"
SCRIPTS = {"mariadb": _EXAMPLES / "buy.lua", "postgres": _EXAMPLES / "buy.sql"}


def dump_of(engine: str) -> Path:
    return _EXAMPLES / f"shop-{engine}.sql"


def shop(folder: Path, engine: str, grows: bool) -> dict[str, str]:
    """Gives its `dump` and `script`. One that does not grow takes no new orders."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = SCRIPTS[engine].read_text().splitlines(keepends=True)
    script = folder / SCRIPTS[engine].name
    script.write_text("".join(line for line in lines if grows or "INSERT" not in line))
    return {"dump": str(dump_of(engine)), "script": str(script)}
