"""Puts a cell's settings to the rules, and to the engine and the workload that they name."""

from pathlib import Path

from bufferlab.base import progress
from bufferlab.base.errors import BadInput
from bufferlab.engines.base import Engine
from bufferlab.engines.registry import engine_of
from bufferlab.inputs import rules
from bufferlab.inputs.dump import examine
from bufferlab.inputs.experiment_file import read_experiment
from bufferlab.inputs.own_files import path_of
from bufferlab.measure.workloads import workload_of
from bufferlab.model.experiment import Experiment
from bufferlab.model.profile import Profile
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import Settings


def load_experiment(path: Path, profile: Profile) -> Experiment:
    def check(settings: Settings) -> str:
        reason = check_settings(settings, profile)
        rules.check_in_an_experiment(settings)
        return reason

    experiment = read_experiment(path, profile.defaults, check)
    for caution in rules.cautions([cell.settings for cell in experiment.cells]):
        progress.warn(caution)
    return experiment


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
    if reason := engine.reason_to_leave_out(settings):
        return reason
    rules.check_on(profile, settings)
    if settings.dump:
        _check_dump(settings, engine)
    workload_of(settings).check(engine)
    engine.check(settings)
    return ""


def _check_dump(settings: Settings, engine: Engine) -> None:
    wanted = examine(path_of(settings, settings.dump)).engine or engine.name
    if wanted != engine.name:
        reason = f"{settings.dump} is a dump for {wanted}, not {engine.name}"
        raise SettingError("dump", f'{reason}; set engine = "{wanted}"')
    if not engine.own_work:
        raise SettingError("dump", "it needs InnoDB, or PostgreSQL 15 or later")
