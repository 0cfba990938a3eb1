"""QEMU's monitor, with a deadline on every step."""

import asyncio
import socket
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from typing import Any

from qemu.qmp import ExecuteError, QMPClient, QMPError

from bufferlab.base.errors import Disconnected, GuestLost
from bufferlab.vm.patience import GLANCE_SECONDS, Stopwatch

ANSWER_SECONDS = 120


class Monitor:
    """The library is asynchronous. Its loop gets a thread, since a notebook's is already in use."""

    def __init__(self, loop: asyncio.AbstractEventLoop, stopwatch: Stopwatch) -> None:
        self._stopwatch = stopwatch
        self._loop = loop
        self._client = QMPClient()

    def ask(self, command: str, **arguments: object) -> Any:
        return self._await(self._client.execute(command, arguments), command)

    def _await(self, step: Coroutine[Any, Any, Any], what: str) -> Any:
        future = asyncio.run_coroutine_threadsafe(step, self._loop)
        deadline = self._stopwatch.read() + ANSWER_SECONDS
        while not wait([future], GLANCE_SECONDS).done:
            if self._stopwatch.read() > deadline:
                future.cancel()
                raise GuestLost(f"QEMU did not answer {what}: it is silent")
        try:
            return future.result()
        except ExecuteError as error:
            raise GuestLost(f"QEMU refused {what}: {error}") from None
        # The library asserts if the line closes just after the greeting.
        except (QMPError, OSError, EOFError, AssertionError) as error:
            raise Disconnected(f"QEMU did not answer {what}: {error}") from None

    @classmethod
    @contextmanager
    def on(cls, line: socket.socket) -> Iterator["Monitor"]:
        loop = asyncio.new_event_loop()
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        monitor = cls(loop, Stopwatch.of_peer(line))
        try:
            monitor._await(monitor._client.connect(line), "our greeting")
            yield monitor
        finally:
            with suppress(GuestLost, KeyboardInterrupt):
                monitor._await(monitor._client.disconnect(), "our goodbye")
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()
            line.close()
