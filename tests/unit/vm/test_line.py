"""The host's half of the turns, with a socket standing in for QEMU."""

import socket
import struct
import threading

from hypothesis import given
from hypothesis import strategies as st

from bufferlab.vm.line import TurnLine


@given(st.binary(max_size=300), st.binary(max_size=300), st.integers(1, 40))
def test_a_turn_carries_any_bytes_however_the_answer_is_cut(said, answered, piece):
    ours, theirs = socket.socketpair()
    heard = []

    def qemu():
        until, *_, length = struct.unpack("<18QI", theirs.recv(148, socket.MSG_WAITALL))
        heard.extend([until, theirs.recv(length, socket.MSG_WAITALL) if length else b""])
        answer = struct.pack("<18QI", 250_000_000, 77, *range(16), len(answered)) + answered
        for at in range(0, len(answer), piece):
            theirs.sendall(answer[at : at + piece])

    with ours, theirs:
        (thread := threading.Thread(target=qemu)).start()
        line = TurnLine(ours)
        line.send(said)
        assert line.receive(0.5) == answered
        thread.join()
    assert heard == [500_000_000, said] and (line.now(), line.work_done.instructions) == (0.25, 77)
