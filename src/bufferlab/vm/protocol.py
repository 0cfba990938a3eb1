"""The frames of the agent's line. The guest's half, and their meaning, is in agent.c."""

import re
from dataclasses import dataclass

from bufferlab.base.errors import GuestLost

FRAME_MAX = 32000
SCRIPT_MAX = 131000
SERIAL_FRAME_MAX = 448
"""Linux 2.4's terminal buffer holds 512 bytes, and drops what comes after."""
_HEADER_MAX = 32
_HEADER = re.compile(rb"(hello|ok|out|err|exit|data|end) ([0-9]{1,5})")


@dataclass(frozen=True)
class Frame:
    kind: str
    """A word of the agent's protocol."""
    payload: bytes = b""
    """What follows it."""

    def encode(self) -> bytes:
        return f"{self.kind} {len(self.payload)}\n".encode() + self.payload


def split_into_frames(kind: str, content: bytes, most: int) -> list[Frame]:
    return [Frame(kind, content[at : at + most]) for at in range(0, len(content), most)]


class FrameDecoder:
    """Takes the guest's bytes in whatever pieces they arrive."""

    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, received: bytes) -> list[Frame]:
        self._pending += received
        frames: list[Frame] = []
        while (end := self._pending.find(b"\n", 0, _HEADER_MAX)) >= 0:
            header = _HEADER.fullmatch(self._pending, 0, end)
            if not header or int(header[2]) > FRAME_MAX:
                raise self._garbled()
            kind, stop = header[1].decode(), end + 1 + int(header[2])
            if len(self._pending) < stop:
                return frames
            frames.append(Frame(kind, bytes(self._pending[end + 1 : stop])))
            del self._pending[:stop]
        if len(self._pending) >= _HEADER_MAX:
            raise self._garbled()
        return frames

    def _garbled(self) -> GuestLost:
        return GuestLost(
            f"the guest's agent line is garbled: {bytes(self._pending[:40])!r}",
            hint="nothing else in the guest may use the agent's port",
        )
