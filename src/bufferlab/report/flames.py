"""Flame graphs, of a cell's stacks or of their difference. plotly.js draws them."""

from collections import Counter
from typing import Any

from bufferlab.model.record import number_if_any
from bufferlab.report.groups import Group
from bufferlab.report.hotspots import read_folded
from bufferlab.results.store import Results

_NARROWEST = 0.001
_Times = Counter[tuple[str, ...]]


def library() -> str:
    from plotly.offline import get_plotlyjs

    return str(get_plotlyjs())


def _times(results: Results, group: Group) -> _Times:
    """Gives the microseconds under each stack and each prefix of one, for a transaction."""
    whole, times = Counter[str](), _Times()
    for record in group.records:
        if (path := results.stacks_path(record["key"])).exists():
            among = (number_if_any(record["results"], "transactions") or 1) * len(group.records)
            for stack, count in read_folded(path):
                whole.update({stack: count / among})
    for stack, micros in whole.items():
        frames = tuple(stack.split(";"))
        times.update({frames[:depth]: micros for depth in range(len(frames) + 1)})
    return times


def flame_graph(
    results: Results, group: Group, against: tuple[Results, Group] | None = None
) -> dict[str, Any] | None:
    """Gives what flames.html.j2 draws. Widths are the cell's own, and colours any change."""
    if not (times := _times(results, group)):
        return None
    earlier = _times(*against) if against else None
    stacks = sorted(stack for stack, micros in times.items() if micros >= _NARROWEST * times[()])
    places = {stack: place for place, stack in enumerate(stacks)}
    return {
        "cell": group.name,
        "names": [stack[-1] if stack else "all" for stack in stacks],
        "parents": [places[stack[:-1]] if stack else -1 for stack in stacks],
        "micros": [round(times[stack], 3) for stack in stacks],
        "before": earlier and [round(earlier[stack], 3) for stack in stacks],
    }
