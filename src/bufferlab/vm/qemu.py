"""The one function that makes an assembly into QEMU's arguments."""

import os

from bufferlab.base import names
from bufferlab.base.errors import BadInput
from bufferlab.base.files import digest_of
from bufferlab.base.sizes import GIB, MIB
from bufferlab.model.machine import DEVICE_NAMES
from bufferlab.model.settings import Settings
from bufferlab.vm import ring
from bufferlab.vm.assembly import Assembly

# Names in the folder that QEMU runs in. Nothing that a user named reaches a QEMU option.
KERNEL_FILE = "kernel"
EMULATOR_FOLDER = "emulator"
CONSOLE_LOG = "console.log"
CONSOLE_SOCKET = "console.sock"
AGENT_SOCKET = "agent.sock"
QMP_SOCKET = "qmp.sock"
TURNS = "/chardevs/agent"
"""The object in QEMU that gives the guest its turns."""
TRANSLATIONS_MB = 768
"""Room for translated code. It changes how long the host takes, and no figure."""
SPEED_UPS = (
    *("spaces", "by-address", "strings", "lazy-eip", "hot-and-cold", "slots"),
    *("short-code", "stack", "links", "fewer-exits"),
)
"""In the order of SpeedUp, in QEMU's include/system/lockstep.h."""
WITHOUT = "BUFFERLAB_WITHOUT"
"""The variable that names those to turn off."""
# The guest's x87 sines are the host's, whose libm would round by the host's CPU.
QEMU_ENVIRONMENT = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-FMA4"}


def qemu_options(assembly: Assembly) -> list[tuple[str, ...]]:
    machine, settings = assembly.machine, assembly.settings
    acpi = assembly.kernel.acpi and not assembly.period_platform
    options: list[tuple[str, ...]] = [
        ("-nodefaults",),  # Among them, a network card.
        ("-no-user-config",),
        ("-L", f"{EMULATOR_FOLDER}/firmware"),
        ("-machine", machine.board + ("" if acpi else ",acpi=off")),
        *_clock_options(settings, assembly.task_hooks),
        ("-rtc", f"base={assembly.date.replace(' ', 'T')},clock=vm"),
        ("-cpu", machine.cpu),
        # Linux 2.4 finds CPUs in the MP table, which has one entry for each socket.
        ("-smp", f"{settings.cpus},sockets={settings.cpus},cores=1,threads=1"),
        *_memory_options(settings.ram),
        ("-display", "none"),
        ("-no-reboot",),  # With panic=1, a panic ends QEMU.
        ("-kernel", KERNEL_FILE),
        ("-append", _kernel_command_line(assembly)),
        ("-chardev", f"socket,id=console,path={CONSOLE_SOCKET},server=on,wait=off,"
                     f"logfile={CONSOLE_LOG}"),
        *_agent_line_options(settings),
        ("-serial", "chardev:console"),
        ("-qmp", f"unix:{QMP_SOCKET},server=on,wait=off"),
        ("-S",),  # Paused until the host has attached, so that it misses nothing.
    ]  # fmt: skip
    if assembly.gdb_port is not None:
        options.append(("-gdb", f"tcp:127.0.0.1:{assembly.gdb_port}"))
    kept = {disk.role for disk in assembly.disks if disk.keep_writes}
    for slot, role in enumerate(DEVICE_NAMES):
        options += _disk_options(role, slot, settings, role in kept)
    if assembly.virtio_agent:
        options.append(("-device", "virtio-serial-pci,max_ports=2,ioeventfd=off,addr=2"))
        options.append(("-device", "virtserialport,chardev=agent,nr=1"))
    else:
        options.append(("-serial", "chardev:agent"))
    if settings.trace:
        memory = f"memory-backend-file,id=ring,mem-path={ring.FILE},size={ring.BYTES},share=on"
        options.append(("-object", memory))
        options.append(("-device", "ivshmem-plain,memdev=ring,addr=9"))
    return options


def qemu_command(assembly: Assembly) -> list[str]:
    """Gives QEMU's command line, to be run in the folder that `lay_out` made."""
    program = str(assembly.emulator / assembly.machine.qemu)
    return [program, *(word for option in qemu_options(assembly) for word in option)]


def _agent_line_options(settings: Settings) -> list[tuple[str, ...]]:
    socket = f"socket,path={AGENT_SOCKET},server=on,wait=off"
    if settings.clock == "host":
        return [("-chardev", f"{socket},id=agent")]
    return [("-chardev", f"{socket},id=host"), ("-chardev", "turns,id=agent,chardev=host")]


def _memory_options(ram: int) -> list[tuple[str, ...]]:
    size = f"{ram // MIB}M"
    if ram <= 4 * GIB:  # A host that never overcommits would refuse reserve=off.
        return [("-m", size)]
    # Unreserved, a guest may have more RAM than the host, so long as it does not use it all.
    backend = f"memory-backend-ram,id=ram,size={size},reserve=off"
    return [("-m", size), ("-object", backend), ("-machine", "memory-backend=ram")]


def _clock_options(settings: Settings, task_hooks: str) -> list[tuple[str, ...]]:
    if settings.clock == "host":
        return [("-accel", "kvm" if settings.accelerator == "kvm" else "tcg,thread=multi")]
    cpu = settings.cpu_model
    speed = f"mips={cpu.mhz},cpu={cpu.for_emulator}" if cpu else f"mips={settings.mips}"
    tasks = f",tasks={task_hooks}" if task_hooks else ""
    return [
        ("-accel", f"tcg,thread=single,tb-size={TRANSLATIONS_MB}"),
        ("-icount", f"{speed}{tasks},without={_speed_ups_turned_off()}"),
        ("-seed", "1"),
    ]


def _speed_ups_turned_off() -> int:
    written = os.environ.get(WITHOUT, "").replace(",", " ").split()
    try:
        return sum({1 << SPEED_UPS.index(names.choose(x, SPEED_UPS, "speed-up")) for x in written})
    except ValueError as error:
        raise BadInput(f"{WITHOUT}: {error}") from None


def _kernel_command_line(assembly: Assembly) -> str:
    words = ["root=/dev/sda rootfstype=ext2 ro init=/sbin/bufferlab-init console=ttyS0 panic=1"]
    if assembly.period_platform:
        words.append("bufferlab_no_sysfs=1")
    if assembly.virtio_agent:
        words.append("bufferlab_virtio_agent=1")
    if assembly.starts_cpus_late:
        words.append("maxcpus=1")
    if assembly.settings.clock == "virtual":
        # Linux stirs its command line into its random numbers.
        words += [
            assembly.kernel.virtual_command_line,
            f"bufferlab_seed={digest_of(assembly.seed)[:8]}",
        ]
    if (kind := assembly.machine.filesystem_of("data1")) != "ext2":
        words.append(f"bufferlab_filesystem={kind}")
    if not assembly.settings.swap:
        words.append("bufferlab_no_swap=1")
    return " ".join(filter(None, [*words, assembly.kernel.command_line, assembly.settings.cmdline]))


def _disk_options(
    role: str, slot: int, settings: Settings, keep_writes: bool
) -> list[tuple[str, ...]]:
    # snapshot=on is a qcow2 overlay that QEMU unlinks at once, so not even kill -9 leaves it.
    # With cache=unsafe a commit costs what the drive model says, and never the host's fsync.
    layer = "format=raw" if role == "swap" else "format=qcow2"
    if not keep_writes:
        layer += ",snapshot=on"
    model = "lsi53c895a" if settings.controller == "lsi" else "virtio-scsi-pci,ioeventfd=off"
    disk = f"scsi-hd,id=disk-{role},bus=bus-{role}.0,scsi-id=0,drive={role},serial={role}"
    if role != "system":
        disk += ",product=LAB-DISK"  # bufferlab-init names these itself, in order.
    if settings.clock == "virtual" and (drive := settings.drive_model):
        disk += f",timing={drive.for_emulator.replace(',', ',,')}"
    return [
        ("-drive", f"id={role},if=none,file={role}-disk,{layer},cache=unsafe,werror=report"),
        # A controller for each disk: QEMU's LSI model hangs when busy disks share one.
        ("-device", f"{model},id=bus-{role},addr={slot + 3}"),
        ("-device", disk),
    ]
