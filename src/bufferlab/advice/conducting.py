"""Runs a question: a pilot, a trial of every cell, and then the cells that decide, for longer."""

import shlex
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bufferlab.advice import plan
from bufferlab.advice.answer import Answer, answer_to
from bufferlab.advice.draft import EXPERIMENT, Draft
from bufferlab.advice.question import Asked
from bufferlab.base import progress
from bufferlab.base.errors import BadInput
from bufferlab.base.files import write_atomically
from bufferlab.campaign.running import run_experiment
from bufferlab.engines.registry import engine_of
from bufferlab.lab.checking import load_experiment
from bufferlab.lab.lab import Lab
from bufferlab.measure.workloads.replay import Replay
from bufferlab.model.experiment import Experiment
from bufferlab.model.settings import LENGTHS
from bufferlab.results.store import Results, load_results, refuse_other_experiment

REPETITIONS = 3
"""Of windows whose length was given, or that are too short to be cut into batches."""


@dataclass
class Conductor:
    lab: Lab
    """Where it runs."""
    asked: Asked
    """The server, and what is asked about it."""
    folder: Path
    """For the experiment's file and its results."""
    minutes: float
    """About how long it may take."""
    jobs: int
    """How many guests to plan for."""
    jobs_were_given: bool = True
    """Otherwise fewer run if the host's memory is short."""

    def trials(self) -> Draft:
        asked, draft = self.asked, self.asked.draft(self.folder)
        if any(name in asked.fixed for name in LENGTHS):
            return replace(draft, repetitions=REPETITIONS)
        count, in_the_log = plan.LEAST_TRANSACTIONS, self._budget.in_the_log
        count = min(count, in_the_log(2 * count) // 2) if in_the_log else count
        is_plannable = count == plan.LEAST_TRANSACTIONS and asked.settings.clock == "virtual"
        if not (pace := self._pilot() if is_plannable else None):
            fixed = draft.fixed | {"transactions": count}
            return replace(draft, fixed=fixed, repetitions=REPETITIONS)
        page = engine_of(self.lab.image(asked.settings).profile).page_size(asked.settings)
        growth = round(pace.new_pages * page * pace.tps * plan.LONGER_SECONDS)
        draft = replace(asked, data=asked.data + growth).draft(self.folder)
        return plan.with_trials(draft, pace, self._budget)

    def write(self, trials: Draft) -> Experiment:
        """Writes the file. A folder whose trials are done goes on with what they led to."""
        file = self.folder / EXPERIMENT
        if file.exists() and file.read_bytes() != trials.text.encode():
            with suppress(BadInput):
                trials = self._continued(trials, load_results(self.folder))
        return self._write(trials, self.folder)

    def run(self, trials: Draft) -> Results:
        results = self._run(experiment := self.write(trials), self.folder)
        if len((whole := self._continued(trials, results)).cells) == len(experiment.cells):
            return results
        answer = answer_to(results)
        assert answer
        page, names = answer.opening, [x["name"] for x in whole.cells[len(trials.cells) :]]
        progress.say(f"Provisional answer: {' '.join([page.headline, *page.paragraphs])}")
        progress.say(f"Checking that with: {'; '.join(names)}")
        return self._run(self._write(whole, self.folder, replaces=trials), self.folder)

    @property
    def by_hand(self) -> str:
        arguments = shlex.join([str(self.folder / EXPERIMENT), "--out", str(self.folder)])
        return f"bufferlab run {self.lab.profile.flags} {arguments}"

    @property
    def _budget(self) -> plan.Budget:
        settings, in_the_log = self.asked.settings, None
        if settings.workload == "replay":
            engine = engine_of(self.lab.image(settings).profile, settings)
            in_the_log = partial(Replay(settings).transactions_in_all, engine)
        return plan.Budget(self.minutes, self.jobs, settings, in_the_log)

    def _pilot(self) -> plan.Pace | None:
        """Gives None if it fails. The cells then fail too, and the answer says why."""
        if not (folder := self.folder / "pilot").exists() and (self.folder / EXPERIMENT).exists():
            raise self._refusal()
        if not folder.exists() and (self.folder / "run.json").exists():
            raise BadInput(f"{self.folder} holds other results", hint="give another --out")
        progress.say("A short run first, to plan by.")
        pilot = self._write(plan.pilot_of(self.asked.draft(folder)), folder)
        records = list(self._run(pilot, folder).records.values())
        return plan.Pace.of(records) if records else None

    def _continued(self, trials: Draft, results: Results) -> Draft:
        cells = results.experiment.cells[: len(trials.cells)]
        answer = answer_to(replace(results, experiment=replace(results.experiment, cells=cells)))
        if trials.repetitions > 1 or not isinstance(answer, Answer):
            return trials
        return plan.with_longer_runs(trials, answer.verdict, self._budget)

    def _run(self, experiment: Experiment, folder: Path) -> Results:
        jobs = self.jobs if self.jobs_were_given else None
        return run_experiment(self.lab, experiment, folder / EXPERIMENT, folder, jobs=jobs)

    def _write(self, draft: Draft, folder: Path, replaces: Draft | None = None) -> Experiment:
        # Under another name at first, so that a refused folder keeps its own file.
        hidden, file = folder / f".{EXPERIMENT}", folder / EXPERIMENT
        if file.exists() and file.read_bytes() != (replaces or draft).text.encode():
            raise self._refusal()
        for name, content in {**draft.other_files, hidden.name: draft.text}.items():
            write_atomically(folder / name, content)
        try:
            experiment = load_experiment(hidden, self.lab.profile)
            refuse_other_experiment(folder, experiment)
            hidden.replace(file)
        finally:
            hidden.unlink(missing_ok=True)
        return experiment

    def _refusal(self) -> BadInput:
        return BadInput(
            f"{self.folder / EXPERIMENT} was edited, or written for other arguments",
            hint=f"run it as it is with `{self.by_hand}`, or give another --out",
        )
