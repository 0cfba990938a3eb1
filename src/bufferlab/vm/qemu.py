"""The one function that makes an assembly into QEMU's arguments."""

from bufferlab.base.sizes import MIB
from bufferlab.model.machine import DEVICE_NAMES
from bufferlab.vm.assembly import Assembly

# Names in the folder that QEMU runs in. Nothing that a user named reaches a QEMU option.
KERNEL_FILE = "kernel"
CONSOLE_LOG = "console.log"
CONSOLE_SOCKET = "console.sock"
AGENT_SOCKET = "agent.sock"
QMP_SOCKET = "qmp.sock"


def qemu_options(assembly: Assembly) -> list[tuple[str, ...]]:
    machine, settings = assembly.machine, assembly.settings
    acpi = assembly.kernel.acpi and not assembly.period_platform
    options: list[tuple[str, ...]] = [
        ("-nodefaults",),  # Among them, a network card.
        ("-no-user-config",),
        ("-machine", machine.board + ("" if acpi else ",acpi=off")),
        ("-accel", "kvm" if settings.accelerator == "kvm" else "tcg,thread=multi"),
        ("-cpu", machine.cpu),
        # Linux 2.4 finds CPUs in the MP table, which has one entry for each socket.
        ("-smp", f"{settings.cpus},sockets={settings.cpus},cores=1,threads=1"),
        ("-m", f"{settings.ram // MIB}M"),
        ("-display", "none"),
        ("-no-reboot",),  # With panic=1, a panic ends QEMU.
        ("-kernel", KERNEL_FILE),
        ("-append", _kernel_command_line(assembly)),
        ("-chardev", f"socket,id=console,path={CONSOLE_SOCKET},server=on,wait=off,"
                     f"logfile={CONSOLE_LOG}"),
        ("-chardev", f"socket,id=agent,path={AGENT_SOCKET},server=on,wait=off"),
        ("-serial", "chardev:console"),
        ("-serial", "chardev:agent"),
        ("-qmp", f"unix:{QMP_SOCKET},server=on,wait=off"),
        ("-S",),  # Paused until the host has attached, so that it misses nothing.
    ]  # fmt: skip
    if assembly.gdb_port is not None:
        options.append(("-gdb", f"tcp:127.0.0.1:{assembly.gdb_port}"))
    kept = {disk.role for disk in assembly.disks if disk.keep_writes}
    for slot, role in enumerate(DEVICE_NAMES):
        options += _disk_options(role, slot, settings.controller, role in kept)
    return options


def _kernel_command_line(assembly: Assembly) -> str:
    words = ["root=/dev/sda rootfstype=ext2 ro init=/sbin/bufferlab-init console=ttyS0 panic=1"]
    if assembly.period_platform:
        words.append("bufferlab_no_sysfs=1")
    if not assembly.settings.swap:
        words.append("bufferlab_no_swap=1")
    return " ".join([*words, assembly.kernel.command_line])


def _disk_options(
    role: str, slot: int, controller: str, keep_writes: bool
) -> list[tuple[str, ...]]:
    # snapshot=on is a qcow2 overlay that QEMU unlinks at once, so not even kill -9 leaves it.
    # With cache=unsafe a commit costs a throttled write, and never the host's fsync.
    layer = "format=raw" if role == "swap" else "format=qcow2"
    if role != "swap" and not keep_writes:
        layer += ",snapshot=on"
    model = "virtio-scsi-pci" if controller == "virtio-scsi" else "lsi53c895a"
    return [
        ("-drive", f"id={role},if=none,file={role}-disk,{layer},cache=unsafe,werror=report"),
        # A controller for each disk: QEMU's LSI model hangs when busy disks share one.
        ("-device", f"{model},id=bus-{role},addr={slot + 3}"),
        ("-device", f"scsi-hd,bus=bus-{role}.0,scsi-id=0,drive={role},serial={role}"),
    ]
