"""Tells the emulator where a kernel switches and wakes its tasks."""

from functools import cache
from pathlib import Path

from bufferlab.base.errors import LabError
from bufferlab.model.settings import Settings
from bufferlab.vm.elf import Elf

# In the order of TaskHook, in QEMU's include/system/tasks.h.
_HOOKS = (
    *("__switch_to", "try_to_wake_up", "wake_up_new_task", "begin_new_exec"),
    *("futex_wait_queue", "unix_stream_sendmsg"),
)
_LARGEST_TASK = 16384


def way_to_follow(vmlinux: Path | None, settings: Settings) -> str:
    """Gives the emulator's option, or empty if it cannot follow this guest's tasks."""
    places = _places_in(vmlinux) if vmlinux and settings.clock == "virtual" else ()
    if settings.hotspots and not places:
        hint = f"it needs CONFIG_SMP, and the functions {', '.join(_HOOKS)}"
        raise LabError("hotspots cannot follow this kernel's tasks", hint=hint)
    return ":".join(map(str, [+settings.hotspots, *places])) if places else ""


@cache
def _places_in(vmlinux: Path) -> tuple[int, ...]:
    kernel = Elf(vmlinux)
    count = kernel.address_of("__preempt_count")
    if count is None and (hot := kernel.address_of("pcpu_hot")) is not None:
        count = hot + kernel.pointer_size  # From 6.2 to 6.14, it follows the current task there.
    areas, first, *hooks = (
        kernel.address_of(name) or 0 for name in ("__per_cpu_offset", "init_task", *_HOOKS)
    )
    if count is None or not all([areas, first, *hooks]):
        return ()
    name = kernel.bytes_at(first, _LARGEST_TASK).index(b"swapper\0")
    return kernel.pointer_size, areas, count, name, *hooks
