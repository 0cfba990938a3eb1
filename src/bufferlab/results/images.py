"""Finds the image that a stored run's cell booted."""

from dataclasses import replace

from bufferlab.model.profile import Profile
from bufferlab.model.record import ImageUsed
from bufferlab.model.settings import Settings
from bufferlab.results.store import Results


def image_of(results: Results, settings: Settings) -> ImageUsed | None:
    for image in results.images.values():
        profile = Profile(**image["profile"])
        usual = profile if profile.engine_source else replace(profile, engine_version="")
        ours = profile.engine, profile.variant, profile.engine_variant, profile.version
        wanted = settings.engine, settings.kernel_variant, settings.engine_variant
        has_its_add_ons = profile.with_extensions(settings.extensions) == profile
        if ours == (*wanted, settings.engine_version or usual.version) and has_its_add_ons:
            return image
    return None


def profile_of(results: Results, settings: Settings) -> Profile:
    """Gives the profile of a cell that has run."""
    image = image_of(results, settings)
    assert image
    return Profile(**image["profile"])
