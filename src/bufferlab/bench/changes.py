"""How well the gate judges changes to PostgreSQL that are known, and how soon."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bufferlab.base.errors import LabError
from bufferlab.base.files import scratch_folder
from bufferlab.base.paths import RESOURCES
from bufferlab.bench.processes import cost_of
from bufferlab.bench.ratios import Ratio
from bufferlab.bench.session import Session
from bufferlab.campaign.running import run_experiment
from bufferlab.debian import downloads, packages
from bufferlab.image.source_tree import unpack_source_package
from bufferlab.lab.checking import load_experiment
from bufferlab.lab.lab import Lab
from bufferlab.model.parts import ENGINES
from bufferlab.report.comparison.runs import Comparison, compare_runs
from bufferlab.report.groups import TPS
from bufferlab.results.store import load_results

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


def _judged(session: Session, variant: str, seed: int, file: Path = _GATE) -> Comparison:
    runs = []
    for name in ("unpatched", variant):
        lab = Lab(session.lab.profile.with_parts(engine="postgres", engine_variant=name))
        experiment = replace(load_experiment(file, lab.profile), seed=seed)
        runs.append(run_experiment(lab, experiment, file, session.new_folder(f"{name}-{seed}")))
    return compare_runs(runs[0], runs[1], threshold=_LIMIT)


def planted(session: Session) -> Iterator[Ratio]:
    for variant, (file, wait, functions) in _PLANTED.items():
        found = _judged(session, variant, 1, file)
        (judged,) = found.judgements
        after, before = (x.values(TPS) for x in (judged.after, judged.before))
        yield Ratio(f"{variant} / unpatched", after, before, "a second")
        is_named = any(x.wait == wait and x.function in functions for x in found.waits[:1])
        yield Ratio(f"{wait} and its function named first / tried", [is_named], [1], "runs", 1)
        if file == _GATE:
            (grown,) = found.grown.values()
            is_first = grown[0].is_shown and grown[0].function in functions
            what = "failed the gate, with its instructions named first / tried"
            yield Ratio(what, [found.outcome == "fail" and is_first], [1], "runs", 1)


def false_failures(session: Session) -> Iterator[Ratio]:
    passes = sum(_judged(session, "moved-function", n + 1).outcome == "pass" for n in range(_SEEDS))
    what = "a function moved: passed / seeds"
    yield Ratio(what, [passes], [_SEEDS], "runs", at_least=(_SEEDS - 1) / _SEEDS)


def edit_to_verdict(session: Session) -> Iterator[Ratio]:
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
    yield Ratio(
        "from an edit to the verdict / 5 minutes", [seconds], [60 * _MINUTES], "s", at_most=1
    )


def unpack_postgres(release: str, tree: Path) -> None:
    shutil.rmtree(tree, ignore_errors=True)
    tree.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder("bench") as files:
        for pin in packages.obtain(f"source-postgres-{release}").pins:
            (files / pin.file_name).symlink_to(downloads.fetch(pin.download))
        unpack_source_package(files, tree)
