"""The host's side of the guest's agent: run one job at a time, and read files meanwhile."""

import math
import select
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from bufferlab.base.errors import BadInput, GuestLost
from bufferlab.base.sizes import MIB
from bufferlab.vm.patience import GLANCE_SECONDS, Stopwatch
from bufferlab.vm.protocol import SCRIPT_MAX, Frame, FrameDecoder, split_into_frames

ANSWER_SECONDS = 120
# Of the virtual clock, between two answers: a busy guest takes 20 times as long over it.
_STEP_SECONDS = 0.5
OUTPUT_MAX = 1024 * MIB


class Silence(GuestLost):
    """A deadline passed. The supervisor adds what the console shows."""


@dataclass
class Job:
    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)
    status: int | None = None
    began: float = 0
    on_output: Callable[[str, bytes], None] | None = None
    """Takes the output as it comes, in place of the two buffers."""

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace")


class Agent:
    def __init__(self, line: socket.socket, grace: float = 0, *, virtual: bool = False) -> None:
        self.grace = grace
        """Added to every deadline: a debugger may hold the guest for as long as its user thinks."""
        self.line = line
        self.stopwatch = Stopwatch.of_peer(line)
        self.virtual = virtual
        self._guest_time = 0.0
        self._decoder = FrameDecoder()
        self._greeted = False
        self._unanswered = 0
        self._files = [bytearray()]
        self._job = Job(status=0)

    def now(self) -> float:
        """On the chosen clock. The virtual one is as the last answer gave it."""
        return self._guest_time if self.virtual else time.monotonic()

    def await_greeting(self, timeout: float) -> None:
        if not self._receive_until(lambda: self._greeted, timeout + self.grace):
            raise Silence(f"the guest did not finish booting in {timeout:.0f} s")

    def start(self, script: str, on_output: Callable[[str, bytes], None] | None = None) -> Job:
        text = script.encode(errors="surrogateescape")
        if len(text) > SCRIPT_MAX or b"\0" in text:
            raise BadInput(
                f"a guest command must be under {SCRIPT_MAX} bytes, with no NUL",
                hint="put it in a file, and copy that in with --copy-in",
            )
        for frame in split_into_frames("script", text):
            self._ask(frame)
        self._job = Job(on_output=on_output)
        self._ask(Frame("run"))
        self._job.began = self.now()
        return self._job

    def send_input(self, content: bytes) -> None:
        for frame in split_into_frames("input", content):
            self._ask(frame)

    def close_input(self) -> None:
        self._ask(Frame("close"))

    def read_files(self, *paths: str) -> list[str]:
        """A file that is missing reads as empty."""
        self._files = [bytearray()]
        self._ask(Frame("read", "".join(f"{path}\n" for path in paths).encode()))
        return [content.decode(errors="replace") for content in self._files[:-1]]

    def wait_until(self, condition: Callable[[], bool], seconds: float) -> bool:
        """Lets up to that much time pass on the chosen clock."""
        end = self.now() + seconds
        while not condition() and (left := end - self.now()) > 0:
            if self.virtual:
                until = math.ceil((self.now() + min(left, _STEP_SECONDS)) * 1e6)
                self._ask(Frame("until", str(until).encode()))
            else:
                self._listen(left)
        return condition()

    def _receive_until(self, condition: Callable[[], bool], timeout: float) -> bool:
        deadline = self.stopwatch.read() + timeout
        while not condition() and self._listen(timeout) < deadline:
            pass
        return condition()

    def _listen(self, seconds: float) -> float:
        if select.select([self.line], [], [], min(seconds, GLANCE_SECONDS))[0]:
            self.receive()
        return self.stopwatch.read()

    def receive(self) -> None:
        try:
            received = self.line.recv(65536)
        except OSError:
            received = b""
        if not received:
            raise GuestLost("the guest stopped")
        for frame in self._decoder.feed(received):
            self._take(frame)

    def _ask(self, frame: Frame) -> None:
        self._unanswered += 1
        try:
            self.line.sendall(frame.encode())
        except OSError:
            raise GuestLost("the guest stopped") from None
        if not self._receive_until(lambda: not self._unanswered, ANSWER_SECONDS + self.grace):
            raise Silence(f"the guest hung: its agent did not answer in {ANSWER_SECONDS} s")

    def _take(self, frame: Frame) -> None:
        if frame.kind == "hello":
            self._greeted = True
        elif frame.kind == "ok":
            self._unanswered -= 1
            self._guest_time = int(frame.payload) / 1e6 if frame.payload.isdigit() else 0
        elif frame.kind == "end":
            self._files.append(bytearray())
        elif frame.kind == "exit":
            self._job.status = int(frame.payload) if frame.payload.isdigit() else 255
        elif frame.kind != "data" and self._job.on_output:
            self._job.on_output(frame.kind, frame.payload)
        else:
            buffers = {"data": self._files[-1], "out": self._job.stdout, "err": self._job.stderr}
            buffers[frame.kind] += frame.payload
            if len(buffers[frame.kind]) > OUTPUT_MAX:
                raise GuestLost(f"the guest sent more than {OUTPUT_MAX // MIB} MB of output")
