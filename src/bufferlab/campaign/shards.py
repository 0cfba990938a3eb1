"""Splits an experiment's repetitions between independent commands, and joins their folders."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bufferlab.base.errors import BadInput
from bufferlab.base.files import write_atomically
from bufferlab.model.experiment import Experiment
from bufferlab.results.store import Results, load_results, open_results, unlike_origins
from bufferlab.vm import traces


@dataclass(frozen=True)
class Shard:
    number: int
    """Which one, from 1."""
    count: int
    """How many there are."""

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise BadInput(f"--shard {text}: not K/N with K from 1 to N", hint="as in --shard 2/8")
        return cls(int(match[1]), int(match[2]))

    def keys_in(self, experiment: Experiment) -> set[str]:
        """Gives this shard's repetitions.

        Dealt a cell at a time, so that no one host runs all of a cell's repetitions.
        """
        every = {each.key: each for each in experiment.in_rounds()}
        dealt = sorted(key for key, x in every.items() if x.number <= experiment.least_of(x.cell))
        # Whoever holds all of a cell's repetitions so far runs the next that a precision needs.
        return set(dealt[self.number - 1 :: self.count]) | (every.keys() - set(dealt))


def merge(folders: Sequence[Path], out: Path) -> Results:
    """Joins the folders of several shards.

    A repetition that several folders hold is taken from the first.
    """
    first, *_ = parts = [load_results(folder) for folder in folders]
    for part in parts:
        if part.experiment.identity != first.experiment.identity:
            raise BadInput(f"{part.folder} and {first.folder} hold different experiments")
        if unlike := unlike_origins(part.images, first.images):
            raise BadInput(f"beside {first.folder}, {part.folder} holds results from {unlike}")
    with open_results(out, first.experiment, first.images, first.file) as merged:
        for each in first.experiment.in_rounds():
            if each.key in merged.records:
                continue
            done = [part for part in parts if each.key in part.records]
            failed = [part for part in parts if each.key in part.failures]
            if not (source := next(iter(done + failed), None)):
                continue
            if (console := source.console_path(each)).exists():
                write_atomically(merged.console_path(each), console.read_bytes())
            for name in traces.NAMES:
                if (trace := source.trace_path(each, name)).exists():
                    write_atomically(merged.trace_path(each, name), trace.read_bytes())
            for path_of in (
                Results.hotspots_path,
                Results.stacks_path,
                Results.timeline_path,
                Results.statements_path,
            ):
                if (path := path_of(source, each.key)).exists():
                    write_atomically(path_of(merged, each.key), path.read_bytes())
            if (collected := source.collected_path(each)).is_dir():
                target = merged.collected_path(each)
                shutil.rmtree(target, ignore_errors=True)
                shutil.copytree(collected, target, symlinks=True)
            if done:
                merged.add(each, source.records[each.key])
            else:
                merged.add_failure(each, source.failures[each.key])
        merged.write_csv()
    return merged
