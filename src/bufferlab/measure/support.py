"""Whether a profile's machine, kernel and engine can honour a cell's settings."""

from pathlib import Path

from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import format_size, parse_size
from bufferlab.engines.registry import engine_of
from bufferlab.model.experiment import Experiment
from bufferlab.model.experiment_file import read_experiment
from bufferlab.model.machine import load_machine
from bufferlab.model.parts import KERNELS
from bufferlab.model.profile import Profile
from bufferlab.model.settings import SettingError, Settings
from bufferlab.vm import storage, tuning


def load_experiment(path: Path, profile: Profile) -> Experiment:
    return read_experiment(path, profile.defaults, lambda each: check_settings(each, profile))


def check_settings(settings: Settings, profile: Profile) -> str:
    """Raises SettingError, or gives the reason to leave a sound cell out, if there is one."""
    try:
        engine = engine_of(profile.with_parts(engine=settings.engine), settings)
    except BadInput as error:
        raise SettingError("engine", error.cause) from None
    try:
        chosen = profile.with_parts(variant=settings.kernel_variant).variant
    except BadInput as error:
        raise SettingError("kernel_variant", error.cause) from None
    if chosen != settings.kernel_variant:
        raise SettingError("kernel_variant", f"its folder is spelt {chosen!r}")
    tuning.check(settings, KERNELS[profile.kernel])
    storage.check(settings)
    if reason := engine.reason_to_leave_out(settings):
        return reason
    for name, (most, why) in load_machine(profile.machine).limits.items():
        asked = settings.total_cache if name == "cache" else getattr(settings, name)
        if asked > (most if isinstance(most, int) else parse_size(most)):
            shown = asked if isinstance(most, int) else format_size(asked)
            raise SettingError(name, f"{shown} is more than {why}; the most is {most}")
    engine.check(settings)
    return ""
