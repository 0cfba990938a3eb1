"""What a transaction's time went to, and what one cell spent more on than another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bufferlab.base.rates import format_ms, format_seconds
from bufferlab.model.record import number
from bufferlab.model.waits import EMULATORS_WAITS, WAITS, column_of
from bufferlab.report.groups import Group, Measure, exact_measure
from bufferlab.stats.comparisons import significant

TIMES = {
    wait: replace(exact_measure(f"{column_of(wait)}/transactions", 1e-3), label=words)
    for wait, words in WAITS.items()
}
"""In milliseconds a transaction."""
_LEGEND = {"running": "Running", "cpu": "For a CPU", "data": "Data disk", "turn": "Its turn"}
_WORTH_SHOWING = 0.005


def has_waits(groups: Sequence[Group]) -> bool:
    return all(group.mean(TIMES["running"]) for group in groups)


def longest_wait(group: Group) -> str:
    """Gives a key of WAITS. Waiting for a turn is left out: a `rate` causes that."""
    return max(EMULATORS_WAITS, key=lambda wait: group.mean(TIMES[wait]))


def parts_to_plot(groups: Sequence[Group]) -> dict[str, Measure]:
    return {
        _LEGEND.get(wait, wait.capitalize()): measure
        for wait, measure in TIMES.items()
        if any(x.mean(measure) > _WORTH_SHOWING * sum(map(x.mean, TIMES.values())) for x in groups)
    }


@dataclass(frozen=True)
class LongerWait:
    cell: str
    """The later one's name."""
    wait: str
    """A key of WAITS."""
    before_ms: float
    """For a transaction."""
    after_ms: float
    """The same."""
    function: str
    """The one in which it grew most, if both have `hotspots`."""

    def in_words(self) -> str:
        where = f", most of all in {self.function}" if self.function else ""
        times = f"{format_ms(self.before_ms)} to {format_ms(self.after_ms)} a transaction"
        return f"With {self.cell}, B spends longer {WAITS[self.wait]}{where}: from {times}."


def longer_waits(before: Group, after: Group, searches: int = 1) -> list[LongerWait]:
    """Gives those that are shown to have grown, the most first."""
    found = {wait: after.against(before, measure).difference() for wait, measure in TIMES.items()}
    tests = {wait: test for wait, test in found.items() if test and has_waits([before, after])}
    p_values = {wait: test.p_value for wait, test in tests.items()}
    shown = [wait for wait in significant(p_values, searches) if tests[wait].change > 0]
    # Queueing for a CPU or a turn comes last: it is a symptom of another wait that grew.
    shown.sort(key=lambda wait: (wait in ("cpu", "turn"), -tests[wait].change))
    return [
        LongerWait(
            after.name,
            wait,
            before.mean(TIMES[wait]),
            after.mean(TIMES[wait]),
            _grown_most(before, after, wait) if wait != "cpu" else "",
        )
        for wait in shown
    ]


def _grown_most(before: Group, after: Group, wait: str) -> str:
    growth: dict[str, float] = {}
    for sign, group in ((-1, before), (1, after)):
        for record in group.records:
            if "blamed" not in record:
                return ""
            among = number(record["results"], "transactions") * len(group.records)
            for name, micros in record["blamed"].items():
                kind, _, function = name.partition(" ")
                if kind == wait:
                    growth[function] = growth.get(function, 0) + sign * micros / among
    return max(growth, key=growth.__getitem__, default="")


def about_during(group: Group) -> str:
    """Says how long the SQL beside the load took, and how it delayed other transactions."""
    took, p99, longest = (
        group.mean(exact_measure(f"during_{name}")) for name in ("seconds", "p99_ms", "longest_ms")
    )
    if not took:
        return ""
    usual = format_ms(group.mean(exact_measure("latency_p50_ms")))
    others = (
        f"Meanwhile the other transactions waited up to {format_ms(longest)}, and their 99th "
        f"percentile was {format_ms(p99)}. The window's median was {usual}."
    )
    return (
        f"it took {format_seconds(took)}. {others if longest else 'No transaction overlapped it.'}"
    )
