"""Writes a comparison as text, as Markdown for a pull request, as JSON, or as a page."""

import json
import math
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from bufferlab.report.comparison import provenance
from bufferlab.report.comparison.changes import Change
from bufferlab.report.comparison.gate import DOUBT, Judgement
from bufferlab.report.comparison.runs import Comparison
from bufferlab.report.flames import flame_graph
from bufferlab.report.hotspots import Growth
from bufferlab.report.page.text import plain_table
from bufferlab.report.templates import page
from bufferlab.report.undecided import repetitions_to_narrow

_Table = tuple[Sequence[str], Sequence[Sequence[str]]]
"""Its headings, and its rows."""


def as_text(found: Comparison) -> str:
    lines = [f"A: {found.before.folder}", f"B: {found.after.folder}"]
    lines += [f"set up differently: {_unlike(found)}", *found.failed]
    if found.changes:
        lines += [plain_table(*_changes(found)), _noise(found)]
    lines += _causes(found)
    if _grown(found)[1]:
        lines += ["", "Functions that grew:", plain_table(*_grown(found))]
    lines += _perhaps_grown(found)
    if found.judgements:
        lines += ["", plain_table(*_judgements(found))]
    if found.outcome:
        lines += [_verdict(found), _reach(found)]
    return "\n".join(lines).rstrip()


def as_markdown(found: Comparison) -> str:
    """Leads with the verdict. Under one, the table of every measure is folded away."""
    parts = [f"### {_escaped(found.after.experiment.title)}"]
    if found.outcome:
        parts.append(f"**{_escaped(_verdict(found))}**")
    if found.judgements:
        parts += [_markdown_table(*_judgements(found)), _reach(found)]
    parts += [f"{_escaped(each)}." for each in found.failed if each not in found.breakages]
    parts += [f"> Caution: {_escaped(caution)}." for caution in found.cautions]
    parts += map(_escaped, _causes(found))
    if _grown(found)[1]:
        parts += ["Functions that grew:", _markdown_table(*_grown(found))]
    parts += [*map(_escaped, _perhaps_grown(found)), _origins(found), _commands(found)]
    if found.changes:
        measures = f"{_markdown_table(*_changes(found))}\n\n{_noise(found)}"
        folded = f"<details><summary>All measures</summary>\n\n{measures}\n\n</details>"
        parts.append(folded if found.outcome else measures)
    return "\n\n".join(parts)


def _origins(found: Comparison) -> str:
    runs = {"A": found.before, "B": found.after}
    lines = [
        f"What ran: {provenance.what_ran(found.after)}.",
        *(
            f"{x} is {run.folder.resolve().name}: {provenance.versions(run)}."
            for x, run in runs.items()
        ),
        f"Set up differently: {_unlike(found)}.",
    ]
    return "\n".join(f"- {_escaped(line)}" for line in lines)


def _commands(found: Comparison) -> str:
    options = [] if found.threshold is None else [f"--fail-on={_limit(found)}"]
    options += [f"--measure={name}" for name in found.measures_named]
    commands = (
        provenance.command_for(found.before, "a"),
        provenance.command_for(found.after, "b"),
        shlex.join(["bufferlab", "compare", "a", "b", *options]),
    )
    return "\n".join(["To reproduce it:", "", *(f"    {' '.join(x.split())}" for x in commands)])


def as_json(found: Comparison) -> str:
    def means(each: Change | Judgement) -> dict[str, Any]:
        first, second = (group.mean(each.measure) for group in (each.before, each.after))
        return {
            "cell": each.before.name,
            "measure": each.measure.name,
            "label": each.measure.label,
            "a": first,
            "b": second,
        }

    def judged(each: Judgement) -> dict[str, Any]:
        ends = (end if math.isfinite(end) else None for end in each.ratio)
        smallest = each.smallest_shown if math.isfinite(each.smallest_shown) else None
        return {
            **means(each),
            **dict(zip(("ratio", "low", "high"), ends, strict=True)),
            "smallest_shown": smallest,
            "fails": each.fails,
            "cannot_tell": each.is_in_doubt,
        }

    document = {
        "a": str(found.before.folder),
        "b": str(found.after.folder),
        "set_up_differently": found.unlike,
        "cautions": found.cautions,
        "fail_on": found.threshold,
        "verdict": found.outcome,
        "failed": found.failed,
        "broken": found.breakages,
        "gate": [judged(each) for each in found.judgements],
        "changes": [
            means(x)
            | {"adjusted_p": x.adjusted_p, "shown": x.is_significant, "direction": x.direction}
            for x in found.changes
        ],
        "waits": [asdict(each) for each in found.waits],
        "statements": [
            {"cell": name, **asdict(x)} for name, each in found.statements.items() for x in each
        ],
        "cpu": [asdict(each) for each in found.cpu],
        "grown": [
            {"cell": name, **x._asdict()}
            for name, spots in found.grown.items()
            for x in spots
            if x.is_shown
        ],
    }
    return json.dumps(document, indent=1)


def as_html(found: Comparison) -> str:
    graphs = (flame_graph(found.after, y, (found.before, x)) for x, y in found.pairs)
    return page(
        "comparison/comparison",
        title=found.after.experiment.title,
        findings=[*([_verdict(found)] if found.outcome else []), *found.cautions, *_causes(found)],
        flames=[graph for graph in graphs if graph and graph["before"]],
        text=as_text(found),
    )


def _causes(found: Comparison) -> list[str]:
    statements = found.statements.items()
    return [
        *(each.in_words() for each in found.waits),
        *(each.in_words() for each in found.cpu),
        *(f"With {name}, {x.in_words()}" for name, each in statements for x in each),
    ]


FORMATS: dict[str, Callable[[Comparison], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "json": as_json,
    "html": as_html,
}


def _unlike(found: Comparison) -> str:
    return ", ".join(found.unlike) or "nothing"


def _noise(found: Comparison) -> str:
    count = sum(change.is_significant for change in found.changes)
    return (
        f"{count} of {len(found.changes)} differences are larger than the noise (t tests, paired "
        "where the streams match, with Holm's correction at 5%; each ± is a 95% interval)."
    )


def _limit(found: Comparison, times: int = 1) -> str:
    return f"{100 * times * (found.threshold or 0):g}%"


def _verdict(found: Comparison) -> str:
    limit = _limit(found)
    if found.breakages:
        return f"Fails: {'; '.join(found.breakages)}."
    if found.outcome == "fail":
        return f"Fails: B is shown to be worse than A, and by over {limit}."
    if found.outcome == "pass":
        return f"Passes: B is not shown to be worse than A by over {limit}."
    doubted = max((x for x in found.judgements if x.is_in_doubt), key=lambda x: x.loss.high)
    value, _, most = doubted.loss
    if value > doubted.threshold:
        return f"Cannot tell: B looks {value:.1%} worse, but the noise could explain that."
    ruled_out = _limit(found, DOUBT)
    return f"Cannot tell: B may be up to {most:.1%} worse, and a pass rules out {ruled_out}."


def _reach(found: Comparison) -> str:
    if not found.judgements:
        return ""
    smallest = max(each.smallest_shown for each in found.judgements)
    count = min(len(group.records) for x in found.judgements for group in (x.before, x.after))
    where = " in every row" if len(found.judgements) > 1 else ""
    loss = f"a loss of about {smallest:.1%} or more"
    words = f"With {count} repetitions, {loss} could have been shown{where}."
    if smallest <= (found.threshold or 0) or found.outcome == "fail":
        return words
    needed = repetitions_to_narrow(count, smallest, found.threshold or 0)
    fix = f"about {needed} repetitions, or longer windows," if needed else "longer windows"
    return f"{words} That is more than the limit: {fix} would reach it."


def _judgements(found: Comparison) -> _Table:
    def row(each: Judgement) -> list[str]:
        value, low, high = (f"{end - 1:+.1%}" for end in each.ratio)
        shown = (
            each.measure.show(group.estimate(each.measure), interval=False)
            for group in (each.before, each.after)
        )
        return [
            each.before.name,
            each.measure.label,
            *shown,
            f"{value} ({low} to {high})",
            each.verdict,
        ]

    return ["cell", "measure", "A", "B", "change", "verdict"], list(map(row, found.judgements))


def _changes(found: Comparison) -> _Table:
    def row(change: Change) -> list[str]:
        test, places = change.test, change.measure.decimals_for(change.before.mean(change.measure))
        return [
            change.before.name,
            change.measure.label,
            change.before.show(change.measure),
            change.after.show(change.measure),
            f"{test.change:+,.{places}f} ± {test.half_width:,.{places}f}" if test else "too few",
            f"{change.adjusted_p:.3f}" if test else "",
            change.direction,
            "changed" if change.is_significant else "",
        ]

    return ["cell", "measure", "A", "B", "B - A", "adjusted p", "", ""], list(
        map(row, found.changes)
    )


def _grown(found: Comparison) -> _Table:
    return ["cell", "function", "in", "more instructions", "of A's total"], [
        [name, x.function, x.binary, _more(x), f"{x.share:+.1%}"]
        for name, spots in found.grown.items()
        for x in spots
        if x.is_shown
    ]


def _more(growth: Growth) -> str:
    return f"{growth.instructions:+,.0f} ± {growth.half_width:,.0f}"


def _perhaps_grown(found: Comparison) -> list[str]:
    def sentence(name: str, x: Growth) -> str:
        # Among so many functions, an interval must lie well clear of 0.
        needed = repetitions_to_narrow(x.repetitions, x.half_width, x.instructions / 3)
        fix = f"About {needed} repetitions" if needed else "Longer windows"
        return (
            f"With {name}, the largest growth is not shown: {x.function} in {x.binary}, by "
            f"{_more(x)} instructions ({x.share:+.1%}), which the noise of one of so many "
            f"functions may reach. {fix} would settle it."
        )

    return [
        sentence(name, x) for name, spots in found.grown.items() for x in spots if not x.is_shown
    ]


def _markdown_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(map(_escaped, row))} |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(headings), *lines[1:]])


def _escaped(text: str) -> str:
    """Keeps a user's text as text. An underscore within a word is safe as it is."""
    marked = re.sub(
        r"[\\`*\[\]|<>&~#!$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split())
    )
    return marked.replace("@", "@\u2060")  # Or it would notify someone.
