"""Gets the images and datasets that settings call for, building what is missing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from bufferlab.base import paths, progress
from bufferlab.base.errors import BadInput, LabError
from bufferlab.base.files import hold_cache
from bufferlab.base.withholding import withhold_output
from bufferlab.datasets.dataset import dataset_key, get_dataset
from bufferlab.image.pipeline import build_image
from bufferlab.inputs.rules import cautions
from bufferlab.lab import verified
from bufferlab.lab.checking import check_settings, profile_for, read_with_config
from bufferlab.lab.portable import exported_dataset, open_export
from bufferlab.model.image import Dataset, Image
from bufferlab.model.profile import STANDARD, Profile
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import Settings
from bufferlab.stages.cache import Cache


@dataclass
class Lab:
    profile: Profile
    """The one that the user chose."""
    strict: bool = False
    """Refuses a package that is not the pinned one."""
    cache: Cache = field(default_factory=Cache)
    """Builds and keeps the stages."""
    exported: Image | None = None
    """An image to use in place of building one."""
    note_unverified: bool = True
    """Whether to mention parts that nobody has tested."""
    engine_was_named: bool = False
    """The user gave --engine, so a dump does not choose it."""
    _images: dict[str, Image] = field(default_factory=dict)
    _datasets: dict[str, Dataset | LabError] = field(default_factory=dict)

    @classmethod
    def on_exported_image(cls, folder: Path) -> "Lab":
        image = open_export(folder)
        return cls(image.profile, exported=image)

    def settings(self, values: Mapping[str, object]) -> Settings:
        try:
            settings = read_with_config(self.profile, {**self.profile.defaults, **values}, Path())
            check_settings(settings, self.profile)
        except SettingError as error:
            raise BadInput(str(error), hint="docs/experiments.md lists every setting") from None
        for caution in cautions([settings]):
            progress.warn(caution)
        return settings

    def image(self, settings: Settings | None = None) -> Image:
        return self._image_of(profile_for(settings, self.profile) if settings else self.profile)

    def _image_of(self, profile: Profile) -> Image:
        hold_cache(paths.home())
        if profile.name not in self._images:
            self._images[profile.name] = image = self._obtain(profile)
            caution = verified.caution_of(image)
            if caution and self.note_unverified:
                progress.say(f"note: {caution}")
        return self._images[profile.name]

    def _obtain(self, profile: Profile) -> Image:
        if self.exported and profile != self.exported.profile:
            raise BadInput(
                f"the exported image is {self.exported.profile.name}, not {profile.name}",
                hint="export that one too, or leave out --image",
            )
        if never_run := profile.untested:
            progress.warn(f"UNTESTED by this project: {', '.join(never_run)} (docs/profiles.md)")
        return self.exported or build_image(profile, self.cache, strict=self.strict)

    def dataset(self, settings: Settings) -> Dataset:
        image = self.image(settings)
        if image.has_debians_format and not self.exported:  # Then all variants share one load.
            image = self._image_of(replace(image.profile, engine_variant=STANDARD))
        key = f"{image.identity} {dataset_key(image, settings)}"
        if key not in self._datasets:
            try:
                found = exported_dataset(image, settings)
                self._datasets[key] = found or get_dataset(image, settings, self.cache)
            except LabError as error:  # Remembered, so that each cell does not try again.
                if settings.dump:
                    withhold_output(error)
                self._datasets[key] = error
        if isinstance(outcome := self._datasets[key], LabError):
            raise outcome
        return outcome
