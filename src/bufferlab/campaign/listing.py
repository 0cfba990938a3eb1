"""What --dry-run prints. It depends on what the file means, not on how it is spelt."""

from collections.abc import Callable

from bufferlab.base import progress
from bufferlab.campaign.order import estimated_seconds
from bufferlab.model.experiment import Cell, Experiment
from bufferlab.model.settings import show_value


def run_seconds(experiment: Experiment) -> tuple[float, float]:
    """Gives the least and the most, which differ if it repeats until a precision is met."""

    def seconds(repetitions_of: Callable[[Cell], int]) -> float:
        total = 0.0
        for cell in experiment.cells:
            side_by_side = 2 if cell.settings.clock == "virtual" else 1
            total += estimated_seconds(cell) * repetitions_of(cell) / side_by_side
        return total

    return seconds(experiment.least_of), seconds(experiment.most_of)


def describe(experiment: Experiment) -> str:
    def pairs(written: dict[str, object], *, varied: bool) -> str:
        shown = {key: show_value(value) for key, value in written.items()}
        shown.pop("not_configured")
        shown["contents"] = "" if varied else shown["contents"]  # Their names say enough.
        chosen = (key for key in shown if shown[key] and (key in experiment.varied) == varied)
        return " ".join(f"{key}={shown[key]}" for key in chosen)

    cells = experiment.cells
    boots = sum(map(experiment.least_of, cells))
    more = boots - len(cells) * experiment.repetitions
    lines = [
        experiment.title,
        f"seed {experiment.seed}; {len(cells)} cells x {experiment.repetitions} repetitions"
        f"{f' + {more}' if more else ''} = {boots} boots; {_time(experiment)}",
        f"in every cell: {pairs(cells[0].settings.written(), varied=False)}",
    ]
    for cell in cells:
        own = pairs(cell.settings.written(), varied=True)
        lines.append(
            f"{cell.number:4}  {cell.name}" + (f"  ({own})" if own not in cell.name else "")
        )
    if unused := sorted({name for cell in cells for name, _ in cell.settings.not_configured}):
        lines.append(f"not applied from the configuration: {', '.join(unused)}")
    lines += [f"left out: {reason}" for reason in experiment.left_out]
    lines += [f"claim {claim.id}: {claim.says}" for claim in experiment.claims]
    return "\n".join(lines)


def _time(experiment: Experiment) -> str:
    least, most = map(progress.duration, run_seconds(experiment))
    time = f"about {least} on two idle cores, once built"
    if goal := experiment.precision:
        time += f"; up to {goal.most} repetitions and {most}, to be within {goal.percent:g}%"
    return time
