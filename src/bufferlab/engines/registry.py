"""Finds the engine that a profile names."""

import pkgutil
from collections.abc import Mapping
from pathlib import Path

from bufferlab.base.errors import BadInput
from bufferlab.engines.base import Engine
from bufferlab.model.parts import ENGINES
from bufferlab.model.profile import Profile
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import Settings
from bufferlab.replay.server_log import LogFormat, format_of


def log_in(path: Path) -> tuple[str, LogFormat] | None:
    """Gives the engine whose log a file is, with its format, or None if it is no log."""
    owners: dict[LogFormat, str] = {}
    for name, part in ENGINES.items():
        work = pkgutil.resolve_name(f"{__package__}.{part.code}")(part.releases[0]).own_work
        owners |= dict.fromkeys(work.log_formats if work else (), name)
    found = format_of(path, owners)
    return (owners[found], found) if found else None


def engine_of(
    profile: Profile,
    settings: Settings | None = None,
    bytes_by_kind: Mapping[str, int] | None = None,
) -> Engine:
    """Gives the class for the setting `tables`, or else for the tables that hold most of a dump."""

    def made(code: str) -> Engine:
        kind: type[Engine] = pkgutil.resolve_name(f"{__package__}.{code}")
        return kind(
            profile.engine_release,
            bytes_by_kind or {},
            profile.version,
            bool(profile.engine_source),
        )

    usual = made(ENGINES[profile.engine].code)
    tables = (settings.tables if settings else None) or usual.main_kind
    if tables not in usual.by_tables:
        return usual
    engine = made(usual.by_tables[tables])
    if settings and not settings.tables:  # They were checked for the usual kind.
        try:
            of_innodb = {"file_per_table": None} if settings.config else {}  # Each implies one.
            engine.check(settings.model_copy(update=of_innodb))
            if usual.cache_variable in dict(settings.configured):
                raise SettingError("config", f"it sizes InnoDB's cache; set cache for {tables}'s")
        except SettingError as error:
            cause = f"most of {settings.dump} is in {tables} tables, and for those: {error}"
            raise BadInput(cause, hint='remove that setting, or set tables = "innodb"') from None
    return engine
