"""A fixed virtual computer that counts what each cache does under a database.

`run` and `load` are the Python API; docs/python.md describes them.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from bufferlab.base.errors import BadInput, GuestLost, LabError

if TYPE_CHECKING:
    from bufferlab.results.store import Results

__all__ = ["BadInput", "GuestLost", "LabError", "load", "run"]


def run(
    experiment: str | Path,
    out: str | Path | None = None,
    *,
    profile: str = "default",
    kernel: str | None = None,
    system: str | None = None,
    engine: str | None = None,
    jobs: int | None = None,
) -> "Results":
    """Runs or resumes an experiment, given by name or as a file, and writes its report."""
    from bufferlab.advice.answer import answer_to
    from bufferlab.campaign.running import run_experiment
    from bufferlab.inputs.sources import locate
    from bufferlab.lab.checking import load_experiment
    from bufferlab.lab.lab import Lab
    from bufferlab.model.profile import load_profile
    from bufferlab.report.page.html import write_report

    lab, path = Lab(load_profile(profile, kernel, system, engine)), locate(experiment)
    results = run_experiment(
        lab, load_experiment(path, lab.profile), path, Path(out) if out else None, jobs=jobs
    )
    write_report(results, answer.opening if (answer := answer_to(results)) else None)
    return results


def load(folder: str | Path) -> "Results":
    """Opens a run's folder, finished or not."""
    from bufferlab.results.store import load_results

    return load_results(folder)
