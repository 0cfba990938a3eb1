"""Puts a cell's settings to the rules, and to the engine and the workload that they name."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from bufferlab.base import names, progress
from bufferlab.base.errors import BadInput
from bufferlab.base.paths import expanded
from bufferlab.base.sizes import MIB, format_size
from bufferlab.engines.base import Engine
from bufferlab.engines.configuration import Configuration, Server, usable_cache
from bufferlab.engines.registry import engine_of
from bufferlab.inputs import rules
from bufferlab.inputs.dump import examine
from bufferlab.inputs.experiment_file import read_experiment
from bufferlab.inputs.own_files import path_of
from bufferlab.inputs.settings import read_settings
from bufferlab.inputs.sources import read_text
from bufferlab.lab.choosing import implied_by_the_data, require_extensions
from bufferlab.measure.workloads import workload_of
from bufferlab.measure.workloads.replay import Replay
from bufferlab.model.experiment import Experiment
from bufferlab.model.parts import ENGINES
from bufferlab.model.profile import STANDARD, Profile
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import LOGGED, Settings, setting_name
from bufferlab.replay.plain_sql import require_plain_spaces


def load_experiment(path: Path, profile: Profile) -> Experiment:
    def check(settings: Settings) -> str:
        reason = check_settings(settings, profile)
        rules.check_in_an_experiment(settings)
        return reason

    experiment = read_experiment(path, profile.defaults, check, partial(read_with_config, profile))
    for caution in rules.cautions([cell.settings for cell in experiment.cells]):
        progress.warn(caution)
    return experiment


def read_with_config(profile: Profile, written: Mapping[str, object], folder: Path) -> Settings:
    """Reads settings, and adds what their dump and `config` say. Given ones outrank those."""
    values = {setting_name(key): value for key, value in written.items()}
    for name in values.keys() & {"configured", "not_configured", "dump_from"}:
        raise SettingError(name, "the lab fills this in, from the server's files; remove it")
    if names.fold(str(values.get("rate"))) == LOGGED:
        if names.fold(str(values.get("workload"))) != "replay":
            raise SettingError("rate", '"logged" is for workload = "replay"; give a number')
        unpaced = read_with_config(profile, values | {"rate": 1}, folder)
        rate = Replay(unpaced).logged_rate(engine_of(profile_for(unpaced, profile), unpaced))
        values |= {"rate": rate, "arrivals": LOGGED}
    settings = read_settings(values, folder)
    if implied := implied_by_the_data(settings, profile_for(settings, profile)):
        settings = read_settings(values := values | implied, folder)
    if not settings.config:
        return settings
    found = configuration_of(settings, profile, folder, settings.ram)
    own: dict[str, object] = found.settings | {
        "configured": found.variables,
        "not_configured": found.left_out,
    }
    if settings.tables or settings.filesystem in ("raw", "ext3-journal"):
        own = {name: value for name, value in own.items() if name not in found.settings}
    engine = engine_of(profile_for(settings, profile), settings)
    found.left_out.pop(engine.cache_setting, None)
    if "cache" not in values:
        if not (size := found.caches[engine.cache_setting]):
            raise SettingError("cache", f"{found.why_no_size}; give its size")
        own["cache"] = format_size(usable_cache(size))
        if engine.by_tables and not settings.tables:  # A dump may turn out to need another cache.
            found.variables[engine.cache_setting] = str(own["cache"])
    return read_settings(own | values, folder)


def configuration_of(
    settings: Settings, profile: Profile, folder: Path, ram: int | None
) -> Configuration:
    engine = engine_of(profile := profile_for(settings, profile), settings)
    if not engine.own_work:
        raise SettingError("config", "it needs MariaDB, or PostgreSQL 15 or later")
    origin = settings.dump_from or f"{ENGINES[engine.name].title} {profile.version}"
    server = Server(engine.traits, origin, bool(settings.dump_from), ram)
    return engine.own_work.read_config(folder / expanded(settings.config), server)


def profile_for(settings: Settings, profile: Profile) -> Profile:
    """Gives the profile whose image a cell boots. Raises SettingError if there is none."""
    for setting, parts in (
        ("engine", {"engine": settings.engine, "engine_variant": STANDARD}),
        ("kernel_variant", {"variant": settings.kernel_variant}),
        ("engine_variant", {"engine_variant": settings.engine_variant}),
    ):
        try:
            profile = profile.with_parts(**parts)
        except BadInput as error:
            raise SettingError(setting, error.cause) from None
        chosen = getattr(profile, next(iter(parts)))
        if chosen != getattr(settings, setting):
            raise SettingError(setting, f"its folder is spelt {chosen!r}")
    try:
        profile = profile.with_parts(engine_version=settings.engine_version)
    except BadInput as error:
        reason = "; ".join(filter(None, [error.cause, error.hint]))
        raise SettingError("engine_version", reason) from None
    return profile.with_extensions(settings.extensions)


def check_settings(settings: Settings, profile: Profile) -> str:
    """Raises SettingError, or gives the reason to leave a sound cell out, if there is one."""
    engine = engine_of(booted := profile_for(settings, profile), settings)
    if reason := engine.reason_to_leave_out(settings):
        return reason
    rules.check_on(profile, settings)
    require_extensions(settings, booted)
    if settings.dump:
        _check_dump(settings, engine)
    if settings.after_load and engine.own_work:
        path = path_of(settings, settings.after_load)
        text = read_text(path, MIB, "put rows in the dump")
        require_plain_spaces(path, text, engine.own_work.backslash_escapes)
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
