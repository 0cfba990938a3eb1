"""Puts a verdict in words that can be forwarded, and in figures for a script."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bufferlab.advice.reasons import reasons_for
from bufferlab.advice.verdict import Gain, Verdict, verdict_on
from bufferlab.base.rates import format_rate
from bufferlab.base.sizes import largest_unit, parse_size
from bufferlab.engines.own_work import OwnWork
from bufferlab.engines.registry import engine_of
from bufferlab.model.profile import Profile
from bufferlab.report import groups as g
from bufferlab.report.answer import about_the_load
from bufferlab.report.caveats import row_security, unlike_their_files
from bufferlab.report.choice import margin_of
from bufferlab.report.groups import Group
from bufferlab.report.opening import Opening
from bufferlab.results.store import Results

_CLOUDS_LATENCY_MS = 0.4  # A solid drive that takes so long is reached over a network.


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    """What the cells show."""
    work: OwnWork
    """Spells things as that engine does."""
    missing: Sequence[str] = ()
    """The cells that have no result."""

    @property
    def opening(self) -> Opening:
        verdict = self.verdict
        what_ifs = [(self._name(x), _in_words(x) + _more_room(x)) for x in verdict.what_ifs]
        return Opening(
            headline=self._headline(),
            line=f"{verdict.question.setting} = {self._size(verdict.chosen)}",
            place=self._place(),
            paragraphs=list(filter(None, [self._evidence(), self._load()])),
            what_ifs=what_ifs + [(name, "not measured, since it failed.") for name in self.missing],
            carries_over=self._carries_over(),
            not_copied=self._not_copied(),
            reasons=reasons_for(verdict),
        )

    def paragraphs(self) -> list[str]:
        page = self.opening
        return [
            *page.reasons,
            f"Speeds do not carry over. {page.carries_over}",
            *(["What the lab could not copy of your server:"] if page.not_copied else []),
            *(f"- {note}" for note in page.not_copied),
            "What else would help, the most first:",
            *(f"- {question}: {outcome}" for question, outcome in page.what_ifs),
            " ".join([page.headline, *page.paragraphs]),
            f"{page.place}: {page.line}",
        ]

    def as_json(self) -> dict[str, Any]:
        verdict, page = self.verdict, self.opening
        return {
            "setting": verdict.question.setting,
            "value": self._size(verdict.chosen),
            "today": self._size(verdict.today) if verdict.today else None,
            "line": page.line,
            "answer": page.headline,
            "size_matters": verdict.size_matters,
            "gain": _figures_of(verdict.gain) if verdict.gain else None,
            **_speeds(verdict.chosen),
            "sizes": [{"value": self._size(group), **_speeds(group)} for group in verdict.sweep],
            "what_ifs": [
                {"name": gain.cell.cell.name, **_figures_of(gain), **_speeds(gain.cell)}
                for gain in verdict.what_ifs
            ],
            "failed": list(self.missing),
            "not_copied": list(page.not_copied),
        }

    def _size(self, group: Group) -> str:
        return f"{self.verdict.question.sizes[group.cell.name]}{self.work.unit_suffix}"

    def _place(self) -> str:
        is_kept = self.verdict.today is self.verdict.chosen
        then = "as it is today" if is_kept else "and then restart the server"
        return f"In {self.work.config_file}, {then}"

    def _headline(self) -> str:
        verdict, setting = self.verdict, self.verdict.question.setting
        today, size = verdict.today, self._size(verdict.chosen)
        if not verdict.size_matters:
            action = f"keep {size}" if today else f"{size} is enough"
            return f"The size of {setting} does not matter here: {action}."
        if today is verdict.chosen:
            return f"Keep {setting} at {size}: no other size is clearly better."
        if not today:
            return f"Choose {setting} = {size}."
        is_more = verdict.chosen.cell.settings.cache > today.cell.settings.cache
        return f"{'Raise' if is_more else 'Lower'} {setting} from {self._size(today)} to {size}."

    def _evidence(self) -> str:
        verdict = self.verdict
        span = f"from {self._size(verdict.sweep[0])} to {self._size(verdict.sweep[-1])}"
        what = "slowest transactions" if verdict.measure is g.LATENCY_P99 else "throughput"
        within = f"within {margin_of(verdict.measure):.0%} of the best"
        if not verdict.size_matters:
            sentences = [f"By its {what}, every size {span} came {within}."]
        elif verdict.today is verdict.chosen:
            sentences = [f"By its {what}, it came {within} size {span}."]
        else:
            sentences = [
                f"Of the sizes {span}, it is the smallest that came {within} by its {what}."
            ]
        if gain := verdict.gain:
            whose = "today's " if verdict.today else ""
            sentences.insert(0, f"Against {whose}{self._size(gain.baseline)}: {_in_words(gain)}")
        if not verdict.is_shown:
            sentences.append(
                "That goes by the averages: more repetitions would be needed to be sure."
            )
        return " ".join(sentences)

    def _load(self) -> str:
        verdict = self.verdict
        if not verdict.chosen.cell.settings.rate:
            return ""
        cells = {id(group): group for group in (verdict.today, verdict.chosen) if group}
        return " ".join(
            about_the_load(group, f"With {self._size(group)}, the lab's server")
            for group in cells.values()
        )

    def _name(self, gain: Gain) -> str:
        name, cache = gain.cell.cell.name, gain.cell.cell.settings.cache
        if not name.endswith(".sql") and "=" not in name:
            name = name[0].upper() + name[1:]
        baseline = gain.baseline.cell
        if cache == baseline.settings.cache:
            return f"{name}, at {self._size(gain.baseline)}"
        real = parse_size(self.verdict.question.sizes[baseline.name]) / baseline.settings.cache
        size = largest_unit(round(cache * real / 2**23) * 2**23) + self.work.unit_suffix
        about = "" if real == 1 else "about "
        return f"{name} and a cache of {about}{size}, against {self._size(gain.baseline)}"

    def _carries_over(self) -> str:
        settings = self.verdict.chosen.cell.settings
        speed = f" of {settings.mips:,} million instructions a second" if settings.cpu_speed else ""
        return (
            f"The transactions a second and the milliseconds are those of a model: {settings.cpus} "
            f"CPUs{speed}, the drive {settings.disk_speed}, and no network. Your server's will "
            "differ. The order of the sizes, the share of reads that the cache serves and the "
            "disk's requests for a transaction do carry over, if this traffic is your usual."
        )

    def _not_copied(self) -> list[str]:
        verdict, chosen = self.verdict, self.verdict.chosen
        settings, notes = chosen.cell.settings, list(verdict.question.notes)
        if failed := chosen.mean(g.exact_measure("failed_transactions")):
            share = failed / (failed + chosen.mean(g.exact_measure("transactions")))
            said = (
                chosen.records[0].get("output", "").strip()[:300]
                if settings.workload == "replay"
                else ""
            )
            notes.append(
                f"{share:.1%} of the transactions failed here, and are not counted. {said}".strip()
            )
        notes += unlike_their_files([chosen])
        loaded = chosen.records[0]["dataset"].get("notes", ())
        notes += [f"Loading the dump: {x}." for x in loaded if not x.startswith("its date")]
        drive = settings.drive_model
        if (
            drive
            and drive.queue_depth > 1
            and not drive.rpm
            and drive.read_overhead_ms > _CLOUDS_LATENCY_MS
        ):
            notes.append(
                "The disk has no bursts, and the data and the log each have a volume of their own."
            )
        return list(filter(None, [*notes, row_security([chosen]), self.work.unlike_a_server]))


def answer_to(results: Results) -> Answer | None:
    """Gives None unless `advise` wrote the experiment, and a size has been measured."""
    groups, question = g.groups_of(results), results.experiment.advice
    measured = {group.cell.name: group for group in groups if group.values(g.TPS)}
    if not (question and measured.keys() & question.sizes.keys()):
        return None
    verdict = verdict_on(question, groups)
    engine = verdict.chosen.cell.settings.engine
    profile = next(
        Profile(**x["profile"]) for x in results.images.values() if x["profile"]["engine"] == engine
    )
    if not (work := engine_of(profile).own_work):
        return None
    missing = [cell.name for cell in results.experiment.cells if cell.name not in measured]
    return Answer(verdict, work, missing)


def _in_words(gain: Gain) -> str:
    before, after = (group.mean(gain.measure) for group in (gain.baseline, gain.cell))
    times = gain.times
    span = f" ({times.low:.2f} to {times.high:.2f})" if times else ""
    if gain.measure is g.LATENCY_P99:
        figures = f"99% take under {after:,.1f} ms instead of {before:,.1f}"
        words = f"{gain.value:.2f} times as quick{span}"
    else:
        figures = f"{format_rate(after)} transactions a second instead of {format_rate(before)}"
        words = f"{gain.value:.2f} times the throughput{span}"
    if not gain.is_shown:
        return f"no clear difference, at {words}."
    return f"{'' if gain.value > 1 else 'worse, at '}{words}; {figures}."


def _more_room(gain: Gain) -> str:
    """Says how the most that the server could sustain changes, where latency ranks the cells."""
    if gain.measure is g.LATENCY_P99 and all(
        x.values(g.CAPACITY) for x in (gain.cell, gain.baseline)
    ):
        room = Gain(gain.cell, gain.baseline, g.CAPACITY)
        if room.is_shown and abs(room.value - 1) > margin_of(g.CAPACITY):
            return f" The most that it could sustain is {room.value:.2f} times as high."
    return ""


def _figures_of(gain: Gain) -> dict[str, Any]:
    times = gain.times
    return {
        "against": gain.baseline.cell.name,
        "measure": gain.measure.name,
        "gain": gain.value,
        "low": times.low if times else None,
        "high": times.high if times else None,
        "shown": gain.is_shown,
    }


def _speeds(group: Group) -> dict[str, Any]:
    figures: dict[str, Any] = {m.name: group.mean(m) for m in (g.SUSTAINED_TPS, g.LATENCY_P99)}
    if group.cell.settings.rate:
        figures |= {
            "holds_load": group.holds_the_load,
            "capacity_tps": group.mean(g.CAPACITY) or None,
        }
    return figures
