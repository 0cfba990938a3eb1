"""Runs an experiment in a lab: here or on a cluster, whole or one shard of it."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from bufferlab.base import progress
from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of, require_space
from bufferlab.base.sizes import MIB
from bufferlab.campaign.cluster import Dispatcher
from bufferlab.campaign.local import run_locally
from bufferlab.campaign.outcome import Materials
from bufferlab.campaign.shards import Shard
from bufferlab.engines.registry import engine_of
from bufferlab.inputs.sources import shipped
from bufferlab.lab import verified
from bufferlab.lab.lab import Lab
from bufferlab.measure.host import commit_of
from bufferlab.measure.workloads import workload_of
from bufferlab.model.experiment import Cell, Experiment, Repetition
from bufferlab.model.failures import failure_of
from bufferlab.model.image import Image
from bufferlab.model.record import ImageUsed
from bufferlab.model.settings import Settings
from bufferlab.results.method import method_of
from bufferlab.results.store import Results, image_identities, open_results, refuse_other_experiment


def run_experiment(
    lab: Lab,
    experiment: Experiment,
    file: Path,
    out: Path | None = None,
    *,
    shard: Shard | None = None,
    cluster: object = None,
    jobs: int | None = None,
) -> Results:
    """Runs or resumes the experiment of that file. `cluster` is a client of dask.distributed."""
    for reason in experiment.left_out:
        progress.say(f"left out: {reason}")
    if out:
        refuse_other_experiment(out, experiment)
    images = _describe_images(lab, experiment.cells)
    identity = digest_of([experiment.identity, image_identities(images)])
    suffix = f"-shard{shard.number}of{shard.count}" if shard else ""
    folder = out or Path("results") / f"{file.stem[:50]}-{identity[:8]}{suffix}"
    require_space(folder.absolute(), 16 * MIB, "the results")
    name = file.stem if file in shipped().values() else file.name
    with open_results(
        folder, experiment, images, name, lambda n: _describe_images(lab, experiment.cells[:n])
    ) as results:
        if results.records:
            progress.say(f"resuming {folder}: {len(results.records)} repetitions are done")
        ours = (shard or Shard(1, 1)).keys_in(experiment)
        while pending := [each for each in results.pending() if each.key in ours]:
            ours -= {each.key for each in pending}  # One that fails waits for the next command.
            materials = _gather(lab, pending, results)
            runnable = [each for each in pending if each.cell.number in materials]
            if cluster:
                Dispatcher(cluster, results, materials).run(runnable, jobs)
            else:
                run_locally(results, runnable, materials, jobs)
    return results


def _gather(lab: Lab, pending: Sequence[Repetition], results: Results) -> dict[int, Materials]:
    """Gets each cell's image and dataset. One that cannot be built fails, and the others go on."""
    materials = {}
    for each in pending:
        settings = each.cell.settings
        try:
            materials[each.cell.number] = Materials(lab.image(settings), lab.dataset(settings))
        except LabError as error:
            progress.say(f"{each.label}: FAILED: {error.explain()}")
            results.add_failure(each, failure_of(each.cell.name, error))
    return materials


def _describe_images(lab: Lab, cells: Sequence[Cell]) -> dict[str, ImageUsed]:
    users: dict[str, list[Settings]] = {}
    for cell in cells:
        users.setdefault(lab.image(cell.settings).profile.name, []).append(cell.settings)
    images = {name: lab.image(each[0]) for name, each in users.items()}
    described = {name: _describe(images[name], each) for name, each in users.items()}
    versions = {(image.profile.engine, image.profile.version) for image in images.values()}
    for name, image in images.items():
        if sum(engine == image.profile.engine for engine, _ in versions) > 1:
            described[name]["defaults"] = image.manifest["engine_defaults"]
    return described


def _describe(image: Image, cells: Sequence[Settings]) -> ImageUsed:
    trees = {"kernel": image.profile.kernel_source, "engine": image.profile.engine_source}
    return {
        "identity": image.identity,
        "workload": digest_of(
            [workload_of(s).identity(engine_of(image.profile, s)) for s in cells]
        ),
        "method": method_of(image, cells),
        "profile": asdict(image.profile),
        "hashes": image.hashes,
        "kernel_release": image.manifest["kernel_release"],
        "engine_version": image.manifest["engine_version"],
        "unpinned": image.unpinned,
        "caution": verified.caution_of(image),
        "commits": {part: commit_of(Path(tree)) for part, tree in trees.items() if tree},
    }
