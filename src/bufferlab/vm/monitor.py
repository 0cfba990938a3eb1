"""QEMU's monitor, with a deadline on every step."""

import asyncio
import socket
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from qemu.qmp import QMPClient, QMPError

from bufferlab.base.errors import GuestLost

ANSWER_SECONDS = 120


class Monitor:
    """The library is asynchronous. Its loop gets a thread, since a notebook's is already in use."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._client = QMPClient()

    def ask(self, command: str, **arguments: object) -> Any:
        return self._await(self._client.execute(command, arguments), command)

    def _await(self, step: Coroutine[Any, Any, Any], what: str) -> Any:
        limited = asyncio.wait_for(step, ANSWER_SECONDS)
        try:
            return asyncio.run_coroutine_threadsafe(limited, self._loop).result()
        except (QMPError, OSError, EOFError) as error:
            raise GuestLost(f"QEMU did not answer {what}: {error or 'it is silent'}") from None

    @classmethod
    @contextmanager
    def on(cls, line: socket.socket) -> Iterator["Monitor"]:
        loop = asyncio.new_event_loop()
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        monitor = cls(loop)
        try:
            monitor._await(monitor._client.connect(line), "our greeting")
            yield monitor
        finally:
            with suppress(GuestLost):
                monitor._await(monitor._client.disconnect(), "our goodbye")
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()
            line.close()
