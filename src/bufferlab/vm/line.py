"""The line to the guest's agent, which on the virtual clock also lets the guest's time pass."""

import math
import select
import socket
import struct
import time
from collections.abc import Callable
from typing import NamedTuple

from bufferlab.base.errors import Disconnected, GuestLost
from bufferlab.model.cpu import EVENTS
from bufferlab.model.waits import EMULATORS_WAITS
from bufferlab.vm.patience import GLANCE_SECONDS, Stopwatch

TURN_SECONDS = 120
"""Of the host's time. QEMU ends a turn after about a second of work."""
# The clock, the work done, and a length: TurnHeader in QEMU's chardev/char-turns.c.
_HEADER = struct.Struct(f"<QQQ{len(EVENTS) + len(EMULATORS_WAITS)}QI")


class WorkDone(NamedTuple):
    """By all of a guest's CPUs since it started."""

    instructions: int
    """Each step of a string instruction is one."""
    work: int
    """The time that they ran, in instructions that nothing stalls."""
    events: dict[str, int]
    """What a model of the CPU counted."""
    waits: dict[str, int]
    """The nanoseconds of all transactions, by what they went to."""


class Silence(GuestLost):
    """A deadline passed. The supervisor adds what the console shows."""


class Line:
    """The connection to a guest that runs all the time, on the host's clock."""

    work_done: WorkDone | None = None
    """On the virtual clock, as of the last turn."""
    on_turn: Callable[[float], None] | None = None
    """On the virtual clock, it is told the guest's time after each turn."""

    def __init__(self, connection: socket.socket, grace: float = 0) -> None:
        self.connection = connection
        self.grace = grace
        """Added to every deadline: a debugger may hold the guest for as long as its user thinks."""
        self.stopwatch = Stopwatch.of_peer(connection)

    def now(self) -> float:
        return time.monotonic()

    def send(self, content: bytes) -> None:
        try:
            self.connection.sendall(content)
        except OSError:
            raise Disconnected("the guest stopped") from None

    def receive(self, seconds: float) -> bytes:
        """Lets at most that much time pass, and gives what the guest wrote, if anything."""
        is_ready = select.select([self.connection], [], [], min(seconds, GLANCE_SECONDS))[0]
        self.stopwatch.read()
        try:
            received = self.connection.recv(65536) if is_ready else b""
        except OSError:
            received = b""
        if is_ready and not received:
            raise Disconnected("the guest stopped")
        return received


class TurnLine(Line):
    """The connection to a guest on the virtual clock, which runs only while `receive` waits."""

    def __init__(self, connection: socket.socket, grace: float = 0) -> None:
        super().__init__(connection, grace)
        self._nanoseconds = 0
        self._unsent = b""

    def now(self) -> float:
        return self._nanoseconds / 1e9

    def send(self, content: bytes) -> None:
        self._unsent += content

    def receive(self, seconds: float) -> bytes:
        until = self._nanoseconds + math.ceil(seconds * 1e9)
        header = _HEADER.pack(
            until, 0, 0, *[0] * (len(EVENTS) + len(EMULATORS_WAITS)), len(self._unsent)
        )
        super().send(header + self._unsent)
        self._unsent, answer = b"", bytearray()
        deadline = self.stopwatch.read() + TURN_SECONDS + self.grace
        while len(answer) < _HEADER.size or len(answer) < _length_of(answer):
            answer += super().receive(GLANCE_SECONDS)
            if self.stopwatch.read() > deadline:
                raise Silence(f"the guest hung: QEMU did not end its turn in {TURN_SECONDS} s")
        self._nanoseconds, instructions, work, *counts, _ = _HEADER.unpack_from(answer)
        events = dict(zip(EVENTS, counts, strict=False))
        waits = dict(zip(EMULATORS_WAITS, counts[len(EVENTS) :], strict=True))
        self.work_done = WorkDone(instructions, work, events, waits)
        if self.on_turn:
            self.on_turn(self.now())
        return bytes(answer[_HEADER.size :])


def _length_of(answer: bytearray) -> int:
    return _HEADER.size + int(_HEADER.unpack_from(answer)[-1])
