"""Chooses the server for a user's dump: its own version if that can be, with its extensions."""

from collections.abc import Collection, Sequence

from bufferlab.inputs.dump import examine, extensions_in
from bufferlab.inputs.own_files import path_of
from bufferlab.model.parts import ENGINES
from bufferlab.model.profile import Profile, profiles_with
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import Settings
from bufferlab.model.versions import in_order


def implied_by_the_data(settings: Settings, profile: Profile) -> dict[str, object]:
    """Gives the settings that follow from the dump, and from the SQL that runs after it."""
    packaged = {x for each in profiles_with(profile.engine) for x in each.extensions}

    def needed_by(name: str) -> set[str]:
        if not (name and packaged):
            return set()
        return packaged & {*extensions_in(path_of(settings, name), dict(settings.contents)[name])}

    values: dict[str, object] = {}
    needed = needed_by(settings.dump) | (packaged & {*settings.extensions})
    dump = examine(path_of(settings, settings.dump)) if settings.dump else None
    if origin := dump.origin if dump and dump.engine == profile.engine else "":
        values["dump_from"] = origin
    is_free = profile.versions and not (settings.engine_version or profile.engine_source)
    if is_free and (origin or needed):
        values["engine_version"] = nearest_version(profile, origin, needed)
    # A what-if must run the version of the cell that it is set against, so its SQL chooses none.
    if wanted := sorted({*needed, *needed_by(settings.after_load), *settings.extensions}):
        values["extensions"] = wanted
    return values


def nearest_version(profile: Profile, origin: str, extensions: Collection[str]) -> str:
    """Gives the origin's version or the nearest later one, of those that have the extensions."""
    part, (product, _, theirs) = ENGINES[profile.engine], origin.partition(" ")
    if product != part.title:
        relatives = (x for x, each in part.versions.items() if product in each.stands_for)
        theirs = next(relatives, profile.version)
    able = _having(extensions, [profile.with_parts(engine_version=x) for x in profile.versions])
    numbers = [each.version for each in able] or profile.versions
    return next((x for x in numbers if in_order(x) >= in_order(theirs)), numbers[-1])


def require_extensions(settings: Settings, profile: Profile) -> None:
    """Raises SettingError, which says where the extension is to be had."""
    for name in (x for x in settings.extensions if x not in profile.extensions):
        title, able = ENGINES[profile.engine].title, _having([name], profiles_with(profile.engine))
        if not able:
            raise SettingError("extensions", f"the lab has no package of {name} for {title}")
        versions = " or ".join(f'"{each.version}"' for each in able)
        fix = f"use --profile {able[0].base}, with engine_version = {versions}"
        if profile.compiles_engine:
            raise SettingError("extensions", f"{name} is built only for Debian's own {title}")
        raise SettingError(
            "extensions", f"{name} is not there for {title} {profile.version}; {fix}"
        )


def _having(extensions: Collection[str], profiles: Sequence[Profile]) -> list[Profile]:
    return [each for each in profiles if each.extensions.keys() >= set(extensions)]
