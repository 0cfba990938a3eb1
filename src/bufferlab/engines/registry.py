"""Finds the engine that a profile names."""

import pkgutil

from bufferlab.engines.base import Engine
from bufferlab.model.parts import ENGINES
from bufferlab.model.profile import Profile
from bufferlab.model.settings import Settings


def engine_of(profile: Profile, settings: Settings | None = None) -> Engine:
    kind: type[Engine] = pkgutil.resolve_name(f"{__package__}.{ENGINES[profile.engine].code}")
    if settings and settings.tables and settings.tables in kind.by_tables:
        kind = pkgutil.resolve_name(f"{__package__}.{kind.by_tables[settings.tables]}")
    return kind(profile.engine_release)
