"""Puts a verdict in words that can be forwarded, and in figures for a script."""

from dataclasses import asdict, dataclass
from typing import Any

from bufferlab.advice.decision import Gain, NoVerdict, Verdict, verdict_on
from bufferlab.advice.differences import differences
from bufferlab.advice.reasons import reasons_for
from bufferlab.base.rates import format_ms, format_rate, format_seconds
from bufferlab.base.sizes import largest_unit, parse_size
from bufferlab.engines.own_work import OwnWork
from bufferlab.engines.registry import engine_of
from bufferlab.model.failures import errors_in_words
from bufferlab.model.question import LONGER, Question
from bufferlab.report import groups as g
from bufferlab.report import windows
from bufferlab.report.cache_choice import LATENCY_MARGIN, margin_of
from bufferlab.report.failures import newly_failing
from bufferlab.report.groups import Group
from bufferlab.report.page.headline import about_the_load
from bufferlab.report.page.opening import Opening
from bufferlab.report.proof import held_back, other_work, proof_figures, proof_rows
from bufferlab.report.statements import StatementChange, changed, costliest, slower_then_faster
from bufferlab.report.undecided import times_in_words, what_would_settle
from bufferlab.report.versions import changed_defaults, stand_in
from bufferlab.report.waits import about_during
from bufferlab.results.images import profile_of
from bufferlab.results.store import Results

_DONE = g.exact_measure("transactions")
_NAMED = 2  # Of the slower statements, and of the faster.
_DURING = "during_seconds", "during_p99_ms", "during_longest_ms"
_WHY_OTHER_WORK = (
    "The usual causes are sessions or statements that are not in the log, a dump from another "
    "time than the log, and tables that are far more bloated than a fresh load of them."
)
_NO_GAIN = {
    "against": None,
    "measure": None,
    "gain": None,
    "low": None,
    "high": None,
    "shown": False,
}


@dataclass(frozen=True)
class NoAnswer:
    question: Question
    """What was asked."""
    why: str
    """The reason that no size can be advised."""
    failed: list[str]
    """The names of the cells that failed."""
    unfaithful: Verdict | None = None
    """What the cells show, if the reason is that they did other work than the user's server."""

    @property
    def opening(self) -> Opening:
        advice = f"size of {self.question.setting} is advised"
        if not (verdict := self.unfaithful):
            return Opening(f"No {advice}: {self.why}.")
        return Opening(
            f"The replay did other work than your server, so no {advice}: {self.why}.",
            paragraphs=[_WHY_OTHER_WORK],
            proof=proof_rows(verdict.as_today),
            not_copied=differences(verdict)[0],
        )

    def as_json(self) -> dict[str, Any]:
        unknown = dict.fromkeys(
            ("value", "today", "line", "size_matters", "gain", "measured_seconds")
        )
        said = {"setting": self.question.setting, "answer": self.opening.headline}
        proof = proof_figures(self.unfaithful.as_today) if self.unfaithful else {}
        return said | unknown | {"sizes": [], "what_ifs": [], "failed": self.failed, "proof": proof}


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    """What the cells show."""
    work: OwnWork
    """Spells things as that engine does."""
    results: Results
    """The run."""

    @property
    def opening(self) -> Opening:
        verdict = self.verdict
        not_copied, harmless = differences(verdict)
        line = f"{verdict.question.setting} = {self._size(verdict.chosen)}"
        server = stand_in(self.results, verdict.chosen.cell.settings)
        paragraphs = (
            server,
            held_back(verdict.as_today),
            self._evidence(),
            self._drift(),
            self._load(),
            self._watched(),
            verdict.question.no_today,
        )
        return Opening(
            headline=f"{self._advice()}, going by {self._length} of the server's time.",
            line="" if verdict.is_withheld else line,
            place=self._place(),
            paragraphs=list(filter(None, paragraphs)),
            proof=[] if verdict.question.is_shrunk else proof_rows(verdict.as_today),
            what_ifs=self._what_ifs(),
            carries_over=self._carries_over(),
            not_copied=not_copied,
            harmless=harmless,
            reasons=reasons_for(verdict),
            costliest=costliest(self.results, verdict.as_today),
        )

    def as_json(self) -> dict[str, Any]:
        verdict, page = self.verdict, self.opening
        judged = [
            {"name": _name_of(gain.cell), **_figures_of(gain), **_speeds(gain.cell)}
            | {"statements": [asdict(each) for each in self._changed(gain)]}
            for gain in verdict.what_ifs
        ]
        judged += [
            {"name": x.cell.name, **_NO_GAIN, **_speeds(x), "why": about_during(x)}
            | {name: x.mean(g.exact_measure(name)) for name in _DURING}
            for x in self._during
        ]
        unjudged = (x for x in verdict.unjudged if not verdict.question.size_of(x.name))
        return {
            "setting": verdict.question.setting,
            "value": self._size(verdict.chosen) if page.line else None,
            "today": self._size(verdict.today) if verdict.today else None,
            "line": page.line or None,
            "answer": page.headline,
            "size_matters": verdict.size_matters,
            "gain": _figures_of(verdict.gain) if verdict.gain else None,
            **_speeds(verdict.chosen),
            "sizes": [{"value": self._size(group), **_speeds(group)} for group in verdict.sweep],
            "what_ifs": judged + [{"name": x.name, **_NO_GAIN, "why": x.why} for x in unjudged],
            "failed": [each.name for each in verdict.unjudged if each.has_failed],
            "proof": proof_figures(verdict.as_today),
            "server": stand_in(self.results, verdict.chosen.cell.settings) or None,
            "not_copied": [*page.not_copied, *page.harmless],
        }

    def _what_ifs(self) -> dict[str, list[tuple[str, str]]]:
        sections: dict[str, list[tuple[str, str]]] = {
            heading: [
                (x.name, f"{x.why}.{self._upgrade(x.name)}")
                for x in self.verdict.unjudged
                if x.has_failed == failed
            ]
            for heading, failed in (("What failed", True), ("What got no verdict", False))
        }
        sections["During the traffic"] = [(x.cell.name, about_during(x)) for x in self._during]
        for heading, helps in (
            ("What else would help, the most first", True),
            ("What showed no gain", False),
        ):
            sections[heading] = [
                (self._name(gain), self._outcome(gain))
                for gain in self.verdict.what_ifs
                if (gain.is_shown and gain.value > 1) == helps
            ]
        return {heading: lines for heading, lines in sections.items() if lines}

    @property
    def _during(self) -> list[Group]:
        return [group for group in g.groups_of(self.results) if about_during(group)]

    def _changed(self, gain: Gain) -> list[StatementChange]:
        return changed(self.results, gain.baseline, self.results, gain.cell)

    def _outcome(self, gain: Gain) -> str:
        """Names the statements that newly fail, however few, before any gain."""
        failing = newly_failing(gain.cell, gain.baseline)
        lead = f"newly failing: {errors_in_words(failing)}. Otherwise " if failing else ""
        named = slower_then_faster(self._changed(gain), _NAMED)
        words = lead + _in_words(gain) + _more_room(gain) + self._upgrade(_name_of(gain.cell))
        return " ".join([words, *(each.in_words() for each in named)])

    def _upgrade(self, name: str) -> str:
        cell = next(each for each in self.results.experiment.cells if each.name == name)
        changed = changed_defaults(self.results, self.verdict.chosen.cell.settings, cell.settings)
        return changed and f" {changed}"

    def _size(self, group: Group) -> str:
        return f"{self.verdict.question.size_of(group.cell.name)}{self.work.unit_suffix}"

    def _place(self) -> str:
        is_kept = self.verdict.today is self.verdict.chosen
        then = "as it is today" if is_kept else "and then restart the server"
        return f"In {self.work.config_file}, {then}"

    def _advice(self) -> str:
        verdict, setting = self.verdict, self.verdict.question.setting
        today, size = verdict.today, self._size(verdict.chosen)
        if verdict.is_withheld:
            return (
                f"No size of {setting} is advised yet: today's {size} was still getting worse, "
                "and no larger size was steady"
            )
        size += " or more" if verdict.chosen.is_worsening else ""
        if today and today is not verdict.chosen:
            is_more = verdict.chosen.cell.settings.cache > today.cell.settings.cache
            return f"{'Raise' if is_more else 'Lower'} {setting} from {self._size(today)} to {size}"
        if verdict.size_matters or verdict.chosen.is_worsening:
            keeping = f"Keep {setting} at {size}: no other size is clearly better"
            return keeping if today else f"Choose {setting} = {size}"
        enough = f"{size} {'seems' if verdict.widest_doubt else 'is'} enough"
        action = f"keep {size}" if today else enough
        if verdict.widest_doubt:
            return f"No size of {setting} is shown to be better than another: {action}"
        return f"The size of {setting} does not matter here: {action}"

    def _evidence(self) -> str:
        verdict = self.verdict
        span = f"from {self._size(verdict.sweep[0])} to {self._size(verdict.sweep[-1])}"
        what = "slowest transactions" if verdict.measure is g.LATENCY_P99 else "throughput"
        within = f"within {margin_of(verdict.measure):.0%} of the best"
        if verdict.is_withheld:
            return ""
        if verdict.never_missed and not verdict.gain:
            return f"It never missed, and no size {span} was shown to be better."
        if not verdict.size_matters:
            sentences = [f"By its {what}, every size {span} came {within}."]
        elif verdict.today is verdict.chosen:
            sentences = [f"By its {what}, it came {within} size {span}."]
        elif verdict.chosen.cell.name.endswith(LONGER):
            sentences = [f"It was chosen by its {what}, from trials of the sizes {span}."]
        else:
            sentences = [
                f"Of the sizes {span}, it is the smallest that came {within} by its {what}."
            ]
        if gain := verdict.gain:
            whose = "today's " if verdict.today else ""
            sentences.insert(0, f"Against {whose}{self._size(gain.baseline)}: {_in_words(gain)}")
        if not verdict.size_matters and (doubt := verdict.widest_doubt):
            pair = f"{self._size(doubt.cell)} against {self._size(doubt.baseline)}"
            sentences.append(f"That goes by the averages. Least sure is {pair}: {_in_words(doubt)}")
        elif not verdict.is_shown:
            sentences.append("That goes by the averages: it would take more measuring to be sure.")
        return " ".join(sentences)

    def _load(self) -> str:
        verdict = self.verdict
        if not verdict.chosen.cell.settings.rate:
            limit = windows.limit_in_words(verdict.chosen)
            return limit and f"With {self._size(verdict.chosen)}, the limit is {limit}."
        return " ".join(
            about_the_load(group, f"With {self._size(group)}, the lab's server")
            for group in verdict.today_and_chosen
        )

    @property
    def _length(self) -> str:
        return format_seconds(_seconds_of(self.verdict.chosen))

    def _drift(self) -> str:
        return " ".join(
            f"With {self._size(x)} it was still getting worse: between the halves of its window, "
            f"it went {windows.drift_in_words(x.drifts)}."
            for x in self.verdict.today_and_chosen
            if x.is_worsening
        )

    def _watched(self) -> str:
        """Says what the windows held, and which were shorter than planned."""
        verdict, chosen = self.verdict, self.verdict.chosen
        sentences = [windows.housekeeping_in_words(chosen, LATENCY_MARGIN)]
        if chosen.estimates or not chosen.values(g.SUSTAINED_TPS):
            sentences.append(windows.what_was_put_off([chosen]))
        trials = [*verdict.sweep, *(what_if for what_if, _ in verdict.pairs)]
        if chosen not in trials:
            sentences.append(f"The other sizes and what-ifs had {windows.length_of(trials)} each.")
        if short := [x for x in trials if x.cell.settings.max_transactions in x.values(_DONE)]:
            sentences.append(
                f"To keep within --minutes, the trials of {g.names_of(short)} ended early, after "
                f"{windows.length_of(short)}."
            )
        return " ".join(filter(None, sentences))

    def _name(self, gain: Gain) -> str:
        name, cache = _name_of(gain.cell), gain.cell.cell.settings.cache
        if not name.endswith(".sql") and "=" not in name:
            name = name[0].upper() + name[1:]
        baseline = gain.baseline.cell
        if cache == baseline.settings.cache:
            return f"{name}, at {self._size(gain.baseline)}"
        real = (
            parse_size(self.verdict.question.sizes[_name_of(gain.baseline)])
            / baseline.settings.cache
        )
        size = largest_unit(round(cache * real / 2**23) * 2**23) + self.work.unit_suffix
        about = "" if real == 1 else "about "
        return f"{name} and a cache of {about}{size}, against {self._size(gain.baseline)}"

    def _carries_over(self) -> str:
        settings = self.verdict.chosen.cell.settings
        speed = f" ({kind})" if (kind := settings.cpu or settings.cpu_speed) else ""
        return (
            f"The transactions a second and the milliseconds are those of a model: {settings.cpus} "
            f"CPUs{speed}, the drive {settings.disk_speed}, and no network. Your server's will "
            "differ. The order of the sizes, the share of reads that the cache serves and the "
            "disk's requests for a transaction do carry over, if this traffic is your usual."
        )


def answer_to(results: Results) -> Answer | NoAnswer | None:
    """Gives None unless `advise` wrote the experiment, and something of it has run."""
    if not ((question := results.experiment.advice) and (results.records or results.failures)):
        return None
    try:
        verdict = verdict_on(question, results)
    except NoVerdict as error:
        failed = [cell.name for cell in results.experiment.cells if results.failures_of(cell.name)]
        return NoAnswer(question, error.cause, failed)
    if not question.is_shrunk and (other := other_work(verdict.as_today)):
        return NoAnswer(question, f"the lab had {other}", [], verdict)
    profile = profile_of(results, verdict.chosen.cell.settings)
    return Answer(verdict, work, results) if (work := engine_of(profile).own_work) else None


def _in_words(gain: Gain) -> str:
    before, after = (group.mean(gain.measure) for group in (gain.baseline, gain.cell))
    what = "the throughput"
    figures = f"{format_rate(after)} transactions a second instead of {format_rate(before)}"
    if gain.measure is g.LATENCY_P99:
        what, figures = (
            "as quick",
            f"99% take under {format_ms(after)} instead of {format_rate(before)}",
        )
    if not (times := gain.times):
        return f"{gain.value:.2f} times {what}, which one repetition cannot tell from noise."
    words = times_in_words(times, what)
    if not gain.is_shown:
        settling = what_would_settle(times, len(gain.cell.records), margin_of(gain.measure))
        return f"no clear difference, at {words}. {settling}"
    return f"{'' if gain.value > 1 else 'worse, at '}{words}; {figures}."


def _more_room(gain: Gain) -> str:
    """Says how the most that the server could do changes, where latency ranks the cells."""
    if gain.measure is g.LATENCY_P99 and all(
        x.values(g.CAPACITY) for x in (gain.cell, gain.baseline)
    ):
        room = Gain(gain.cell, gain.baseline, g.CAPACITY)
        if room.is_shown and abs(room.value - 1) > margin_of(g.CAPACITY):
            return f" The most that it could do is {room.value:.2f} times as high."
    return ""


def _figures_of(gain: Gain) -> dict[str, Any]:
    times = gain.times
    return {
        "against": _name_of(gain.baseline),
        "measure": gain.measure.name,
        "gain": gain.value,
        "low": times.low if times else None,
        "high": times.high if times else None,
        "shown": gain.is_shown,
    }


def _name_of(group: Group) -> str:
    return group.cell.name.removesuffix(LONGER)


def _seconds_of(group: Group) -> float:
    return sum(group.values(g.SECONDS))


def _speeds(group: Group) -> dict[str, Any]:
    figures: dict[str, Any] = {m.name: group.mean(m) for m in (g.TPS, g.LATENCY_P99)}
    is_sustained = g.throughput([group]) is not g.TPS
    figures["sustained_tps"] = group.mean(g.SUSTAINED_TPS) if is_sustained else None
    figures["measured_seconds"] = _seconds_of(group)
    if group.cell.settings.rate:
        figures |= {
            "holds_load": group.holds_the_load,
            "capacity_tps": group.mean(g.CAPACITY) or None,
        }
    return figures
