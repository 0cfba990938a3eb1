"""The clock for deadlines. It leaves out the time in which the host did not let QEMU run."""

import socket
import struct
import threading
import time
from contextlib import suppress
from contextvars import ContextVar

import psutil

GLANCE_SECONDS = 0.25
_AWAY_SECONDS = 6 * GLANCE_SECONDS

# Only the main thread gets Ctrl-C. It sets this for the threads that wait on guests.
interruption: ContextVar[threading.Event | None] = ContextVar("interruption", default=None)


class Stopwatch:
    """A hung guest spins or sleeps, and both count. Waiting for a core, or stopped, does not."""

    def __init__(self, pid: int) -> None:
        self.stalled = 0.0
        """How long the host has been seen to stop QEMU altogether."""
        self._pid, self._total = pid, 0.0
        self._wall, self._cpu = time.monotonic(), 0.0

    @classmethod
    def of_peer(cls, line: socket.socket) -> "Stopwatch":
        credentials = line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return cls(struct.unpack("3i", credentials)[0])

    def read(self) -> float:
        """Gives the time waited. It must be called at least every GLANCE_SECONDS of a wait."""
        if (event := interruption.get()) and event.is_set():
            raise KeyboardInterrupt
        if (gap := time.monotonic() - self._wall) < GLANCE_SECONDS:
            return self._total
        cpu, states = self._cpu, set()
        with suppress(psutil.Error):  # A thread, or all of QEMU, may end at any moment.
            qemu = psutil.Process(self._pid)
            cpu = sum(qemu.cpu_times()[:2])
            states = {psutil.Process(thread.id).status() for thread in qemu.threads()}
        worked = min(cpu - self._cpu, gap)
        if psutil.STATUS_STOPPED in states or gap > _AWAY_SECONDS + 2 * worked:
            self.stalled += gap - worked
        is_asleep = states <= {psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE}
        self._total += min(gap if is_asleep else worked, _AWAY_SECONDS)
        self._wall, self._cpu = self._wall + gap, cpu
        return self._total
