"""Draws the report's figures as inline SVG. Hatching and markers keep them legible in grey."""

import io
import re
import textwrap
import warnings
from collections.abc import Mapping, Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from bufferlab.base.rates import format_rate
from bufferlab.base.sizes import MIB
from bufferlab.report import groups as g
from bufferlab.report.groups import Group, Measure

matplotlib.rcParams.update(
    {
        "svg.fonttype": "none",  # Text stays text.
        "text.parse_math": False,  # So does a label with dollar signs.
        "font.size": 11,
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
)
INK = "#1d4e89"
_FILLS = {
    **dict.fromkeys(("CPU", "Running"), ("#dce7f3", "")),
    "For a CPU": ("#8fb4dc", "\\\\\\"),
    "Lock": ("#d9776f", "///"),
    "Other": ("#ffffff", ""),
    "Its turn": ("#cfd4da", "--"),
    "Page cache": ("#6fae8f", "///"),
    "Data disk": ("#4a5058", ""),
    "Log": ("#b8a9d0", "..."),
    "Swap": ("#e8a33d", "xxx"),
    "zswap": ("#f6dfae", "++"),
}
_AXES = {"cache": ("Database cache (MB)", MIB), "clients": ("Clients", 1)}
_STYLES = (
    *(("o-", INK), ("s--", "#b45309"), ("^:", "#2f6f4f")),
    *(("D-.", "#7b3294"), ("v-", "#777777"), ("X--", "#000000")),
)


def _label(group: Group, width: int = 38) -> str:
    return textwrap.fill(textwrap.shorten(group.name, 2 * width, placeholder="..."), width)


def curves_of(groups: Sequence[Group]) -> tuple[str, dict[str, list[Group]]] | None:
    """Gives a setting to plot along, and each curve's groups by its name, if there are curves."""
    for setting in _AXES:
        curves: dict[object, list[Group]] = {}
        for group in sorted(groups, key=lambda group: _place(group, setting)):
            rest = group.cell.settings.model_copy(update={setting: 0})
            curves.setdefault((rest, group.host_kind), []).append(group)
        named = {re.sub(rf" ?\b{setting}=\S+", "", x[0].name).strip(): x for x in curves.values()}
        are_curves = all(
            len({_place(x, setting) for x in each}) == len(each) > 1 for each in curves.values()
        )
        if are_curves and 0 < len(named) == len(curves) <= len(_STYLES):
            return setting, named
    return None


def _place(group: Group, setting: str) -> int:
    return int(getattr(group.cell.settings, setting)) // _AXES[setting][1]


def interval_plot(groups: Sequence[Group], measure: Measure) -> str:
    """Means with their 95% intervals, and each repetition as a dot."""
    groups = [group for group in groups if group.values(measure)]
    if found := curves_of(groups):
        return _curves_plot(*found, measure)
    figure = Figure((4.9, 1.1 + 0.36 * len(groups)), layout="constrained")
    axes = figure.add_subplot()
    for place, group in enumerate(groups):
        values = group.values(measure)
        axes.plot(values, [place] * len(values), ".", color="0.6", markersize=5)
    means, errors = _means_and_errors(groups, measure)
    places = range(len(groups))
    axes.errorbar(means, places, xerr=errors, fmt="o", color=INK, capsize=3, markersize=5)
    axes.set_yticks(places, [_label(group, 26) for group in groups])
    axes.set(xlabel=textwrap.fill(measure.label, 34), ylim=(max(len(groups), 1) - 0.5, -0.5))
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="x", color="0.9")
    return as_svg(figure, measure.label)


def _curves_plot(setting: str, curves: dict[str, list[Group]], measure: Measure) -> str:
    figure = Figure((4.9, 3.1 + 0.22 * (len(curves) // 2)), layout="constrained")
    axes = figure.add_subplot()
    every = [group for groups in curves.values() for group in groups]
    places = sorted({_place(group, setting) for group in every})
    for number, (name, groups) in enumerate(curves.items()):
        style, colour = _STYLES[number]
        # Side by side, so that one curve's bars do not hide another's.
        aside = (number - (len(curves) - 1) / 2) * (places[-1] - places[0]) / 50
        at = [_place(group, setting) + aside for group in groups]
        for place, group in zip(at, groups, strict=True):
            values = group.values(measure)
            axes.plot([place] * len(values), values, ".", color="0.6", ms=5)
        means, errors = _means_and_errors(groups, measure)
        label = textwrap.shorten(name, 28, placeholder="...")
        axes.errorbar(at, means, yerr=errors, fmt=style, color=colour, capsize=3, ms=5, label=label)
    if setting == "cache" and len(rams := {x.cell.settings.ram for x in every}) == 1:
        _mark_ram(axes, rams.pop() // MIB, places)
    if len(places) <= 6:
        axes.set_xticks(places)
    if len(curves) > 1:
        figure.legend(loc="outside upper center", ncols=2, frameon=False, handlelength=3)
    axes.set(xlabel=_AXES[setting][0], ylabel=textwrap.fill(measure.label, 30))
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid(axis="y", color="0.9")
    return as_svg(figure, measure.label)


def _means_and_errors(
    groups: Sequence[Group], measure: Measure
) -> tuple[list[float], list[list[float]]]:
    found = [measure.interval(x) for group in groups if (x := group.estimate(measure))]
    below, above = [x.value - x.low for x in found], [x.high - x.value for x in found]
    return [x.value for x in found], [below, above]


def _mark_ram(axes: Axes, ram: int, caches: Sequence[int]) -> None:
    if min(caches) <= ram <= max(caches):
        axes.axvline(ram, color="0.5", linestyle=":", linewidth=1)
        axes.text(ram, 1.01, "RAM", transform=axes.get_xaxis_transform(), ha="center", color="0.35")


def _bars(groups: Sequence[Group], label: str) -> tuple[Figure, Axes]:
    """Starts a plot with a row for each cell, narrow enough to be read on a phone."""
    figure = Figure((4.9, 1.5 + 0.42 * len(groups)), layout="constrained")
    axes = figure.add_subplot(xlabel=textwrap.fill(label, 36), ylim=(len(groups) - 0.5, -0.5))
    axes.set_yticks(range(len(groups)), [_label(group, 20) for group in groups])
    axes.locator_params(axis="x", nbins=5)
    return figure, axes


def throughput_plot(groups: Sequence[Group]) -> str:
    figure, axes = _bars(groups, (tps := g.throughput(groups)).label)
    means, errors = _means_and_errors(groups, tps)
    places = range(len(groups))
    bars = axes.barh(places, means, xerr=errors, color="#b9cfe8", edgecolor=INK, capsize=3)
    axes.bar_label(bars, [format_rate(mean) for mean in means], padding=4)
    axes.margins(x=0.25)
    axes.set_title("More is better", fontsize=11, pad=14)  # In line with its neighbour's legend.
    return as_svg(figure, "Throughput")


def stacked_plot(groups: Sequence[Group], parts: Mapping[str, Measure], label: str) -> str:
    figure, axes = _bars(groups, label)
    left = [0.0] * len(groups)
    for name, measure in parts.items():
        widths, (colour, hatch) = [group.mean(measure) for group in groups], _FILLS[name]
        bars = axes.barh(
            range(len(groups)), widths, left=left, color=colour, hatch=hatch, edgecolor="#30343a",
            linewidth=0.6, label=name,
        )  # fmt: skip
        left = [start + width for start, width in zip(left, widths, strict=True)]
    axes.bar_label(bars, [f"{total:.{1 if total >= 1 else 2}f}" for total in left], padding=4)
    axes.set_xlim(0, max(*left, 0.01) * 1.18)
    figure.legend(
        loc="outside upper center", ncols=4, frameon=False, columnspacing=1, handlelength=1.4
    )
    return as_svg(figure, label)


def effects_plot(effects: Sequence[tuple[str, tuple[float, float, float], float]]) -> str:
    """Plots our ratios beside the published ones.

    Each effect is a label, our ratio with the ends of its interval, and the published ratio.
    """
    labels, ours, published = zip(*effects, strict=True)
    figure = Figure((8.5, 1.4 + 0.24 * len(effects)), layout="constrained")
    axes, places = figure.add_subplot(xscale="log"), range(len(effects))
    errors = [[x - low for x, low, _ in ours], [high - x for x, _, high in ours]]
    axes.axvline(1, color="0.5", linewidth=1)
    axes.plot(published, places, "D", color="#b45309", fillstyle="none", label="Published")
    means = [x for x, *_ in ours]
    axes.errorbar(means, places, xerr=errors, fmt="o", color=INK, ms=4, label="Ours, with interval")
    axes.set_yticks(places, [textwrap.shorten(label, 52, placeholder="...") for label in labels])
    axes.set(xlabel="After over before; 1 is no effect\n* on a stand-in")
    axes.set_ylim(len(effects) - 0.5, -0.5)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.grid(color="0.92")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return as_svg(figure, "Effects")


def as_svg(figure: Figure, name: str) -> str:
    text = io.StringIO()
    # The salt keeps ids apart between the figures of one page, and the same between runs.
    with matplotlib.rc_context({"svg.hashsalt": name}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser has its own fonts.
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    svg = text.getvalue()
    return re.sub(r'<g id="[\w.]+_\d+"', "<g", svg[svg.index("<svg") :])
