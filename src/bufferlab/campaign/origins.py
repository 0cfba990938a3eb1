"""Gets the image, dataset and files that a stored repetition ran on, or says which it lacks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bufferlab.base.errors import BadInput, LabError
from bufferlab.campaign.outcome import Materials
from bufferlab.inputs.own_files import content_of
from bufferlab.lab.finding import built_image, loaded_dataset
from bufferlab.lab.lab import Lab
from bufferlab.model.experiment import Repetition
from bufferlab.model.image import Dataset, Image, unpinned_note
from bufferlab.model.profile import Profile
from bufferlab.model.record import ImageUsed
from bufferlab.model.settings import Settings
from bufferlab.results.images import image_of
from bufferlab.results.migration import is_exact
from bufferlab.results.store import Results

_FROM_ITS_AUTHOR = (
    "`bufferlab export FOLDER --for RUN` on the machine that ran it, and --image here"
)


@dataclass
class Origins:
    results: Results
    """The stored run."""
    exported: Image | None = None
    """The image that the user named, if any."""
    folders: Sequence[Path] = ()
    """Where else to look for the user's own files."""
    _images: dict[str, Image] = field(default_factory=dict)
    _datasets: dict[str, Dataset] = field(default_factory=dict)

    def require_exact(self, repetition: Repetition) -> None:
        if repetition.cell.settings.clock == "host":
            raise BadInput(
                f"{repetition.cell.name} ran on the host's clock, where no two runs agree",
                hint="choose a cell on the virtual clock with --cell, or use `compare`",
            )
        if not is_exact(self._described(repetition)["method"]):
            raise BadInput(
                f"{self.results.folder} is from a release whose runs were not exact",
                hint="run its experiment again, into a new folder",
            )

    def materials(self, repetition: Repetition) -> Materials:
        image = self._image(self._described(repetition))
        wanted = self.results.records[repetition.key]["dataset"]["disks_sha256"]
        if wanted not in self._datasets:
            found = loaded_dataset(image, wanted)
            self._datasets[wanted] = found or self._load(image, repetition, wanted)
        return Materials(image, self._datasets[wanted])

    def all_materials(self) -> tuple[Image, list[tuple[Settings, Dataset]]]:
        """Gives the run's one image, and each cell's settings with its dataset."""
        results = self.results
        stored = {
            x.cell.number: x for x in results.experiment.in_rounds() if x.key in results.records
        }
        if len(results.images) > 1:
            hint = "export each with its --engine and --variant"
            raise BadInput(
                f"{results.folder} ran on several images, and a folder holds one", hint=hint
            )
        if not stored or not all(is_exact(image["method"]) for image in results.images.values()):
            hint = "run its experiment with this bufferlab first"
            raise BadInput(
                f"{results.folder} holds no repetition that could be reproduced", hint=hint
            )
        found = [(each.cell.settings, self.materials(each)) for each in stored.values()]
        return found[0][1].image, [(settings, used.dataset) for settings, used in found]

    def with_files(self, repetition: Repetition) -> Repetition:
        """Finds the user's files again. A dump is not needed, since its dataset is."""
        names = repetition.cell.settings.files_for_the_guest
        return repetition.with_places({name: self._file(repetition, name) for name in names})

    def _described(self, repetition: Repetition) -> ImageUsed:
        if image := image_of(self.results, repetition.cell.settings):
            return image
        raise BadInput(f"{self.results.folder} names no image for {repetition.cell.name}")

    def _image(self, described: ImageUsed) -> Image:
        identity = described["identity"]
        if identity not in self._images:
            image = self.exported or built_image(identity) or self._build(described)
            if image.identity != identity:
                raise BadInput(_why_unlike(image, described), hint=_how_to_get_it(described))
            self._images[identity] = image
        return self._images[identity]

    @staticmethod
    def _build(described: ImageUsed) -> Image:
        try:
            profile = Profile(**described["profile"])
            return Lab(profile.with_parts(), note_unverified=False).image()
        except LabError as error:
            cause = f"the run's image is not here, and cannot be built: {error.cause}"
            raise BadInput(cause, hint=error.hint or _how_to_get_it(described)) from None

    def _load(self, image: Image, repetition: Repetition, wanted: str) -> Dataset:
        settings = repetition.cell.settings
        name = (
            f"the load of {settings.dump}" if settings.dump else f"the {settings.dataset} dataset"
        )
        if settings.dump:
            cause = f"{name} that the run used is not here, and each load of a dump differs"
            raise BadInput(cause, hint=f"use {_FROM_ITS_AUTHOR}")
        try:
            dataset = Lab(image.profile, exported=image).dataset(settings)
        except LabError as error:
            raise BadInput(f"{name} cannot be built: {error.cause}", hint=error.hint) from None
        if dataset.disks_sha256 != wanted:
            cause = f"{name} that this bufferlab builds is not the one that the run used"
            raise BadInput(cause, hint=f"use {_FROM_ITS_AUTHOR}")
        return dataset

    def _file(self, repetition: Repetition, name: str) -> Path:
        digest = dict(repetition.cell.settings.contents)[name]
        then = Path(self.results.records[repetition.key].get("files", {}).get(name, name))
        run = self.results.folder.absolute()
        folders = (*self.folders, Path(), run, run.parent)
        for path in (then, *(folder / end for folder in folders for end in (name, then.name))):
            if path.is_file() and content_of(path) == digest:
                return path
        raise BadInput(
            f"the run's file {name} is not here, or has changed; it was {then}",
            hint="give the folder that holds it with --files",
        )


def _why_unlike(image: Image, described: ImageUsed) -> str:
    parts = ("emulator_source", "kernel", "system", "engine")
    unlike = [part for part in parts if image.hashes[part] != described["hashes"][part]]
    what = ", ".join(unlike).replace("_source", "") or "what Packer left on its disks"
    cause = f"the image here is not the one that the run used: it differs in {what}"
    for whose, unpinned in (("Here", image.unpinned), ("In the run", described["unpinned"])):
        if unpinned:
            cause += f". {whose}: {unpinned_note(unpinned).removesuffix('.')}"
    return cause


def _how_to_get_it(described: ImageUsed) -> str:
    same_code = "check out the commit that made the run, with its patches"
    return (
        f"use {_FROM_ITS_AUTHOR}"
        if described["unpinned"]
        else f"{same_code}; or {_FROM_ITS_AUTHOR}"
    )
