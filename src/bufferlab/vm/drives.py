"""The drives that QEMU models: their speed, what the kernel is told of them, and their totals."""

from collections import Counter

from bufferlab.model.machine import DEVICE_NAMES, device_of
from bufferlab.model.settings import Settings
from bufferlab.vm.guest import Guest

REQUEST_COUNTS = ("reads", "read_bytes", "writes", "write_bytes")


def describe_to_kernel(guest: Guest, settings: Settings) -> None:
    """Gives the kernel the queue settings that real drives would report, if it has sysfs."""
    if not (guest.assembly.has_sysfs and (drive := settings.drive_model)):
        return
    files = {
        "queue/rotational": int(bool(drive.rpm)),
        "queue/scheduler": "mq-deadline" if drive.rpm else "none",
        "queue/write_cache": "write back" if drive.rpm else "write through",
    }
    if settings.controller != "lsi":  # That one's is fixed at 1.
        files["device/queue_depth"] = drive.queue_depth
    writes = "; ".join(f"echo {value} >$disk/{file}" for file, value in files.items())
    guest.run(f"cd /sys/block; for disk in {' '.join(DEVICE_NAMES.values())}; do {writes}; done")
    if settings.swap and not drive.rpm:  # Swap looks at its disk only when it is turned on.
        guest.run(f"swapoff {device_of('swap')}; swapon {device_of('swap')}")


def slow_down(guest: Guest, settings: Settings) -> None:
    """Starts the drive model. On the virtual clock it has run since the boot."""
    if guest.agent.virtual:
        return
    model = drive.for_emulator if (drive := settings.drive_model) else ""
    for role in DEVICE_NAMES:
        guest.ask_qemu("qom-set", path=f"disk-{role}", property="timing", value=model)


def totals(guest: Guest) -> Counter[tuple[str, str]]:
    """Gives QEMU's REQUEST_COUNTS, `modelled`, `late` and `busy_ns`, by disk role and name."""
    disks = {
        r: guest.ask_qemu("qom-get", path=f"disk-{r}", property="totals") for r in DEVICE_NAMES
    }
    return Counter({(r, name): n for r, counts in disks.items() for name, n in counts.items()})
