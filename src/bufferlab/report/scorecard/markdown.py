"""The verdicts of several runs on one Markdown page, made from data that is kept beside it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from pydantic import TypeAdapter, ValidationError

from bufferlab.base.errors import BadInput
from bufferlab.base.files import write_atomically
from bufferlab.inputs.sources import read_toml
from bufferlab.report.claims import INCONCLUSIVE, NOT_TESTABLE, OUTCOMES, wording
from bufferlab.report.plots import effects_plot
from bufferlab.report.scorecard.digits import differences, digits_of
from bufferlab.report.scorecard.sections import Entry, Section, section_of
from bufferlab.results.store import Results

_HEADING = "# Scorecard\n"
_DATA = TypeAdapter(list[Section])

Notes = dict[str, dict[str, str]]
"""`sources` has the citations. Under an outcome stands the cause of each claim that has it."""


def scorecard(runs: Sequence[Results]) -> str:
    return _page([section_of(run) for run in runs], {})


def update_page(page: Path, runs: Sequence[Results]) -> None:
    """Writes the page again. A run takes the place of the section with its title."""
    data, plot, notes_file = (page.with_name(f"{page.name}.{x}") for x in ("json", "svg", "toml"))
    earlier = page.read_text(encoding="utf-8", errors="replace") if page.exists() else ""
    if earlier and not earlier.startswith(_HEADING):
        raise BadInput(f"{page} is not a scorecard", hint="name a scorecard, or a new file")
    if earlier and not data.exists():
        hint = "restore that file; or remove the page, and give all of its runs again"
        raise BadInput(f"{page} is made from {data}, which is missing", hint=hint)
    known = _read_data(data) if data.exists() else []
    notes = _read_notes(notes_file) if notes_file.exists() else {}
    fresh = [section_of(run) for run in runs]
    order = list(dict.fromkeys(section.title for section in known + fresh))
    kept = [old for old in known if all(old.title != new.title for new in fresh)]
    sections = sorted(kept + fresh, key=lambda section: order.index(section.title))
    write_atomically(data, _DATA.dump_json(sections, indent=1) + b"\n")
    effects = [
        (f"{claim.id}{'*' if claim.stand_in else ''} {each.label}", each.ours, each.published)
        for claims in _by_source(sections).values()
        for claim in claims
        for each in claim.effects
    ]
    if effects:
        write_atomically(plot, effects_plot(effects))
    write_atomically(page, f"{_page(sections, notes, plot.name if effects else '')}\n")


def check_against(page: Path, run: Results) -> tuple[int, list[str]]:
    """Gives how many of the run's repetitions were compared with the page's, and what differs."""
    title, data = run.experiment.title, page.with_name(f"{page.name}.json")
    if not data.is_file():
        raise BadInput(f"{data} is missing", hint="name a scorecard that has its data beside it")
    theirs = next((each for each in _read_data(data) if each.title == title), None)
    if not (theirs and theirs.digits):
        hint = "run one of the experiments that it names"
        raise BadInput(f"{page} has no digits for {title!r}", hint=hint)
    if not (yours := digits_of(run)):
        raise BadInput(f"{run.folder} has no repetition on the virtual clock to compare")
    found = list(differences(theirs.digits, yours))
    if found and theirs.commits:
        found.append(f"The page's run is of commit {', '.join(theirs.commits)}.")
    return len(yours), found


def _read_data(path: Path) -> list[Section]:
    try:
        return _DATA.validate_json(path.read_bytes())
    except ValidationError:
        raise BadInput(f"{path} is not a scorecard's data", hint="restore it") from None


def _read_notes(path: Path) -> Notes:
    try:
        return TypeAdapter(Notes).validate_python(read_toml(path))
    except ValidationError:
        hint = 'write lines like N4 = "the cause" under [contradicted]'
        raise BadInput(f"{path} is not tables of text", hint=hint) from None


def _by_source(sections: Sequence[Section]) -> dict[str, list[Entry]]:
    papers: dict[str, list[Entry]] = {}
    for claim in (claim for section in sections for claim in section.claims):
        papers.setdefault(claim.source, []).append(claim)
    for claims in papers.values():
        claims.sort(key=lambda claim: re.sub(r"[0-9]+", lambda n: n[0].zfill(9), claim.id))
    return papers


def _page(sections: Sequence[Section], notes: Notes, plot: str = "") -> str:
    papers = _by_source(sections)
    claims = [claim for each in papers.values() for claim in each]
    lines = [
        _HEADING,
        f"`bufferlab scorecard` wrote this page from {len(sections)} runs, with "
        f"{len(claims)} claims. Each verdict is at the 95% level.",
        *_how_to_check(sections),
        "",
        "| verdict | count | claims |",
        "|---|---|---|",
    ]
    for outcome in OUTCOMES:
        ids = [
            _text(claim.id) for claim in claims if wording(claim.outcome, claim.stand_in) == outcome
        ]
        lines.append(f"| {outcome} | {len(ids)} | {', '.join(ids)} |")
    if plot:
        lines += ["", f"![Each published ratio beside ours]({quote(plot)})"]
    for source, own in papers.items():
        lines += ["", f"## {_text(source)}", ""]
        if citation := notes.get("sources", {}).get(source):
            lines += [citation, ""]
        lines += ["| claim | published | ours | verdict |", "|---|---|---|---|"]
        lines += (_row_for_a_reader(claim, notes) for claim in own)
    return "\n".join([*lines, "", *_raw_tests(sections)])


def _how_to_check(sections: Sequence[Section]) -> list[str]:
    if not (commits := sorted({commit for section in sections for commit in section.commits})):
        return []
    return [
        f"The runs are of commit {', '.join(map(_text, commits))}. To check a verdict, run its "
        "experiment at that commit, with the command at the end of this page. Then, with this page "
        "at hand, `bufferlab scorecard --check PAGE RUN` compares every digit."
    ]


def _row_for_a_reader(claim: Entry, notes: Notes) -> str:
    found = claim.ours or claim.evidence
    written = notes.get(claim.outcome, {}).get(claim.id)
    causes = [written] if written else claim.counters
    if claim.outcome == NOT_TESTABLE:
        found, causes = [], claim.evidence
    if claim.outcome == INCONCLUSIVE and not written:
        causes = ["More repetitions, or longer ones, would narrow the interval."]
    verdict = "<br>".join([f"**{wording(claim.outcome, claim.stand_in)}**", *map(_text, causes)])
    figure, ours = _text(claim.figure), "<br>".join(map(_text, found))
    return f"| {_said(claim, _text(claim.id) + ':')} | {figure} | {ours} | {verdict} |"


def _raw_tests(sections: Sequence[Section]) -> Iterator[str]:
    yield "<details><summary>The runs, and each test with its interval</summary>\n"
    yield from {f"- {_text(line)}": 0 for section in sections for line in section.hardware}
    for section in sections:
        yield f"\n## {_text(section.title)}\n\n{section.how_it_ran}"
        if section.claims:
            yield "\n| claim | published | ours | verdict |\n|---|---|---|---|"
        for claim in section.claims:
            said, ours = _said(claim, f"**{_text(claim.id)}**"), map(_text, claim.evidence)
            verdict = wording(claim.outcome, claim.stand_in)
            yield f"| {said} | {_text(claim.published)} | {'<br>'.join(ours)} | **{verdict}** |"
    yield "\n</details>"


def _said(claim: Entry, lead: str) -> str:
    stand_in = f"<br>*Stand-in: {_text(claim.stand_in)}*" if claim.stand_in else ""
    return f"{lead} {_text(claim.says)}{stand_in}"


def _text(text: str) -> str:
    return re.sub(r"([\\`*<>\[\]|&])", r"\\\1", " ".join(text.split()))
