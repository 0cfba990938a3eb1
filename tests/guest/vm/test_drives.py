"""Each kind of drive, as a program in the guest meets it. The times are on the virtual clock."""

import json
import random
import statistics
from contextlib import contextmanager

import pytest

from bufferlab.bench.real_drives import Request, service_times
from bufferlab.measure.prepared import prepared
from bufferlab.vm import drives
from bufferlab.vm.counters import snapshot

RANDOM_READS = [Request("R", 8 * at, 8, 0) for at in random.Random(1).sample(range(2_200_000), 300)]


@contextmanager
def guest_with(lab, **values):
    settings = lab.settings(values)
    with prepared(lab.image(), None, settings) as database:
        drives.slow_down(database.guest, settings)
        yield database.guest


def reads_a_second(guest, depth):
    fio = "in-engine fio --output-format=json --name=x --filename=/dev/sde --direct=1 --rw=randread"
    output = guest.run(f"{fio} --norandommap --ioengine=libaio --iodepth={depth} --number_ios=500")
    return json.loads(output[output.index("{") :])["jobs"][0]["read"]["iops"]


@pytest.mark.parametrize("controller", ["lsi", "virtio-scsi"])
def test_a_period_drive_seeks_and_a_commit_waits_for_its_platter(lab, controller):
    with guest_with(lab, controller=controller) as guest:
        assert guest.read("/sys/block/sde/queue/rotational") == "1\n"
        before = snapshot(guest)
        assert statistics.fmean(service_times(guest, RANDOM_READS)) == pytest.approx(8.8, rel=0.06)
        counts = snapshot(guest).since(before)
        assert counts["data_busy_us"] == pytest.approx(300 * 8800, rel=0.06)
        assert counts["late_requests"] == 0 and counts["modelled_requests"] >= 300

        guest.run("bufferlab-probe write /scratch/log 4096")
        before = snapshot(guest)
        commit = "dd if=/dev/zero of=/scratch/log bs=4096 count=1 conv=notrunc,fsync"
        guest.run(f"for round in $(seq 20); do {commit}; done")
        assert snapshot(guest).since(before)["log_busy_us"] > 20 * 3000
        near = [Request("R", request.sector // 8, 8, 0) for request in RANDOM_READS]
        assert 5 < statistics.fmean(service_times(guest, near, "swap")) < 7


@pytest.mark.parametrize(("drive", "milliseconds"), [("ssd", 0.077), ("nvme", 0.058)])
def test_a_solid_drive_is_quick_and_serves_requests_in_parallel(lab, drive, milliseconds):
    with guest_with(
        lab, disk_speed=drive, controller="virtio-scsi", cpu_speed="1000 mips"
    ) as guest:
        assert guest.read("/sys/block/sde/queue/rotational") == "0\n"
        assert guest.run("dmesg | grep 'swap on'").split()[-1] == "SS", "swap takes it for solid"
        found = statistics.median(service_times(guest, RANDOM_READS))
        assert milliseconds < found < milliseconds + 0.02  # The kernel's own part.
        assert reads_a_second(guest, depth=16) > 3000 / milliseconds


def test_a_rate_is_a_service_time_however_many_wait(lab):
    with guest_with(lab, disk_speed=" 40 IOPS", controller="virtio-scsi") as guest:
        assert service_times(guest, RANDOM_READS[:5]) == pytest.approx([25] * 5, rel=0.01)
        assert reads_a_second(guest, depth=16) == pytest.approx(40, rel=0.01)


def test_a_drive_file_on_the_hosts_clock_and_requests_that_the_host_cannot_keep_up_with(
    lab, tmp_path
):
    """A busy host can only make these slower, and later."""
    path = tmp_path / "mine.toml"
    path.write_text("read_overhead_ms = 30\nwrite_overhead_ms = 0.001")
    with guest_with(lab, disk_speed=str(path), clock="host") as guest:
        assert min(service_times(guest, RANDOM_READS[:10])) >= 30
        before = snapshot(guest)
        service_times(guest, [Request("W", 0, 8, 0)] * 10)
        assert snapshot(guest).since(before)["late_requests"] >= 10
