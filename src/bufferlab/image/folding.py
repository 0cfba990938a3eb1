"""Adds the emulator's samples up by their stacks of named functions."""

import re
from collections import Counter
from functools import cache
from typing import NamedTuple

from bufferlab.image.symbols import KERNEL, UNNAMED, Frame, frames_at
from bufferlab.model.image import Image
from bufferlab.model.waits import WAITS
from bufferlab.vm.sampling import samples_in

_BLAMED_AT_MOST = 300
# The engines wait through these, whatever they wait for. Their callers say why.
_MEANS_OF_WAITING = re.compile(
    "LWLock|PGSemaphore|s_lock|perform_spin_delay|pg_usleep|WaitLatch|WaitEventSet|ProcSleep|"
    "ConditionVariable|WaitOnLock|LockAcquire|pg_f(data)?sync|pg_p(read|write)|File(Read|Write|Sync)|"
    "os_file_|ssux_lock|srw_|sux_lock|group_commit_lock|binary_semaphore|my_(p?read|p?write|sync)"
)


class Folded(NamedTuple):
    hotspots: str
    """Lines of `process;binary;function instructions`, the largest first."""
    stacks: str
    """Lines of `process;outermost frame;...;innermost frame microseconds`, in their own order."""
    blamed: dict[str, int]
    """The most microseconds, by `wait function`. That is the innermost of the program's own."""


class _Stack(NamedTuple):
    """One of functions, which many of places may share."""

    text: str = ""
    """Each frame, after a semicolon."""
    leaf: Frame = Frame(KERNEL, UNNAMED)
    """The innermost."""
    own: str = ""
    """The innermost named function that is in no library, and not in the kernel."""
    waiter: str = ""
    """The same, among those that are no means of waiting."""


@cache
def _plain(text: str) -> str:
    return re.sub(r"[;\s]", "_", text)


def _deeper(stack: _Stack, frame: Frame) -> _Stack:
    binary, function = frame
    name = f"[{binary.strip('[]')}]" if function == UNNAMED else function
    is_own = function != UNNAMED and not binary.startswith(("lib", "ld-", KERNEL))
    return _Stack(
        f"{stack.text};{_plain(name)}{'_[k]' if binary == KERNEL else ''}",
        frame,
        function if is_own else stack.own,
        function if is_own and not _MEANS_OF_WAITING.match(function) else stack.waiter,
    )


def folded(content: bytes, image: Image) -> Folded:
    places, nodes, samples = samples_in(content)
    frames, stacks, deeper = frames_at(places, image), [_Stack()], cache(_deeper)
    for caller, place in nodes:
        stacks.append(deeper(stacks[caller], frames[place - 1]))
    spots, times, blamed = Counter[str](), Counter[str](), Counter[str]()
    for task, node, wait, instructions, nanoseconds in samples:
        stack, process, runs = stacks[node], _plain(task or UNNAMED), wait == "running"
        spots[";".join([process, *map(_plain, stack.leaf)])] += instructions
        times[process + stack.text + ("" if runs else f";[{_plain(WAITS[wait])}]")] += nanoseconds
        blamed[f"{wait} {(stack.own if runs else stack.waiter) or process}"] += nanoseconds
    return Folded(
        "".join(f"{name} {count}\n" for name, count in _largest_first(spots) if count),
        "".join(f"{x} {round(n / 1000)}\n" for x, n in sorted(times.items()) if n > 500),
        {name: n // 1000 for name, n in _largest_first(blamed)[:_BLAMED_AT_MOST]},
    )


def _largest_first(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda each: (-each[1], each[0]))
