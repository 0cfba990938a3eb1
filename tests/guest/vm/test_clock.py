"""What the host does must not reach the virtual clock, and must be noticed on its own."""

import threading
import time

import pytest
from helpers import pause_qemu

from bufferlab.base.errors import GuestLost, LabError
from bufferlab.measure.prepared import prepared
from bufferlab.measure.repetition import measure
from bufferlab.vm import agent, line


def measured(lab, announce=lambda _: None, **values):
    settings = lab.settings({"dataset": "tiny", **values})
    materials = lab.image(), lab.dataset(settings), settings
    return measure(*materials, seed=1, repetition=1, announce=announce)["results"]


def test_time_passes_for_the_guests_work_and_not_for_the_hosts(lab, monkeypatch):
    def uptime():
        return float(guest.read("/proc/uptime").split()[0])

    with (
        pytest.raises(GuestLost, match="hung"),
        prepared(lab.image(), None, lab.settings({})) as db,
    ):
        guest = db.guest
        began = uptime()
        time.sleep(3)
        monkeypatch.setattr(agent, "ANSWER_SECONDS", 2)
        monkeypatch.setattr(line, "TURN_SECONDS", 2)
        pause_qemu(4)
        assert uptime() - began < 0.1
        guest.run("sleep 100")
        assert uptime() - began == pytest.approx(100, abs=0.2)
        guest.ask_qemu("stop")
        began = None
        guest.run("true")
    assert began is None, "the pause was taken for a hang"


@pytest.mark.parametrize("then", ["sleep 99999", "while :; do :; done"])
def test_a_guest_whose_agent_is_silent_is_caught_whether_it_sleeps_or_spins(lab, monkeypatch, then):
    with (
        pytest.raises(GuestLost, match="did not answer"),
        prepared(lab.image(), None, lab.settings({})) as db,
    ):
        monkeypatch.setattr(agent, "ANSWER_SECONDS", 2)
        db.guest.agent.start(f"sleep 0.2; kill -STOP $PPID; {then}")
        db.guest.agent.wait_until(lambda: False, 0.3)
        db.guest.read("/proc/uptime")


def test_on_the_hosts_clock_a_pause_fails_the_repetition(lab):
    def pause(phase):
        if phase == "measuring":
            threading.Timer(2, pause_qemu, [3]).start()

    with pytest.raises(LabError, match="the host stopped the guest"):
        measured(lab, pause, command="sleep 8", clock="host")


def test_a_busy_cpu_is_named_as_the_limit_and_an_idle_command_as_hung(lab):
    busy = measured(lab, command="awk 'BEGIN { for (i = 0; i < 200000; i++); }'", cpus=1)
    assert busy["cpu_limited"] and busy["wall_seconds"] > 0 and "host_load" not in busy
    with pytest.raises(GuestLost, match="no disk or CPU work"):
        measured(lab, command="sleep 99999")
