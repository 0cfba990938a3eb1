"""`make soak`: QEMU's LSI model hangs when busy disks share it. Ours must not."""

import json

import pytest

from bufferlab.vm.assembly import assemble
from bufferlab.vm.counters import snapshot
from bufferlab.vm.supervisor import boot

SECONDS = 10
STALL_SECONDS = 10
JOBS = f"""
[global]
time_based
runtime={SECONDS}
size=24m
thread
[system]
filename=/dev/sda
rw=randread
direct=1
[engine]
filename=/dev/sdc
rw=randread
direct=1
numjobs=2
""" + "".join(
    f"[read-{disk}]\nfilename=/dev/{device}\nrw=randread\ndirect=1\nbs=16k\nnumjobs=2\n"
    f"[write-{disk}]\nfilename=/{disk}/soak\nrw=randwrite\nfsync=1\n"
    for disk, device in (("data1", "sdd1"), ("data2", "sde1"), ("scratch", "sdf1"))
)


@pytest.mark.slow
@pytest.mark.parametrize("number", range(1, 21))
def test_no_disk_stalls(lab, number):
    with boot(assemble(lab.image())) as guest:
        guest.put("/tmp/jobs", JOBS)
        before = snapshot(guest)
        # RAM is filled first; a reader then keeps the swap disk busy both ways.
        guest.run("mount -o remount,size=2g /tmp; bufferlab-probe write /tmp/hog 1048576 800")
        output = guest.run(
            "(while :; do cat /tmp/hog; done >/dev/null 2>&1) & "
            "in-engine fio --output-format=json /tmp/jobs; kill $!"
        )
        counts = snapshot(guest).since(before)
        guest.require_health()
    jobs = json.loads(output[output.index("{") :])["jobs"]
    slowest = (
        max(job[way]["lat_ns"]["max"] for job in jobs for way in ("read", "write", "sync")) / 1e9
    )
    requests = sum(count for name, count in counts.items() if name.endswith(("_reads", "_writes")))
    print(f"boot {number}: {requests} requests, {counts['swap_in_pages']} pages swapped in, "
          f"slowest {slowest:.2f} s")  # fmt: skip
    assert all(
        job["error"] == 0 and job["read"]["total_ios"] + job["write"]["total_ios"] for job in jobs
    )
    assert counts["swap_in_pages"] > 1000 and counts["swap_out_pages"] > 1000
    assert slowest < STALL_SECONDS
