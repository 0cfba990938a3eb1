"""A running guest, and what the host can ask of it."""

import itertools
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bufferlab.base.errors import GuestLost, LabError
from bufferlab.base.files import last_lines, tail
from bufferlab.base.sizes import GIB, MIB
from bufferlab.model.machine import device_of
from bufferlab.vm import console
from bufferlab.vm.agent import Agent, Job
from bufferlab.vm.assembly import Assembly
from bufferlab.vm.line import Silence
from bufferlab.vm.monitor import Monitor
from bufferlab.vm.qemu import CONSOLE_LOG

HEARTBEAT_SECONDS = 10
SERIAL_INPUT_MAX = 8192
_STAGED_AT_ONCE = 64 * MIB


@dataclass
class Guest:
    assembly: Assembly
    """What was booted."""
    folder: Path
    """Holds its sockets, overlays and logs."""
    agent: Agent
    """Runs commands in it."""
    monitor: Monitor
    """Talks to its QEMU."""
    _staged_until: int = 6 * GIB

    @property
    def console_log(self) -> Path:
        return self.folder / CONSOLE_LOG

    @cached_property
    def lacks_counters(self) -> bool:
        """Whether it runs a user's own kernel, which our hooks did not fit."""
        return bool(self.assembly.profile.kernel_source) and not self.read("/proc/bufferlab")

    def attempt(self, script: str, *, stdin: bytes = b"", timeout: float = 300) -> Job:
        if len(stdin) > SERIAL_INPUT_MAX:
            script, stdin = f"{self._stage_on_disk(stdin)} | (\n{script}\n)", b""
        job = self.agent.start(script)
        self.agent.send_input(stdin)
        self.agent.close_input()
        self.wait(job, timeout, f"`{script[:80]}`")
        return job

    def _stage_on_disk(self, content: bytes) -> str:
        """Writes past the engine disk's filesystem, and returns a command that reads it back.

        That is quicker than the agent's line. Each use gets fresh blocks, which no cache holds.
        """
        start = self._staged_until
        self._staged_until += (len(content) // MIB + 2) * MIB
        if self._staged_until > self.assembly.disk_sizes["engine"]:
            raise LabError("too much was copied into one guest", hint="the limit is 2.5 GB a boot")
        for at in range(0, len(content), _STAGED_AT_ONCE):
            size = (self.folder / "staged").write_bytes(content[at : at + _STAGED_AT_ONCE])
            self._by_hand(f'qemu-io engine "write -q -s staged {start + at} {size}"')
        if "write failed" in (complaints := last_lines(self.folder / "qemu.log")):
            hint = "check the host's free space under BUFFERLAB_HOME"
            raise LabError(
                "QEMU could not pass a file to the guest", hint=hint, log_tail=complaints
            )
        blocks, rest = divmod(len(content), 4096)
        read = (
            f"dd if={device_of('engine')} bs=4096 skip={start // 4096} count={blocks + bool(rest)}"
        )
        return f"{read} 2>/dev/null | head -c {len(content)}"

    def run(
        self,
        script: str,
        *,
        stdin: bytes = b"",
        timeout: float = 300,
        what: str = "",
        hint: str = "",
    ) -> str:
        """Runs a shell script that must succeed at every step, and returns its output."""
        job = self.attempt(f"set -e; {script}", stdin=stdin, timeout=timeout)
        self.require_success(job, what or f"`{script[:200]}`", hint)
        return job.text

    def require_success(
        self, job: Job, what: str, hint: str = "", kind: type[LabError] = LabError
    ) -> None:
        if job.status:
            self.require_health()
            raise kind(
                f"{what} failed in the guest (status {job.status})",
                hint=hint,
                log_tail=tail(bytes(job.stderr or job.stdout)),
            )

    def wait(
        self, job: Job, timeout: float, what: str, until: Callable[[], bool] = lambda: False
    ) -> None:
        """Waits until the job ends. A hung guest is noticed long before a generous deadline."""
        stopwatch = self.agent.stopwatch
        deadline, beats = stopwatch.read() + timeout + self.agent.grace, itertools.count(1)
        while not self.agent.wait_until(lambda: job.status is not None or until(), 0.5):
            if stopwatch.read() >= deadline:
                raise Silence(f"{what} did not end in {timeout:.0f} s")
            if next(beats) % (2 * HEARTBEAT_SECONDS) == 0:
                self.agent.read_files()

    def put(self, path: str, content: str | bytes) -> None:
        folder = shlex.quote(path.rpartition("/")[0] or "/")
        self.run(
            f"mkdir -p {folder}; cat >{shlex.quote(path)}",
            stdin=content.encode() if isinstance(content, str) else content,
        )

    def read(self, path: str) -> str:
        return self.agent.read_files(path)[0]

    def make_read_only(self, role: str) -> None:
        """Writes a disk's dirty data, and marks its filesystem clean."""
        place = {"system": "/"}.get(role, f"/{role}")
        self.run(f"cd /; sync; mount -n -o remount,ro {device_of(role)} {place}", timeout=1800)

    def require_health(self) -> None:
        """Raises if the console shows a fault.

        A kill or a SCSI abort spoils a measurement, even if the guest carried on.
        """
        if fault := console.find_fault(self.console_log):
            raise LabError(fault.cause, hint=fault.hint, log_tail=last_lines(self.console_log))

    def ask_qemu(self, command: str, **arguments: object) -> Any:
        return self.monitor.ask(command, **arguments)

    def _by_hand(self, command: str) -> None:
        """Runs a command of QEMU's human monitor, which says nothing if it works."""
        if complaint := self.ask_qemu("human-monitor-command", **{"command-line": command}):
            hint = "check the host's free space under BUFFERLAB_HOME"
            raise GuestLost(f"QEMU could not do `{command}`: {complaint.strip()}", hint=hint)

    def quit(self) -> None:
        """Ends QEMU in good order, which a disk that keeps its writes needs."""
        self.ask_qemu("stop")
        with suppress(GuestLost):  # It may go before it answers.
            self.ask_qemu("quit")
