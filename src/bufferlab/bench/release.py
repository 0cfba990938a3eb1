"""The host's time for an experiment and a first image, against the last release's."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from bufferlab.base import paths, tools
from bufferlab.base.errors import LabError
from bufferlab.base.files import scratch_folder
from bufferlab.bench.processes import cost_of
from bufferlab.bench.ratios import Ratio
from bufferlab.bench.session import Session, own_cache
from bufferlab.conformance.expect import NotApplicable

RELEASE = "9a22876"
_DEFAULT = "cache-size"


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


def wall_time(session: Session) -> Iterator[Ratio]:
    times = []
    for name, variables in ((_DEFAULT, {}), (f"{_DEFAULT}-{RELEASE}", released_lab())):
        cost_of("build", "--dataset", "large", variables=variables)
        out = session.new_folder(name)
        times.append(cost_of("run", _DEFAULT, "--out", out, variables=variables).seconds)
    ours, theirs = times
    yield Ratio(f"the default experiment / {RELEASE}'s", [ours], [theirs], "s", at_most=0.6)


def first_image(_session: Session) -> Iterator[Ratio]:
    """Times a first build here and in the release.

    Each in an empty cache, with the downloads at hand. A cache that is still empty is kept.
    """
    sides = []
    for variables in ({}, released_lab()):
        with scratch_folder("bench") as scratch:
            if Path(variables.get("BUFFERLAB_HOME", paths.home()), "stages").exists():
                variables = variables | own_cache(scratch / "home")
            cost_of("bundle", scratch / "inputs", variables=variables)
            sides.append([cost_of("build", variables=variables).seconds])
    yield Ratio(f"a first image / {RELEASE}'s", sides[0], sides[1], "s", at_most=1.1)
