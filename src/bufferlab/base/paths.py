"""Where the lab's own files are, and where it keeps what it builds."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
IN_CHECKOUT = not (_PACKAGE / "data").is_dir()
RESOURCES = _PACKAGE.parent.parent if IN_CHECKOUT else _PACKAGE / "data"


def home() -> Path:
    if chosen := os.environ.get("BUFFERLAB_HOME"):
        return Path(chosen).expanduser().resolve()
    if IN_CHECKOUT:
        return RESOURCES / "images" / "out"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bufferlab"
