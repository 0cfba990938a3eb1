"""What a scorecard keeps of each run, so that a new run can replace one part of it."""

import math
import re
from collections import Counter
from collections.abc import Iterator

from pydantic import BaseModel

from bufferlab.inputs.sources import read_toml, shipped
from bufferlab.model.metrics import metric_named
from bufferlab.model.profile import Profile, load_profile
from bufferlab.report.claims import Finding, Verdict, verdicts
from bufferlab.report.groups import groups_of, readable_measure
from bufferlab.report.scorecard.digits import Digits, digits_of
from bufferlab.results.method import in_words
from bufferlab.results.store import Results


class Effect(BaseModel):
    """A ratio of ours, with its interval, beside the paper's."""

    label: str
    """What the ratio is of."""
    ours: tuple[float, float, float]
    """Its value, and its interval's ends."""
    published: float
    """The paper's ratio."""


class Entry(BaseModel):
    id: str
    """The claim's."""
    says: str
    """The claim, in words."""
    stand_in: str
    """What took a missing feature's place."""
    published: str
    """The source, and after a colon its figure."""
    evidence: list[str]
    """Each test, with its interval."""
    outcome: str
    """The verdict."""
    ours: list[str] = []
    """The evidence, in plain words."""
    counters: list[str] = []
    """Those that differ, beside a contradicted claim."""
    effects: list[Effect] = []
    """For the plot."""
    source: str
    """The paper's authors and year."""

    @property
    def figure(self) -> str:
        return self.published.removeprefix(self.source).removeprefix(": ")


class Section(BaseModel):
    title: str
    """The experiment's."""
    how_it_ran: str
    """Its command, and its time."""
    hardware: list[str]
    """Its hosts, guests and method."""
    claims: list[Entry]
    """With their verdicts."""
    commits: list[str] = []
    """Those of the lab that ran it."""
    digits: Digits = {}
    """For `scorecard --check`."""


def section_of(run: Results) -> Section:
    hosts = [record["host"] for record in run.records.values()]
    images = run.images.values()
    hardware = [
        *sorted({f"Host: {h['cpu']}, {h['cores']} cores; QEMU {h['qemu']}" for h in hosts}),
        *sorted({f"Accelerator: {cell.settings.accelerator}" for cell in run.experiment.cells}),
        *sorted({f"Method: {in_words(image['method'])}" for image in images}),
        *sorted({f"Guest: Linux {i['kernel_release']}; {i['engine_version']}" for i in images}),
    ]
    return Section(
        title=run.experiment.title,
        how_it_ran=_how_it_ran(run),
        hardware=hardware,
        claims=[_entry(verdict) for verdict in verdicts(run)],
        commits=sorted({host.get("commit", "") for host in hosts} - {""}),
        digits=digits_of(run),
    )


def _entry(verdict: Verdict) -> Entry:
    claim = verdict.claim
    uses = Counter(finding.bound.measure for finding in verdict.findings)
    effects = [
        Effect(
            label=_label(each) + (f" ({each.cell})" if uses[each.bound.measure] > 1 else ""),
            ours=each.interval,
            published=each.bound.published,
        )
        for each in verdict.findings
        if each.bound.published and 0 < each.interval.low <= each.interval.high < math.inf
    ]
    return Entry(
        **claim.model_dump(include={"id", "says", "stand_in", "source"}),
        published=": ".join(filter(None, [claim.source, claim.published])),
        evidence=verdict.evidence,
        outcome=verdict.outcome,
        ours=list(_in_plain_words(verdict)),
        counters=list(verdict.counters),
        effects=effects,
    )


def _label(finding: Finding) -> str:
    label = readable_measure(finding.bound.measure).label
    return re.sub(r" \(.*\)$", "", label) if finding.bound.over else label


def _in_plain_words(verdict: Verdict) -> Iterator[str]:
    """Gives the means alone. Cells are named only where a measure is tested more than once."""
    uses = Counter(finding.bound.measure for finding in verdict.findings)
    for finding in verdict.findings:
        bound, value = finding.bound, finding.interval.value
        figure = f"{value:,.2f} times" if math.isfinite(value) else "some, against none"
        if not bound.over:
            top, _, bottom = bound.measure.partition("/")
            measure = readable_measure(bound.measure)
            scaled = measure.of({top: value, bottom: 1}) if metric_named(top) else value
            sign = "+" if bound.minus else ""
            figure = f"{scaled:{sign},.{measure.decimals_for(scaled or 0)}f}"
        cells = " against ".join(filter(None, [finding.cell, bound.over or bound.minus]))
        yield f"{_label(finding)}: {figure}" + (f" ({cells})" if uses[bound.measure] > 1 else "")
    if verdict.is_shaky:
        yield "Some repetitions were unsteady or late."


def _how_it_ran(run: Results) -> str:
    titles = {read_toml(path)["title"]: name for name, path in shipped().items()}
    words = [f"EXPERIMENT={titles.get(run.experiment.title, 'FILE.toml')}", *_make_variables(run)]
    command = f"`make run-experiment {' '.join(words)}`"
    phases = (record.get("phase_seconds", {}) for record in run.records.values())
    minutes = sum(sum(seconds.values()) for seconds in phases) / 60
    sentence = f"{command}: {len(run.records)} repetitions, {minutes:.0f} min in all."
    if missing := len(run.pending()):
        sentence += f" Missing or failed: {missing}."
    if unsteady := sum(group.unsteady for group in groups_of(run)):
        sentence += f" Not steady: {unsteady}."
    return sentence


def _make_variables(run: Results) -> Iterator[str]:
    """Gives those that choose the run's images. A part that differs between them is the file's."""
    profiles = [Profile(**image["profile"]) for image in run.images.values()]
    base = load_profile(profiles[0].base)
    if base.name != load_profile().name:
        yield f"PROFILE={base.name}"
    for part in ("kernel", "system", "engine"):
        used = {getattr(profile, part) for profile in profiles}
        if len(used) == 1 and used != {getattr(base, part)}:
            yield f"{part.upper()}={used.pop()}"
