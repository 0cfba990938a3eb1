"""Checks that the guest is the machine that was asked for."""

import re
import time

from bufferlab.base.errors import LabError
from bufferlab.base.sizes import MIB
from bufferlab.conformance.expect import expect, expect_between
from bufferlab.inputs.settings import read_settings
from bufferlab.vm import drives, procfs, storage, tuning
from bufferlab.vm.guest import Guest

_PCI_IDS = {"lsi": (0x1000, 0x0012), "virtio-scsi": (0x1AF4, 0x1004)}


def the_cpus_are_the_machines(guest: Guest) -> str:
    machine, cpus = guest.assembly.machine, guest.assembly.settings.cpus
    cpuinfo = guest.read("/proc/cpuinfo")
    models = re.findall(r"^model name\s*: (.*)", cpuinfo, re.M)
    expect("the CPUs", [machine.cpu_name in model for model in models], [True] * cpus)
    flags = re.findall(r"^flags\s*: (.*)", cpuinfo, re.M)[0].split()
    expect("their flags", {flag: flag in flags for flag in machine.cpu_flags}, machine.cpu_flags)
    control = guest.ask_qemu("human-monitor-command", **{"command-line": "info registers"})
    expect("CR4's PAE bit", int(re.findall(r"CR4=(\w+)", control)[0], 16) >> 5 & 1, 1)
    return f"{cpus} x {models[0]}"


def memory_and_swap(guest: Guest) -> str:
    memory = procfs.parse_meminfo(guest.read("/proc/meminfo"))
    ram, swap = guest.assembly.settings.ram // MIB, guest.assembly.settings.swap // MIB
    expect_between("MB of RAM left by the kernel", memory["MemTotal"] / 1024, 0.951 * ram, ram)
    expect_between("MB of swap", memory["SwapTotal"] / 1024, swap - 1, swap)
    expect("the swap device", guest.read("/proc/swaps").splitlines()[1].split()[0], "/dev/sdb")
    return f"{memory['MemTotal'] // 1024} MB of {ram}, and {memory['SwapTotal'] // 1024} MB of swap"


def six_scsi_disks_and_no_network(guest: Guest) -> str:
    hosts = re.findall(r"^Host: (\w+)", guest.read("/proc/scsi/scsi"), re.M)
    expect("SCSI disks, and controllers with one", (len(hosts), len(set(hosts))), (6, 6))
    devices = guest.ask_qemu("query-pci")[0]["devices"]
    kind = guest.assembly.settings.controller
    controllers = [d for d in devices if (d["id"]["vendor"], d["id"]["device"]) == _PCI_IDS[kind]]
    expect(f"{kind} controllers", len(controllers), 6)
    expect("network cards", [d for d in devices if d["class_info"]["class"] >> 8 == 2], [])
    for role, device in (("data1", "/dev/sdd1"), ("data2", "/dev/sde1")):
        wanted = device, guest.assembly.machine.filesystem_of(role)
        expect(f"the mount of /{role}", storage.mounted(guest, role)[:2], wanted)
    expect(
        "whether the system disk takes a write", guest.attempt("echo >/written").status != 0, True
    )
    return f"sda to sdf, each on its own {kind} controller"


def a_disk_keeps_to_its_rate(guest: Guest) -> str:
    """Checks a drive of a fixed rate.

    A busy host can make the reads slower, but not the drive's own time for them.
    """
    iops, reads = 120, 240
    guest.run(f"bufferlab-probe write /data1/slow 4096 {reads}")
    drives.slow_down(guest, read_settings({"disk_speed": f"{iops} iops"}))
    try:
        before, began = drives.totals(guest), float(guest.read("/proc/uptime").split()[0])
        guest.run("bufferlab-probe direct /data1/slow 4096")
        seconds = float(guest.read("/proc/uptime").split()[0]) - began
    finally:
        drives.slow_down(guest, guest.assembly.settings)
    done = drives.totals(guest) - before
    expect_between("reads", done["data1", "reads"], reads, reads + 8)
    service_ms = done["data1", "busy_ns"] / 1e6 / max(1, done["data1", "modelled"])
    expect_between("the drive's ms for each", service_ms, 0.99 * 1000 / iops, 1.01 * 1000 / iops)
    expect_between("reads a second", reads / seconds, 0, iops * 1.05)
    return f"{service_ms:.2f} ms for each of {reads} reads, and {reads / seconds:.0f} a second"


def the_guest_keeps_the_hosts_time(guest: Guest) -> str:
    """Checks the guest's clock against the host's.

    Each reading lies between two of the host's, however slow the host is.
    """

    def reading() -> tuple[float, float, float]:
        return time.monotonic(), float(guest.read("/proc/uptime").split()[0]), time.monotonic()

    first = reading()
    guest.run("sleep 2")
    last = reading()
    passed, least, most = last[1] - first[1], last[0] - first[2], last[2] - first[0]
    expect_between("seconds by the guest's clock", passed, 0.95 * least, 1.05 * most)
    return f"{passed:.2f} s of the guest's in {most:.2f} s of the host's"


def bdflush_is_set_and_read_back(guest: Guest) -> str:
    tuning.apply(guest, read_settings({"bdflush": {"nfract": 17, "interval": 700}}))
    native, ratio, interval = guest.agent.read_files(
        *(
            f"/proc/sys/vm/{name}"
            for name in ("bdflush", "dirty_background_ratio", "dirty_writeback_centisecs")
        )
    )
    found = native.split()[0:5:4] if native else [ratio.strip(), interval.strip()]
    expect("nfract and interval", found, ["17", "700"])
    try:
        tuning.apply(guest, read_settings({"bdflush": {"nfract": 101}}))
    except LabError:
        return "nfract 17 and interval 700 took effect; nfract 101 was noticed not to"
    raise LabError("nfract = 101 is out of range, and was reported as in effect")


CHECKS = (
    the_cpus_are_the_machines,
    memory_and_swap,
    six_scsi_disks_and_no_network,
    a_disk_keeps_to_its_rate,
    the_guest_keeps_the_hosts_time,
    bdflush_is_set_and_read_back,
)
