"""Notices a cache that another user has written to, as after one build with sudo."""

import os
import pwd
import shlex
from contextlib import suppress
from pathlib import Path


def foreign_owner(home: Path) -> str:
    """Says whose it is and how to fix it; empty if this user can write all of it."""
    for path in (home, *(found for depth in ("*", "*/*", "*/*/*") for found in home.glob(depth))):
        if path.is_symlink() or not path.exists() or os.access(path, os.W_OK):
            continue
        if (owner := path.stat().st_uid) != os.geteuid():
            name = str(owner)
            with suppress(KeyError):
                name = pwd.getpwuid(owner).pw_name
            return (
                f"{path} belongs to {name}; run: sudo chown -R $(id -u): {shlex.quote(str(home))}"
            )
    return ""
