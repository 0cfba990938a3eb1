"""What the host does must not reach the virtual clock, and must be noticed on its own."""

import threading
import time

import psutil
import pytest

from bufferlab.base.errors import GuestLost, LabError
from bufferlab.measure.prepared import prepared
from bufferlab.measure.repetition import Repeater
from bufferlab.vm import agent


def pause_qemu(seconds):
    (qemu,) = (child for child in psutil.Process().children() if "qemu" in child.name())
    qemu.suspend()
    threading.Timer(seconds, qemu.resume).start()


def measured(lab, announce=lambda _: None, **values):
    settings = lab.settings({"dataset": "tiny", **values})
    repeater = Repeater(lab.image(), lab.dataset(settings), settings)
    return repeater.measure(1, 1, announce=announce)["results"]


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
        pause_qemu(4)
        assert uptime() - began < 0.1
        guest.run("sleep 100")
        assert uptime() - began == pytest.approx(100, abs=0.2)
        guest.ask_qemu("stop")
        began = None
        guest.run("true")
    assert began is None, "the pause was taken for a hang"


def test_a_paused_host_and_a_larger_swap_change_neither_timings_nor_counts(lab):
    def pause(phase):
        if phase == "measuring":
            threading.Timer(1, pause_qemu, [3]).start()

    values = {"cache": "16M", "transactions": 230, "warmup_seconds": 0}
    calm, paused = measured(lab, swap="512M", **values), measured(lab, pause, **values)
    assert paused["tps"] == pytest.approx(calm["tps"], rel=0.03)
    assert paused["db_logical_reads"] == pytest.approx(calm["db_logical_reads"], rel=0.005)
    assert not calm["cpu_limited"] and "host_load" not in calm


def test_on_the_hosts_clock_a_pause_fails_the_repetition(lab):
    def pause(phase):
        if phase == "measuring":
            threading.Timer(2, pause_qemu, [3]).start()

    with pytest.raises(LabError, match="the host stopped the guest"):
        measured(lab, pause, command="sleep 8", clock="host")


def test_a_busy_cpu_is_named_as_the_limit_and_an_idle_command_as_hung(lab):
    busy = measured(lab, command="awk 'BEGIN { for (i = 0; i < 200000; i++); }'")
    assert busy["cpu_limited"] and busy["wall_seconds"] > 0
    with pytest.raises(GuestLost, match="no disk or CPU work"):
        measured(lab, command="sleep 99999")
