"""The default experiment's wall time, against that of the last release on the host's clock."""

import shutil
from collections.abc import Iterator

from bufferlab.base import paths, tools
from bufferlab.base.errors import LabError
from bufferlab.base.files import scratch_folder
from bufferlab.bench.processes import cost_of
from bufferlab.bench.ratios import Ratio
from bufferlab.bench.session import DEFAULT_EXPERIMENT, Session, own_cache
from bufferlab.conformance.expect import NotApplicable

RELEASE = "678da8b"


def released_lab() -> dict[str, str]:
    """The variables under which `python -m bufferlab` is that release, with a cache of its own."""
    folder = paths.home() / "releases" / RELEASE
    if not tools.locate("qemu-system-i386"):
        raise NotApplicable(f"release {RELEASE} needs the host's own qemu-system-x86")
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
    variables = released_lab()
    cost_of("build", "--dataset", "large", variables=variables)
    _, ours = session.default_run
    out = session.new_folder(f"{DEFAULT_EXPERIMENT}-{RELEASE}")
    theirs = cost_of("run", DEFAULT_EXPERIMENT, "--out", out, variables=variables).seconds
    yield Ratio(f"the default experiment / {RELEASE}'s", [ours], [theirs], "s", at_most=0.5)
