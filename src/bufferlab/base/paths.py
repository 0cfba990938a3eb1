"""Where the lab's own files are, and where it keeps what it builds."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
IN_CHECKOUT = not (_PACKAGE / "data").is_dir()
RESOURCES = _PACKAGE.parent.parent if IN_CHECKOUT else _PACKAGE / "data"


def home() -> Path:
    if chosen := os.environ.get("BUFFERLAB_HOME"):
        return expanded(chosen).resolve()
    if IN_CHECKOUT:
        return RESOURCES / "images" / "out"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bufferlab"


def expanded(path: str | Path) -> Path:
    """Expands a leading ~.

    Unlike Path.expanduser, this takes ~shop.sql for a file's name if there is no such user.
    """
    return Path(os.path.expanduser(path))  # noqa: PTH111
