"""Joins the user's terminal to a shell on the guest's console."""

import os
import select
import shutil
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager

from bufferlab.vm.guest import Guest
from bufferlab.vm.qemu import CONSOLE_SOCKET
from bufferlab.vm.supervisor import connect

LEAVE_KEY = b"\x1d"  # Ctrl-]
END_OF_INPUT = b"\x04"
_PACE_SECONDS = 0.2
STDIN, STDOUT = 0, 1


def interact(guest: Guest) -> int:
    """Returns the shell's exit status."""
    columns, rows = shutil.get_terminal_size()
    with connect(guest.folder, CONSOLE_SOCKET) as console, _raw_terminal():
        # The job leads a new session, so the first terminal that it opens sends it Ctrl-C.
        job = guest.agent.start(
            "exec 0<>/dev/ttyS0 1>&0 2>&0; echo 4 >/proc/sys/kernel/printk; "
            f"stty rows {rows} cols {columns}; exec sh -l"
        )
        # Keys wait for the shell's first words: the port drops them until it is open.
        sources: list[int] = [console.fileno(), guest.agent.line.connection.fileno()]
        greeted = input_ended = False
        pause = _PACE_SECONDS
        while True:
            ready = select.select(sources, [], [], pause)[0]
            if not ready and job.status is not None:
                return job.status
            if not ready and input_ended:
                console.sendall(END_OF_INPUT)
            began = time.monotonic()
            if guest.agent.virtual:
                guest.agent.wait_until(lambda: job.status is not None, _PACE_SECONDS)
            elif guest.agent.line.connection.fileno() in ready:
                guest.agent.listen(0)
            # The virtual clock runs no faster than the person's own time.
            pause = max(0, _PACE_SECONDS - (time.monotonic() - began))
            if console.fileno() in ready:
                os.write(STDOUT, console.recv(65536))
                if not greeted:
                    greeted = True
                    sources.append(STDIN)
            if STDIN in ready:
                keys = os.read(STDIN, 1024)
                if LEAVE_KEY in keys:
                    return 0
                if not keys:
                    input_ended = True
                    sources.remove(STDIN)
                console.sendall(keys)


@contextmanager
def _raw_terminal() -> Iterator[None]:
    if not os.isatty(STDIN):
        yield
        return
    before = termios.tcgetattr(STDIN)
    tty.setraw(STDIN)
    try:
        yield
    finally:
        termios.tcsetattr(STDIN, termios.TCSADRAIN, before)
