"""The host's side of the guest's agent: run one job at a time, and read files meanwhile."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bufferlab.base.errors import BadInput, GuestLost
from bufferlab.base.sizes import MIB
from bufferlab.vm.line import Line, Silence, TurnLine
from bufferlab.vm.protocol import (
    SCRIPT_MAX,
    SERIAL_FRAME_MAX,
    Frame,
    FrameDecoder,
    split_into_frames,
)

ANSWER_SECONDS = 120
OUTPUT_MAX = 1024 * MIB


@dataclass
class Job:
    stdout: bytearray = field(default_factory=bytearray)
    """So far."""
    stderr: bytearray = field(default_factory=bytearray)
    """So far."""
    status: int | None = None
    """None while it runs."""
    began: float = 0
    """On the chosen clock."""
    on_output: Callable[[str, bytes], None] | None = None
    """Takes the output as it comes, in place of the two buffers."""

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace")


class Agent:
    def __init__(self, line: Line, frame_max: int = SERIAL_FRAME_MAX) -> None:
        self.frame_max = frame_max
        """The most bytes that the guest's port takes at once."""
        self.line, self.stopwatch, self.grace = line, line.stopwatch, line.grace
        self.virtual = isinstance(line, TurnLine)
        self._decoder = FrameDecoder()
        self._greeted = False
        self._unanswered = 0
        self._files = [bytearray()]
        self._job = Job(status=0)

    def now(self) -> float:
        """Gives the time on the chosen clock."""
        return self.line.now()

    def await_greeting(self, timeout: float) -> None:
        if not self._receive_until(lambda: self._greeted, timeout):
            raise Silence(f"the guest did not finish booting in {timeout:.0f} s")

    def start(self, script: str, job: Job | None = None) -> Job:
        text = script.encode(errors="surrogateescape")
        if len(text) > SCRIPT_MAX or b"\0" in text:
            raise BadInput(
                f"a guest command must be under {SCRIPT_MAX} bytes, with no NUL",
                hint="put it in a file, and copy that in with --copy-in",
            )
        for frame in split_into_frames("script", text, self.frame_max):
            self._ask(frame)
        self._job = job or Job()
        self._ask(Frame("run"))
        self._job.began = self.now()
        return self._job

    def send_input(self, content: bytes) -> None:
        for frame in split_into_frames("input", content, self.frame_max):
            self._ask(frame)

    def close_input(self) -> None:
        self._ask(Frame("close"))

    def read_files(self, *paths: str) -> list[str]:
        """Reads files of the guest. One that is missing reads as empty."""
        self._files = [bytearray()]
        self._ask(Frame("read", "".join(f"{path}\n" for path in paths).encode()))
        return [content.decode(errors="replace") for content in self._files[:-1]]

    def wait_until(self, condition: Callable[[], bool], seconds: float) -> bool:
        """Lets up to that much time pass on the chosen clock."""
        end = self.now() + seconds
        while not condition() and (left := end - self.now()) > 0:
            self.listen(left)
        return condition()

    def listen(self, seconds: float) -> None:
        """Takes what the guest says next, if it does so within that time."""
        for frame in self._decoder.feed(self.line.receive(seconds)):
            self._take(frame)

    def _receive_until(self, condition: Callable[[], bool], timeout: float) -> bool:
        """Takes frames until the condition holds.

        The deadline is on the host's time, since a hung guest's clock may do anything.
        """
        deadline = self.stopwatch.read() + timeout + self.grace
        while not condition() and self.stopwatch.read() < deadline:
            self.listen(timeout)
        return condition()

    def _ask(self, frame: Frame) -> None:
        self._unanswered += 1
        self.line.send(frame.encode())
        if not self._receive_until(lambda: not self._unanswered, ANSWER_SECONDS):
            raise Silence(f"the guest hung: its agent did not answer in {ANSWER_SECONDS} s")

    def _take(self, frame: Frame) -> None:
        if frame.kind == "hello":
            self._greeted = True
        elif frame.kind == "ok":
            self._unanswered -= 1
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
