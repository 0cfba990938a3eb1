"""Owns a QEMU process: its folder, its start, its deadline and its end."""

import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bufferlab.base import tools
from bufferlab.base.errors import BadInput, Disconnected, EmulatorLost, GuestLost, LabError
from bufferlab.base.files import last_lines, scratch_folder
from bufferlab.model.machine import DEVICE_NAMES
from bufferlab.vm import console
from bufferlab.vm.agent import Agent
from bufferlab.vm.assembly import Assembly
from bufferlab.vm.guest import Guest
from bufferlab.vm.line import Line, Silence, TurnLine
from bufferlab.vm.monitor import Monitor
from bufferlab.vm.protocol import FRAME_MAX, SERIAL_FRAME_MAX
from bufferlab.vm.qemu import (
    AGENT_SOCKET,
    CONSOLE_LOG,
    EMULATOR_FOLDER,
    KERNEL_FILE,
    QEMU_ENVIRONMENT,
    QMP_SOCKET,
    qemu_command,
)

START_SECONDS = 60
BOOT_SECONDS = 180
DEBUGGER_SECONDS = 24 * 3600
EXIT_SECONDS = 120
_RAM_REFUSED = re.compile("cannot set up guest memory|Skipping reservation of swap space")
_START_CPUS = "for cpu in /sys/devices/system/cpu/cpu[1-9]*; do echo 1 >$cpu/online; done"


@contextmanager
def boot(
    assembly: Assembly,
    *,
    on_end: Callable[[Path], None] = lambda _: None,
    on_paused: Callable[[], None] = lambda: None,
) -> Iterator[Guest]:
    """Boots a fresh guest. Whatever happens inside the block, no QEMU is left after it.

    `on_end` gets the console's log, just before that is removed.
    """
    if assembly.settings.accelerator == "kvm" and not os.access("/dev/kvm", os.R_OK | os.W_OK):
        raise BadInput(
            "KVM was asked for, and /dev/kvm cannot be opened",
            hint='join the kvm group, or use the default accelerator, "tcg"',
        )
    with scratch_folder("guest") as folder:
        lay_out(assembly, folder)
        with (folder / "qemu.log").open("wb") as log:
            process = subprocess.Popen(
                tools.tied_to_this_process(qemu_command(assembly)),
                cwd=folder,
                env={**os.environ, **QEMU_ENVIRONMENT, "TMPDIR": "."},  # The overlays go here.
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C is ours to handle.
            )
        try:
            with attach(assembly, folder, process, on_paused) as guest:
                yield guest
                if any(disk.keep_writes for disk in assembly.disks):
                    guest.quit()
                    _await_exit(process)
        finally:
            process.kill()
            process.wait()
            on_end(folder / CONSOLE_LOG)


def lay_out(assembly: Assembly, folder: Path) -> None:
    """Puts everything that qemu_options names into the folder."""
    (folder / KERNEL_FILE).symlink_to(assembly.kernel_file)
    (folder / EMULATOR_FOLDER).symlink_to(assembly.emulator)
    for disk in assembly.disks:
        (folder / f"{disk.role}-disk").symlink_to(disk.file)
        if disk.backing and not (folder / disk.backing.name).exists():
            (folder / disk.backing.name).symlink_to(disk.backing)
    size = assembly.disk_sizes["swap"]
    with (folder / "swap-disk").open("wb") as swap:
        swap.write(_swap_header(size))
        swap.truncate(size)


def _swap_header(size: int) -> bytes:
    """Gives what mkswap writes: version 1, the last page's number, and a signature."""
    fields = (1).to_bytes(4, "little") + (size // 4096 - 1).to_bytes(4, "little")
    return (bytes(1024) + fields).ljust(4086, b"\0") + b"SWAPSPACE2"


@contextmanager
def attach(
    assembly: Assembly,
    folder: Path,
    process: subprocess.Popen[bytes] | None = None,
    on_paused: Callable[[], None] = lambda: None,
) -> Iterator[Guest]:
    """Takes over a paused QEMU in this folder, ours or Packer's, and boots it."""
    with ExitStack() as cleanup:
        try:
            connection = cleanup.enter_context(connect(folder, AGENT_SOCKET, process))
            monitor = cleanup.enter_context(Monitor.on(connect(folder, QMP_SOCKET, process)))
            grace = 0 if assembly.gdb_port is None else DEBUGGER_SECONDS
            line = TurnLine if assembly.settings.clock == "virtual" else Line
            frame_max = FRAME_MAX if assembly.virtio_agent else SERIAL_FRAME_MAX
            guest = Guest(assembly, folder, Agent(line(connection, grace), frame_max), monitor)
            if assembly.gdb_port is None:
                guest.ask_qemu("cont")
            else:
                on_paused()
            guest.agent.await_greeting(BOOT_SECONDS)
            if assembly.starts_cpus_late:
                guest.run(_START_CPUS, what="starting the other CPUs")
            _check_disk_names(guest)
            yield guest
        except GuestLost as lost:  # Before the line closes, since that makes the guest panic.
            raise _diagnosed(lost, assembly, folder, process) from None


def connect(
    folder: Path, name: str, process: subprocess.Popen[bytes] | None = None
) -> socket.socket:
    tries = iter(range(START_SECONDS * 200))  # Counted, so that a pause of the host uses none up.
    # A socket's path holds 107 bytes; through a descriptor, the folder's own length is no limit.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        while (not process or process.poll() is None) and next(tries, None) is not None:
            line = socket.socket(socket.AF_UNIX)
            if line.connect_ex(f"/proc/self/fd/{descriptor}/{name}") == 0:
                return line
            line.close()
            time.sleep(0.005)
    finally:
        os.close(descriptor)
    raise GuestLost("QEMU did not start", hint="run `bufferlab doctor`")


def _await_exit(process: subprocess.Popen[bytes]) -> None:
    try:
        process.wait(EXIT_SECONDS)
    except subprocess.TimeoutExpired:
        raise Silence("QEMU did not end when asked to") from None


def _check_disk_names(guest: Guest) -> None:
    rows = [line.split() for line in guest.read("/proc/partitions").splitlines()]
    found = {row[3]: int(row[2]) * 1024 for row in rows if len(row) > 3 and row[2].isdigit()}
    for role, size in guest.assembly.disk_sizes.items():
        if found.get(DEVICE_NAMES[role]) != size:
            raise LabError(
                f"{DEVICE_NAMES[role]} is not the {role} disk: the guest named its disks in "
                "another order, or missed one",
                hint="a kernel patch or config may have changed how SCSI disks are probed",
                log_tail=last_lines(guest.console_log),
            )


def _diagnosed(
    lost: GuestLost, assembly: Assembly, folder: Path, process: subprocess.Popen[bytes] | None
) -> GuestLost:
    if process and isinstance(lost, Disconnected):
        with suppress(subprocess.TimeoutExpired):  # Its sockets close before it can be reaped.
            process.wait(EXIT_SECONDS)
    status = process.poll() if process else None
    log_tail = last_lines(folder / CONSOLE_LOG)
    if not status and (fault := console.find_fault(folder / CONSOLE_LOG)):
        return GuestLost(fault.cause, hint=fault.hint, log_tail=log_tail)
    if not log_tail and assembly.settings.accelerator == "kvm":
        hint = 'it may not work on this host, or in this VM; use accelerator = "tcg"'
        log_tail = last_lines(folder / "qemu.log")
        return EmulatorLost("KVM did not start the guest's kernel", hint=hint, log_tail=log_tail)
    if isinstance(lost, Silence):
        hint = "look at the guest with --gdb"
        return GuestLost(lost.cause, hint=lost.hint or hint, log_tail=log_tail)
    if status == -signal.SIGABRT:
        hint = "that is a fault in QEMU; repeat the command"
        return EmulatorLost("QEMU aborted", hint=hint, log_tail=last_lines(folder / "qemu.log"))
    if status and status < 0:
        hint = "something on the host ended it, perhaps for lack of memory; repeat the command"
        return EmulatorLost(f"QEMU was killed by signal {-status}", hint=hint, log_tail=log_tail)
    if status:
        log_tail = last_lines(folder / "qemu.log")
        if _RAM_REFUSED.search(log_tail):
            hint = "set a smaller `ram`, or look at `ulimit -v` and vm.overcommit_memory"
            return EmulatorLost("the host refused the guest's RAM", hint=hint, log_tail=log_tail)
        hint = "run `bufferlab doctor`"
        return EmulatorLost(f"QEMU failed with status {status}", hint=hint, log_tail=log_tail)
    hint = "it rebooted or powered off, which ends a guest"
    return GuestLost(lost.cause, hint=lost.hint or hint, log_tail=log_tail)
