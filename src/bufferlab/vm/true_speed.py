"""Turns on the models of the hardware, once a guest has finished its untimed preparation."""

from bufferlab.vm import drives
from bufferlab.vm.guest import Guest
from bufferlab.vm.qemu import TURNS


def begin_true_speed(guest: Guest) -> None:
    """Starts the model of the CPU or, on the host's clock, those of the drives. It may be repeated.

    Until then a modelled CPU takes a cycle for each instruction, which costs the host far less.
    """
    settings = guest.assembly.settings
    drives.slow_down(guest, settings)
    if cpu := settings.cpu_model:
        guest.ask_qemu("qom-set", path=TURNS, property="start-model", value=str(cpu.mips))
