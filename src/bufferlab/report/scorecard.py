"""The verdicts of several runs on one Markdown page, made from data that is kept beside it."""

import re
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from bufferlab.base.errors import BadInput
from bufferlab.base.files import write_atomically
from bufferlab.model.sources import read_toml, shipped
from bufferlab.report.verdicts import OUTCOMES, Verdict, verdicts, wording
from bufferlab.results.method import in_words
from bufferlab.results.store import Results

_HEADING = "# Scorecard\n"


class Entry(BaseModel):
    id: str
    says: str
    stand_in: str
    published: str
    evidence: list[str]
    outcome: str


class Section(BaseModel):
    title: str
    how_it_ran: str
    hardware: list[str]
    claims: list[Entry]


_DATA = TypeAdapter(list[Section])


def scorecard(runs: Sequence[Results]) -> str:
    return _page([_section(run) for run in runs])


def update_page(page: Path, runs: Sequence[Results]) -> None:
    """A run takes the place of the section with its title."""
    data = page.with_name(f"{page.name}.json")
    earlier = page.read_text(encoding="utf-8", errors="replace") if page.exists() else ""
    if earlier and not earlier.startswith(_HEADING):
        raise BadInput(f"{page} is not a scorecard", hint="name a scorecard, or a new file")
    try:
        known = _DATA.validate_json(data.read_bytes()) if data.exists() else _imported(earlier)
    except ValidationError:
        raise BadInput(f"{data} is not a scorecard's data", hint="restore it") from None
    fresh = [_section(run) for run in runs]
    order = list(dict.fromkeys(section.title for section in known + fresh))
    kept = [old for old in known if all(old.title != new.title for new in fresh)]
    sections = sorted(kept + fresh, key=lambda section: order.index(section.title))
    write_atomically(data, _DATA.dump_json(sections, indent=1) + b"\n")
    write_atomically(page, f"{_page(sections)}\n")


def _imported(page: str) -> list[Section]:
    """A page that was written before there were data files."""

    def plain(text: str) -> str:
        return re.sub(r"\\(.)", r"\1", text)

    row = r"^\| \*\*(.+?)\*\* (.*?)(?:<br>\*Stand-in: (.*)\*)? \| (.*) \| (.*) \| \*\*(.+)\*\* \|$"
    top, *parts = page.strip().split("\n\n## ")
    hardware, sections = re.findall(r"^- (.*)", plain(top), re.M), []
    for part in parts:
        title, _, how = [*part.split("\n"), "", ""][:3]
        claims = [
            Entry(id=plain(id_), says=plain(says), stand_in=plain(stand_in), published=plain(paper),
                  evidence=[plain(line) for line in ours.split("<br>")], outcome=outcome)
            for id_, says, stand_in, paper, ours, outcome in re.findall(row, part, re.M)
        ]  # fmt: skip
        section = Section(title=plain(title), how_it_ran=how, hardware=hardware, claims=claims)
        sections.append(section)
    return sections


def _section(run: Results) -> Section:
    hosts = (record["host"] for record in run.records.values())
    images = run.images.values()
    hardware = [
        *sorted({f"Host: {h['cpu']}, {h['cores']} cores; QEMU {h['qemu']}" for h in hosts}),
        *sorted({f"Accelerator: {cell.settings.accelerator}" for cell in run.experiment.cells}),
        *sorted({f"Method: {in_words(image['method'])}" for image in images}),
        *sorted({f"Guest: Linux {i['kernel_release']}; {i['engine_version']}" for i in images}),
    ]
    title, claims = run.experiment.title, [_entry(verdict) for verdict in verdicts(run)]
    return Section(title=title, how_it_ran=_how_it_ran(run), hardware=hardware, claims=claims)


def _entry(verdict: Verdict) -> Entry:
    claim = verdict.claim
    return Entry(
        **claim.model_dump(include={"id", "says", "stand_in"}),
        published=": ".join(filter(None, [claim.source, claim.published])),
        evidence=verdict.evidence,
        outcome=verdict.outcome,
    )


def _how_it_ran(run: Results) -> str:
    titles = {read_toml(path)["title"]: name for name, path in shipped().items()}
    command = f"`make run-experiment EXPERIMENT={titles.get(run.experiment.title, 'FILE.toml')}`"
    phases = (record.get("phase_seconds", {}) for record in run.records.values())
    minutes = sum(sum(seconds.values()) for seconds in phases) / 60
    sentence = f"{command}: {len(run.records)} boots in {minutes:.0f} min."
    if missing := len(run.pending()):
        sentence += f" Missing or failed: {missing}."
    checked = [record for record in run.records.values() if record.get("probes")]
    if unsteady := sum(not record["results"]["steady"] for record in checked):
        sentence += f" Not steady: {unsteady}."
    return sentence


def _page(sections: Sequence[Section]) -> str:
    claims = [claim for section in sections for claim in section.claims]
    lines = [
        _HEADING,
        f"`bufferlab scorecard` wrote this page from {len(sections)} runs, with "
        f"{len(claims)} claims. Each verdict is at the 95% level.",
        "",
        "| verdict | count | claims |",
        "|---|---|---|",
    ]
    for outcome in OUTCOMES:
        ids = [
            _text(claim.id) for claim in claims if wording(claim.outcome, claim.stand_in) == outcome
        ]
        lines.append(f"| {outcome} | {len(ids)} | {', '.join(ids)} |")
    lines += ["", *{f"- {_text(line)}": 0 for section in sections for line in section.hardware}]
    for section in sections:
        lines += ["", f"## {_text(section.title)}", "", section.how_it_ran]
        if section.claims:
            lines += ["", "| claim | published | ours | verdict |", "|---|---|---|---|"]
            lines += map(_row, section.claims)
    return "\n".join(lines)


def _row(claim: Entry) -> str:
    said = f"**{_text(claim.id)}** {_text(claim.says)}"
    if claim.stand_in:
        said += f"<br>*Stand-in: {_text(claim.stand_in)}*"
    ours = "<br>".join(map(_text, claim.evidence))
    verdict = wording(claim.outcome, claim.stand_in)
    return f"| {said} | {_text(claim.published)} | {ours} | **{verdict}** |"


def _text(text: str) -> str:
    return re.sub(r"([\\`*<>\[\]|&])", r"\\\1", " ".join(text.split()))
