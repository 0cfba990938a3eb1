"""How well the gate judges changes to PostgreSQL that are known, and how soon."""

import shutil
import statistics
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from bufferlab.base.errors import LabError
from bufferlab.base.files import scratch_folder
from bufferlab.base.paths import RESOURCES
from bufferlab.bench.figures import Figure
from bufferlab.bench.processes import cost_of
from bufferlab.bench.session import Session
from bufferlab.campaign.running import run_experiment
from bufferlab.debian import downloads, packages
from bufferlab.image.source_tree import unpack_source_package
from bufferlab.lab.checking import load_experiment
from bufferlab.lab.lab import Lab
from bufferlab.model.parts import ENGINES
from bufferlab.report.comparison.runs import Comparison, compare_runs
from bufferlab.report.groups import TPS
from bufferlab.results.store import Results, load_results

_GATE = RESOURCES / "experiments" / "examples" / "gate.toml"
_WRITES = _GATE.with_name("writes.toml")
_PLANTED = {
    "busy-loop": (_GATE, "running", {"waste_time"}),
    "held-lock": (_WRITES, "lock", {"GetNewTransactionId"}),
    "extra-flush": (_WRITES, "log", {"XLogFlush", "XLogWrite", "issue_xlog_fsync"}),
}
"""Each variant's experiment, the wait that it adds, and the functions in which it does."""
_NEWEST = list(ENGINES["postgres"].versions)[-1]
_LIMIT, _SEEDS, _MINUTES = 0.02, 20, 5


def _judged(session: Session, variant: str, file: Path, seed: int) -> Comparison:
    before, after = (_run(session, name, file, seed) for name in ("unpatched", variant))
    return compare_runs(before, after, threshold=_LIMIT)


@cache
def _run(session: Session, variant: str, file: Path, seed: int) -> Results:
    lab = Lab(session.lab.profile.with_parts(engine="postgres", engine_variant=variant))
    experiment = replace(load_experiment(file, lab.profile), seed=seed)
    return run_experiment(lab, experiment, file, session.new_folder(f"{variant}-{seed}"))


def _speeds(found: Comparison) -> tuple[list[float], list[float]]:
    (judged,) = found.judgements
    return judged.after.values(TPS), judged.before.values(TPS)


def planted(session: Session) -> Iterator[Figure]:
    for variant, (file, wait, functions) in _PLANTED.items():
        found, row = _judged(session, variant, file, 1), f"`{variant}`"
        yield Figure(row, "throughput, over the unpatched", *_speeds(found))
        is_named = any(x.wait == wait and x.function in functions for x in found.waits[:1])
        yield Figure(row, "its wait and function come first", [is_named], [1], 1, form="count")
        if file == _GATE:
            yield Figure(row, "fails the gate", [found.outcome == "fail"], [1], 1, form="count")


def false_failures(session: Session) -> Iterator[Figure]:
    found = [_judged(session, "moved-function", _GATE, seed + 1) for seed in range(_SEEDS)]
    after, before = ([statistics.fmean(_speeds(x)[side]) for x in found] for side in (0, 1))
    passes, row = sum(each.outcome == "pass" for each in found), "`moved-function`"
    yield Figure(row, "throughput, over the unpatched", after, before)
    yield Figure(row, "seeds that pass", [passes], [_SEEDS], 1 - 1 / _SEEDS, form="count")


def edit_to_verdict(session: Session) -> Iterator[Figure]:
    """Times a run and its comparison after an edit of one line of the newest PostgreSQL."""
    tree = session.out.absolute() / "postgres-source"
    unpack_postgres(ENGINES["postgres"].versions[_NEWEST].release, tree)
    base, edited = session.new_folder("base"), session.new_folder("edited")
    running = "run", str(_GATE), "--profile=modern", f"--engine-source={tree}", "--out"
    cost_of(*running, base)
    file = tree / "src/backend/storage/buffer/freelist.c"
    file.write_text(file.read_text().replace("ring_size_kb = 16 *", "ring_size_kb = 32 *", 1))
    seconds = cost_of(*running, edited).seconds
    seconds += cost_of("compare", base, edited, "--fail-on=2%").seconds
    if "the engine" not in compare_runs(load_results(base), load_results(edited)).unlike:
        raise LabError("the edit did not reach the engine")
    yield Figure("seconds", "from the edit to the verdict", [seconds], at_most=60 * _MINUTES)


def unpack_postgres(release: str, tree: Path) -> None:
    shutil.rmtree(tree, ignore_errors=True)
    tree.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder("bench") as files:
        for pin in packages.obtain(f"source-postgres-{release}").pins:
            (files / pin.file_name).symlink_to(downloads.fetch(pin.download))
        unpack_source_package(files, tree)
