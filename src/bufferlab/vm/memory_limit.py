"""A control group that limits the database's memory, its page cache included."""

from bufferlab.model.record import Record
from bufferlab.model.settings import Settings
from bufferlab.vm import tuning
from bufferlab.vm.guest import Guest

_ROOT = "/sys/fs/cgroup"
_GROUP = f"{_ROOT}/database"  # The engine's control script starts the server in it.


def apply(guest: Guest, settings: Settings) -> None:
    if settings.memory_limit:
        guest.run(
            f"mount -n -t cgroup2 cgroup2 {_ROOT}; mount -n -o bind {_ROOT} /engine{_ROOT}; "
            f"echo +memory >{_ROOT}/cgroup.subtree_control; mkdir {_GROUP}"
        )
        tuning.set_file(guest, f"{_GROUP}/memory.max", str(settings.memory_limit), "memory_limit")


def joining(settings: Settings) -> str:
    """Starts a script whose memory counts too: a page is charged to its first reader."""
    return f"echo $$ >{_GROUP}/cgroup.procs; " if settings.memory_limit else ""


def in_force(guest: Guest, settings: Settings) -> Record:
    """Gives the limit and its use since the boot, in bytes, for the record."""
    if not settings.memory_limit:
        return {}
    files = (f"{_GROUP}/memory.{name}" for name in ("max", "peak", "events"))
    most, peak, events = guest.agent.read_files(*files)
    reached = dict(line.split() for line in events.splitlines())["max"]
    return {"memory_limit": {"max": int(most), "peak": int(peak), "times_reached": int(reached)}}
