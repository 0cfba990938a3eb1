"""Sets a change of the CPUs' time beside that of the instructions, and of each kind of stall."""

from dataclasses import dataclass

from bufferlab.model.cpu import EVENTS
from bufferlab.model.metrics import METRICS
from bufferlab.report.groups import Group, Measure, exact_measure
from bufferlab.stats.comparisons import significant


@dataclass(frozen=True)
class CpuChange:
    cell: str
    """Its name."""
    cycles: float
    """The share by which they grew."""
    instructions: float
    """The same."""
    stalls: dict[str, float]
    """The columns that are shown to have grown, each with the share of the cycles that it adds."""

    def in_words(self) -> str:
        grown = [f"{METRICS[name].label} ({share:+.1%})" for name, share in self.stalls.items()]
        stalls = f"Stalls that grew, as shares of A's cycles: {', '.join(grown)}."
        return (
            f"With {self.cell}, B takes {self.cycles:+.1%} cycles and {self.instructions:+.1%} "
            f"instructions. {stalls if grown else 'No kind of stall is shown to have grown.'}"
        )


def cpu_change(before: Group, after: Group) -> CpuChange | None:
    """Gives None unless both have one model of a CPU."""

    def each(column: str) -> Measure:
        return exact_measure(f"{column}/transactions" if before.has_transactions else column)

    def growth(column: str) -> float:
        return after.mean(each(column)) / before.mean(each(column)) - 1

    cpu, cycles = before.cell.settings.cpu_model, before.mean(each("cpu_cycles"))
    if not (cpu and cycles and cpu == after.cell.settings.cpu_model):
        return None
    tests = {x: test for x in EVENTS if (test := after.against(before, each(x)).difference())}
    shares = {
        name: tests[name].change * getattr(cpu, EVENTS[name]) / cycles
        for name in significant({name: test.p_value for name, test in tests.items()})
        if tests[name].change > 0
    }
    largest = dict(sorted(shares.items(), key=lambda item: -item[1]))
    return CpuChange(before.name, growth("cpu_cycles"), growth("instructions"), largest)
