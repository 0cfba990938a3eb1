"""Passes a dump to another program while it is being unpacked."""

import fcntl
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from bufferlab.base.errors import BadInput, LabError
from bufferlab.base.sizes import MIB


@contextmanager
def as_a_pipe(file: IO[bytes]) -> Iterator[int]:
    """Gives a descriptor to read the file from. Its reader will notice if the file breaks off."""
    reading, writing = os.pipe()

    def pour() -> None:
        with suppress(BrokenPipeError, BadInput), os.fdopen(writing, "wb") as sink:
            shutil.copyfileobj(file, sink)

    pourer = threading.Thread(target=pour, daemon=True)
    pourer.start()
    try:
        yield reading
    finally:
        os.close(reading)
        pourer.join()


@contextmanager
def beforehand(script: Path, feed: Callable[[IO[bytes]], None]) -> Iterator[None]:
    with script.open("wb") as sink:
        feed(sink)
    yield


@contextmanager
def through_a_pipe(script: Path, feed: Callable[[IO[bytes]], None]) -> Iterator[None]:
    """Feeds the script to the client through a pipe.

    The client reads while the dump is unpacked, and gets no more of it after an error.
    """
    os.mkfifo(script)
    # Held by a descriptor: the dump could replace the name, with a link to a file of the user's.
    held, failures = os.open(script, os.O_PATH), []
    pipe = f"/proc/self/fd/{held}"

    def pour() -> None:
        try:
            with suppress(BrokenPipeError), Path(pipe).open("wb", MIB // 16) as sink:
                with suppress(PermissionError):  # Room, so that the client never runs dry.
                    fcntl.fcntl(sink, fcntl.F_SETPIPE_SZ, MIB)
                feed(sink)
        except (LabError, OSError) as error:
            failures.append(error)

    pourer = threading.Thread(target=pour, daemon=True)
    pourer.start()
    try:
        yield
    finally:
        os.close(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK))  # If the client never came.
        pourer.join()
        os.close(held)
    if failures:
        raise failures[0]
