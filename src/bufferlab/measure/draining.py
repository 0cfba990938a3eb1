"""Ages a cache that fits in the RAM until Linux has read back what it swapped out of it.

Soon after a cache has filled, MGLRU swaps much of it out in one wave. Those pages come back as
they are used, which takes far longer than ageing does, and then they stay.
"""

from collections import Counter
from collections.abc import Sequence

from bufferlab.measure.ageing import MOST_FOR_A_PAGE, next_step, pages_in_memory
from bufferlab.measure.settling import NEGLIGIBLE, Probe
from bufferlab.measure.stream import Stream
from bufferlab.model.settings import Settings

_MUCH, _LITTLE = 0.1, 0.05  # Of the disks' reads.
_ENOUGH_TO_TELL = 2000  # Transactions.


def may_be_draining(settings: Settings, probes: Sequence[Probe]) -> bool:
    """Says whether the last probes read much from swap, though the cache would fit."""
    last = probes[-2:]
    swap, data, transactions = (
        sum(probe[name] for probe in last) for name in ("swap_reads", "data_reads", "transactions")
    )
    is_much = swap > max(_MUCH * (swap + data), NEGLIGIBLE * transactions)
    return is_much and settings.total_cache < settings.memory


def drain_swap(stream: Stream) -> None:
    """Runs until swap is seldom read, or more has come back than it held: then it will go on."""
    most = MOST_FOR_A_PAGE * pages_in_memory(stream.database)
    done = came_back_kb = held_kb = 0
    while done < most and came_back_kb <= held_kb:
        counts, count = Counter[str](), 0
        while count < _ENOUGH_TO_TELL:
            step = stream.age(at_once := next_step(stream, done + count))
            counts.update(step.counts)
            count += at_once
            held_kb = max(held_kb, step.levels["swap_used_kb"])
        done, came_back_kb = done + count, came_back_kb + 4 * counts["swap_in_pages"]
        swap = counts["swap_reads"]
        if swap <= _LITTLE * max(swap + counts["data_reads"], count):
            return
