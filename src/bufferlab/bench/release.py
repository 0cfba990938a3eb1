"""The host's time for the default experiment, against the last release's."""

import shutil
from collections.abc import Iterator

from bufferlab.base import paths, tools
from bufferlab.base.errors import LabError
from bufferlab.base.files import scratch_folder
from bufferlab.bench.figures import Figure
from bufferlab.bench.processes import cost_of
from bufferlab.bench.session import Session, own_cache
from bufferlab.bench.shipped import DEFAULT, timed_run
from bufferlab.conformance.expect import NotApplicable

RELEASE = "9a22876"


def released_lab() -> dict[str, str]:
    """Gives the variables under which `python -m bufferlab` is that release, with a cache of its
    own.
    """
    folder = paths.home() / "releases" / RELEASE
    if not (folder / "source").exists():
        with scratch_folder("release") as scratch:
            export = ["git", "archive", f"--output={scratch}/source.tar", RELEASE]
            try:
                tools.run(export, cwd=paths.RESOURCES, what="git archive")
            except LabError:
                raise NotApplicable(f"it needs a git clone that has commit {RELEASE}") from None
            shutil.unpack_archive(scratch / "source.tar", scratch / "source")
            folder.mkdir(parents=True, exist_ok=True)
            (scratch / "source").rename(folder / "source")
    return {"PYTHONPATH": str(folder / "source" / "src"), **own_cache(folder / "home")}


def wall_time(session: Session) -> Iterator[Figure]:
    variables, out = released_lab(), session.new_folder(f"{DEFAULT}-{RELEASE}")
    cost_of("build", "--dataset", "large", variables=variables)
    theirs = cost_of("run", DEFAULT, "--out", out, variables=variables).seconds
    results, ours = timed_run(session, DEFAULT)
    row = "the default experiment"
    yield Figure(row, "seconds, over the release's", [ours], [theirs], at_most=0.6, form="sides")
    phases = [record["phase_seconds"] for record in results.records.values()]
    whole = sum(sum(each.values()) for each in phases)
    for name in ("booting", "filling the caches", "warming up", "measuring"):
        yield Figure(row, f"{name}, %", [100 * sum(each[name] for each in phases) / whole])
