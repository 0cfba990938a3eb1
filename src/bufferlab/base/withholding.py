"""Keeps what a server or a client printed out of an error, since it may quote the user's rows."""

import tempfile
from contextlib import suppress

from bufferlab.base import paths
from bufferlab.base.errors import LabError


def withhold_output(error: LabError) -> None:
    """Moves an error's last lines to a file in the cache, which only its owner can read."""
    said, error.log_tail = error.log_tail, ""
    if not said:
        return
    with suppress(OSError):  # A full disk must not hide the first error.
        (folder := paths.home() / "logs").mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(
            "w", errors="replace", dir=folder, prefix="private-", suffix=".log", delete=False
        ) as file:
            file.write(f"{said}\n")
        where = f"its last lines may hold your data, so they are only in {file.name}"
        error.hint = "; ".join(filter(None, [error.hint, where]))
