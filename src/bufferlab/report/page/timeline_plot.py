"""Draws one cell's window second by second, with the server's housekeeping marked."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bufferlab.model.record import Figures, number_if_any
from bufferlab.report.plots import INK, as_svg

_STEPS_AT_MOST = 300
_DISKS = {
    "data_reads": ("Data reads", INK, "-"),
    "data_writes": ("Data writes", "#b45309", "--"),
    "swap_in_pages": ("Pages swapped in", "#2f6f4f", ":"),
}
_MARKS = {"checkpoint": ("#e8a33d", 0.0), "vacuum": ("#7b3294", 0.34), "during": ("#b91c1c", 0.68)}


class _Steps:
    """A timeline in few enough steps to draw."""

    def __init__(self, rows: Sequence[Figures]) -> None:
        self._rows = rows
        self._cuts = np.arange(0, len(rows), -(-len(rows) // _STEPS_AT_MOST))
        self._lengths = np.add.reduceat(self._column("length"), self._cuts)
        self.edges = np.concatenate([[0], np.cumsum(self._lengths)])

    def _column(self, name: str) -> NDArray[np.float64]:
        return np.array([number_if_any(row, name) for row in self._rows], dtype=float)

    def rate(self, name: str) -> NDArray[np.float64]:
        totals: NDArray[np.float64] = np.add.reduceat(self._column(name), self._cuts)
        return totals / np.maximum(self._lengths, 1e-9)

    def most(self, name: str) -> NDArray[np.float64]:
        """Gives each step's maximum, so that a stall of a second shows in a window of an hour."""
        return np.fmax.reduceat(self._column(name), self._cuts)


def timeline_plot(rows: Sequence[Figures], name: str, works: Mapping[str, str]) -> str:
    """Draws a timeline as SVG. `works` has the engine's name for each kind of housekeeping."""
    steps = _Steps(rows)
    speeds = {"Transactions\na second": steps.rate("transactions")}
    speeds["p99 (ms)"] = steps.most("latency_p99_ms")
    speeds = {label: values for label, values in speeds.items() if np.nansum(values)}
    marked = {kind: works.get(kind, "Your SQL") for kind in _MARKS if np.nansum(steps.most(kind))}
    heights = ([0.3] if marked else []) + [1.0] * (len(speeds) + 1)
    figure = Figure((4.9, 1.1 + 0.95 * sum(heights)), layout="constrained")
    panels = list(
        figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False).flat
    )
    if marked:
        _mark(panels.pop(0), steps, marked)
    for axes, (label, values) in zip(panels, speeds.items(), strict=False):
        axes.stairs(values, steps.edges, baseline=None, color=INK, linewidth=1.2)
        axes.set_ylabel(label, fontsize=10)
    for column, (label, colour, style) in _DISKS.items():
        if np.nansum(values := steps.rate(column)) or column == "data_reads":
            panels[-1].stairs(
                values, steps.edges, baseline=None, color=colour, ls=style, label=label
            )
    panels[-1].set_ylabel("Disks,\na second", fontsize=10)
    panels[-1].set(xlabel="Seconds of the window", xlim=(0, max(steps.edges[-1], 1e-6)))
    for axes in panels:
        axes.set_ylim(0, max(axes.dataLim.y1, 1e-3) * 1.1)
    figure.align_ylabels()
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9, columnspacing=1)
    return as_svg(figure, name)


def _mark(axes: Axes, steps: _Steps, works: Mapping[str, str]) -> None:
    axes.set_axis_off()
    axes.set_ylim(0, 1)
    for kind, label in works.items():
        spans, (colour, bottom) = [], _MARKS[kind]
        marks = enumerate(steps.most(kind) > 0)
        for is_active, run in itertools.groupby(marks, key=lambda mark: mark[1]):
            places = [place for place, _ in run]
            if is_active:
                start = steps.edges[places[0]]
                spans.append((start, steps.edges[places[-1] + 1] - start))
        axes.broken_barh(spans, (bottom, 0.28), color=colour, linewidth=0, label=label)
