"""Writes a comparison as text, as Markdown for a pull request, or as JSON."""

import json
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from bufferlab.report.compare import Change
from bufferlab.report.comparison import Comparison
from bufferlab.report.gate import Judgement
from bufferlab.report.text import plain_table

_Table = tuple[Sequence[str], Sequence[Sequence[str]]]
"""Its headings, and its rows."""


def as_text(found: Comparison) -> str:
    lines = [f"A: {found.before.folder}", f"B: {found.after.folder}"]
    lines += [f"set up differently: {_unlike(found)}", plain_table(*_changes(found)), _noise(found)]
    if any(found.grown.values()):
        lines += ["", "Functions that grew:", plain_table(*_grown(found))]
    if found.judgements:
        lines += ["", plain_table(*_judgements(found)), _verdict(found), _reach(found)]
    return "\n".join(lines)


def as_markdown(found: Comparison) -> str:
    """Leads with the verdict. Under one, the table of every measure is folded away."""
    measures = f"{_markdown_table(*_changes(found))}\n\n{_noise(found)}"
    parts = [f"### {_escaped(found.after.experiment.title)}"]
    if found.judgements:
        parts += [f"**{_verdict(found)}**", _markdown_table(*_judgements(found)), _reach(found)]
        measures = f"<details><summary>All measures</summary>\n\n{measures}\n\n</details>"
    folders = (_escaped(run.folder.resolve().name) for run in (found.before, found.after))
    parts.append(
        "A is {}, and B is {}. Set up differently: {}.".format(*folders, _escaped(_unlike(found)))
    )
    parts += [f"> Caution: {_escaped(caution)}." for caution in found.cautions]
    if any(found.grown.values()):
        parts += ["Functions that grew:", _markdown_table(*_grown(found))]
    return "\n\n".join([*parts, measures])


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
        }

    document = {
        "a": str(found.before.folder),
        "b": str(found.after.folder),
        "set_up_differently": found.unlike,
        "cautions": found.cautions,
        "fail_on": found.threshold,
        "verdict": None if found.threshold is None else "fail" if found.fails else "pass",
        "gate": [judged(each) for each in found.judgements],
        "changes": [
            means(x)
            | {"adjusted_p": x.adjusted_p, "shown": x.is_significant, "direction": x.direction}
            for x in found.changes
        ],
        "grown": [
            {"cell": name, **x._asdict()} for name, spots in found.grown.items() for x in spots
        ],
    }
    return json.dumps(document, indent=1)


FORMATS: dict[str, Callable[[Comparison], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "json": as_json,
}


def _unlike(found: Comparison) -> str:
    return ", ".join(found.unlike) or "nothing"


def _noise(found: Comparison) -> str:
    count = sum(change.is_significant for change in found.changes)
    return (
        f"{count} of {len(found.changes)} differences are larger than the noise (t tests, paired "
        "where the streams match, with Holm's correction at 5%; each ± is a 95% interval)."
    )


def _verdict(found: Comparison) -> str:
    limit = f"{100 * (found.threshold or 0):g}%"
    if found.fails:
        return f"Fails: B is shown to be worse than A, and by over {limit}."
    return f"Passes: B is not shown to be worse than A by over {limit}."


def _reach(found: Comparison) -> str:
    smallest = max(each.smallest_shown for each in found.judgements)
    count = min(len(group.records) for x in found.judgements for group in (x.before, x.after))
    where = " in every row" if len(found.judgements) > 1 else ""
    loss = f"a loss of about {smallest:.1%} or more"
    words = f"With {count} repetitions, {loss} could have been shown{where}."
    is_blind = smallest > (found.threshold or 0) and not found.fails
    return f"{words} That is more than the limit: add repetitions." if is_blind else words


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
        [name, spot.function, spot.binary, f"{spot.instructions:+,.0f}", f"{spot.share:+.1%}"]
        for name, spots in found.grown.items()
        for spot in spots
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
