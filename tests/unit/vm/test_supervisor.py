import subprocess
import sys
from types import SimpleNamespace

import pytest

from bufferlab.base.errors import EmulatorLost
from bufferlab.vm.qemu import AGENT_SOCKET, QMP_SOCKET
from bufferlab.vm.supervisor import attach

# Answers so many of the monitor's commands, closes its sockets, and only later has a status.
SLOW_TO_END = """
import json, os, resource, socket, sys, time
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
servers = [socket.create_server(name, family=socket.AF_UNIX) for name in sys.argv[1:3]]
agent, monitor = (server.accept()[0] for server in servers)
monitor.sendall(b'{"QMP": {"version": {"qemu": {"major": 10, "minor": 0, "micro": 0}, '
                b'"package": ""}, "capabilities": []}}\\n')
for _ in range(int(sys.argv[3])):
    asked = json.loads(monitor.recv(4096))
    answer = {"return": {}} | {key: asked[key] for key in asked.keys() & {"id"}}
    monitor.sendall(json.dumps(answer).encode() + b"\\n")
if sys.argv[3] == "2":
    agent.recv(4096)
agent.close(), monitor.close()
time.sleep(0.6)
exec(sys.argv[4])
"""


@pytest.mark.parametrize("answers", [0, 1, 2], ids=["greeting", "monitor", "agent"])
@pytest.mark.parametrize(
    ("end", "cause"),
    [("os.abort()", "QEMU aborted"), ("os.kill(os.getpid(), 9)", "QEMU was killed by signal 9")],
)
def test_a_qemu_that_is_slow_to_end_is_not_taken_for_the_guest(tmp_path, answers, end, cause):
    settings = SimpleNamespace(clock="virtual", accelerator="tcg")
    assembly = SimpleNamespace(settings=settings, gdb_port=None, virtio_agent=True)
    command = [sys.executable, "-c", SLOW_TO_END, AGENT_SOCKET, QMP_SOCKET, str(answers), end]
    with (
        subprocess.Popen(command, cwd=tmp_path) as process,
        pytest.raises(EmulatorLost, match=cause),
        attach(assembly, tmp_path, process),
    ):
        pass
