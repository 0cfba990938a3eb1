"""The host's side of the conversation with the guest's replayer, as its leader.h describes it."""

from collections.abc import Callable, Iterable, Iterator

from bufferlab.base.errors import LabError
from bufferlab.vm.agent import Agent, Job

OUTPUT_KEPT = 20_000
_BATCH_MAX = 30_000
_FRAMES_A_BATCH = 4  # Linux 2.4's frames are small, and so are its pipes.


class Listener:
    """Takes what the replayer says, in whatever pieces it arrives."""

    def __init__(
        self,
        on_results: Callable[[bytes], None],
        on_sample: Callable[[float, dict[str, int]], None],
        output: bytearray,
    ) -> None:
        self.counters: list[dict[str, int]] = []
        """The engine's, before the step and then after it."""
        self.seconds: float | None = None
        """The step's length, once it is done."""
        self.queued = 0.0
        """The seconds by which its transactions began late, in all."""
        self.during: list[float] = []
        """When the script's `during` began and ended."""
        self.has_during_failed = False
        """It is not raised on hearing, since the guest must still answer a question: why?"""
        self.is_ready = self.wants_more = False
        self._on_results, self._on_sample, self._output = on_results, on_sample, output
        self._pending, self._rows = bytearray(), dict[str, int]()

    def hear(self, content: bytes) -> None:
        self._pending += content
        while (end := self._pending.find(b"\n")) >= 0:
            line = self._pending[:end].decode(errors="replace")
            try:
                words = line.split("\t" if line.startswith("row") else " ")
                stop = end + 1 + (int(words[1]) if words[0] in ("results", "output") else 0)
                if len(self._pending) < stop:
                    return
                self._take(words, bytes(self._pending[end + 1 : stop]))
            except (ValueError, LookupError):
                raise LabError("cannot read the replayer's output", log_tail=line[:600]) from None
            del self._pending[:stop]

    def _take(self, words: list[str], payload: bytes) -> None:
        match words:
            case ["results", _]:
                self._on_results(payload)
            case ["output", _]:
                self._output[:] = (self._output + payload)[-OUTPUT_KEPT:]
            case ["row", name, value]:
                self._rows[name.strip()] = int(value.strip() or 0)
            case ["counters"]:
                self.counters.append(self._rows)
                self._rows = {}
            case ["sample", time]:
                self._on_sample(float(time), self._rows)
                self._rows = {}
            case ["more"]:
                self.wants_more = True
            case ["ready"]:
                self.is_ready = True
            case ["during", time]:
                self.during.append(float(time))
            case ["during", _, "failed"]:
                self.has_during_failed = True
            case ["done", seconds, queued]:
                self.seconds, self.queued = float(seconds), float(queued)
            case _:
                raise ValueError


class Leader(Listener):
    def __init__(
        self,
        agent: Agent,
        on_results: Callable[[bytes], None],
        on_sample: Callable[[float, dict[str, int]], None],
        output: bytearray,
        in_order: bool = False,
    ) -> None:
        super().__init__(on_results, on_sample, output)
        self._agent, self._in_order, self._is_stopped = agent, in_order, False
        self._batches: Iterator[bytes] = iter(())

    def start(self, command: str, script: str = "", lines: Iterable[tuple[int, bytes]] = ()) -> Job:
        """Starts it. Each line comes with its client's number."""

        def on_output(kind: str, content: bytes) -> None:
            if kind == "out":
                self.hear(content)
            else:
                job.stderr += content

        size = min(_BATCH_MAX, _FRAMES_A_BATCH * self._agent.frame_max)
        self._batches = batches(lines, size, self._in_order)
        job = Job(on_output=on_output)
        self._agent.start(command, job=job)
        if script:
            self._send("script", script.encode(errors="surrogateescape"))
        return job

    def feed(self) -> None:
        """Sends the lines that it has asked for."""
        while self.wants_more and not self._is_stopped and self.seconds is None:
            self.wants_more = False
            if batch := next(self._batches, b""):
                self._send("feed", batch)
            else:
                self.say("fed")

    def stop(self) -> None:
        if not self._is_stopped and self.seconds is None:
            self._is_stopped = True
            self.say("stop")

    def say(self, word: str) -> None:
        self._agent.send_input(f"{word}\n".encode())

    def _send(self, word: str, content: bytes) -> None:
        self._agent.send_input(f"{word} {len(content)}\n".encode() + content)


def batches(
    lines: Iterable[tuple[int, bytes]], size: int, in_order: bool = False
) -> Iterator[bytes]:
    """Packs lines by client, as feed.h describes. A long line goes on in the next batch."""

    def packed() -> bytes:
        return b"".join(b"%d %d\n%b" % (key[0], len(x), bytes(x)) for key, x in pieces.items())

    pieces, room = dict[tuple[int, int], bytearray](), size
    for number, (client, line) in enumerate(lines):
        at = 0
        while at < len(line):
            part = line[at : at + room]
            pieces.setdefault((client, number if in_order else 0), bytearray()).extend(part)
            at, room = at + len(part), room - len(part)
            if not room:
                yield packed()
                pieces, room = {}, size
    if pieces:
        yield packed()
