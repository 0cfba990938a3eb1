"""On the virtual clock, the same inputs give the same digits, whatever the host does."""

import json
import time
from dataclasses import replace

import pytest
from guests import SWAPPING, figures
from helpers import bufferlab, pause_qemu

from bufferlab.bench.hosts import busy_loops
from bufferlab.lab.lab import Lab
from bufferlab.measure import filling
from bufferlab.model.profile import load_profile
from bufferlab.vm import line, qemu
from bufferlab.vm.assembly import assemble
from bufferlab.vm.counters import snapshot
from bufferlab.vm.supervisor import boot


def pause_in_the_window(phase):
    if phase == "measuring":
        pause_qemu(2)


@pytest.mark.parametrize("profile", ["default", "modern"])
def test_a_swapping_guest_with_many_requests_in_flight_repeats_on_a_hostile_host(
    profile, monkeypatch
):
    """Reclaim reads the accessed bits, which show any difference in the emulator's own caches."""
    lab = Lab(load_profile(profile))
    values = {name: value for name, value in SWAPPING.items() if name != "cpu_speed"}
    calm = figures(lab, **values)
    found = calm["results"]
    swapped = found["swap_in_pages"] + found["swap_out_pages"]
    assert min(swapped, found["data_reads"], found["instructions"]) > 0
    assert found["late_requests"] == 0 < found["modelled_requests"]

    # Another host's code for the same guest has another size, and is thrown away at other times.
    monkeypatch.setattr(qemu, "TRANSLATIONS_MB", 24)
    with busy_loops(2):
        assert figures(lab, pause_in_the_window, **values) == calm


@pytest.mark.parametrize(
    "values",
    [
        {"dataset": "tiny", "cache": "8M", "clients": 4},
        {"engine": "postgres", "workload": "pgbench", "clients": 4},
        {"workload": "sysbench", "clients": 4},
    ],
    ids=["lab", "pgbench", "sysbench"],
)
def test_each_workload_repeats_on_the_lsi_controller(lab, values):
    """A replay is in tests/guest/campaign/test_reproduce.py."""
    values = {"transactions": 12, "warmup_seconds": 0, **values}
    first = figures(lab, **values)
    assert first == figures(lab, pause_in_the_window, **values)
    assert first["results"]["late_requests"] == 0 < first["results"]["log_writes"]


def test_each_repetition_has_a_boot_of_its_own(lab):
    command = "head -c 8 /dev/urandom | od -An -tu4 | awk '{ print \"drawn=\" $1 }'"
    first, again, second = (figures(lab, repetition=n, command=command) for n in (1, 1, 2))
    assert first == again and first["results"]["out_drawn"] != second["results"]["out_drawn"]


def test_each_repetition_has_a_fill_of_its_own(lab, monkeypatch):
    class Filled(Exception):
        pass

    def note(_database, pieces):
        raise Filled(pieces)

    monkeypatch.setattr(filling, "into_page_cache", note)
    orders = []
    for repetition in (1, 2):
        with pytest.raises(Filled) as filled:
            figures(lab, repetition=repetition, dataset="tiny", cache="8M")
        orders.append(filled.value.args[0])
    assert len(orders[0]) == len(orders[1]) > 1 and orders[0] != orders[1]


def test_exec_prints_the_same(lab):
    script = "date; cat /proc/uptime /proc/interrupts; head -c 9 /dev/urandom | md5sum"
    arguments = ("exec", "--set", "clock=virtual", "--json", "--", "sh", "-c", script)
    first, second = bufferlab(*arguments), bufferlab(*arguments)
    assert first.returncode == 0 and first.stdout == second.stdout
    assert json.loads(first.stdout)["counters"]["instructions"] > 0


def test_the_serial_port_of_linux_2_4_is_as_exact_with_6_1_standing_in(lab, monkeypatch):
    content = bytes(range(256)) * 20

    def observed():
        assembly = replace(assemble(lab.image(), lab.settings({})), period_platform=True)
        with boot(assembly) as guest:
            before = snapshot(guest)
            job = guest.attempt("tee /data1/f; sync; cat /proc/interrupts >&2", stdin=content)
            return bytes(job.stdout), bytes(job.stderr), snapshot(guest).since(before)

    first = observed()
    assert first[0] == content and b"ttyS1" in first[1] and first[2]["data_busy_us"] > 0

    receive = line.TurnLine.receive

    def slowly(self, seconds):
        time.sleep(0.001)
        return receive(self, seconds)

    monkeypatch.setattr(line.TurnLine, "receive", slowly)
    assert observed() == first


LOOP = "awk 'BEGIN { for (i = 0; i < 20000; i++); }'"


def test_cpus_that_have_work_run_at_once_at_their_speed(lab):
    def run(cpus, mips):
        both = f"taskset 1 {LOOP} & taskset {1 << (cpus - 1)} {LOOP}; wait"
        return figures(lab, command=both, cpus=cpus, cpu_speed=f"{mips} mips")["results"]

    for cpus, mips in ((1, 100), (2, 100), (2, 300)):
        found = run(cpus, mips)
        speed = found["instructions"] / found["seconds"] / 1e6
        assert speed == pytest.approx(cpus * mips, rel=0.1)


def test_a_64_bit_kernel_copies_pages_whose_low_address_bits_are_a_programs_too():
    """BusyBox lies at 4M, and so do some of these pages, counted from the start of the RAM."""
    command = (
        "dd if=/dev/zero of=/data2/zeros bs=64k count=2000; "
        r"echo not_zero=$(tr -d '\0' </data2/zeros | wc -c)"
    )
    found = figures(Lab(load_profile("modern")), command=command, ram="128M")["results"]
    assert found["out_not_zero"] == 0 < found["data_write_bytes"]
