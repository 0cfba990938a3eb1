"""Reads settings as a user gives them: with the files that they name, and by the rules."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bufferlab.base.errors import BadInput
from bufferlab.inputs import own_files, rules
from bufferlab.inputs.sources import read_toml
from bufferlab.model.figures import FileOfFigures
from bufferlab.model.machine import MachineDefault
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import (
    HARDWARE_FILES,
    Settings,
    is_a_path,
    setting_name,
    settings_from,
)


def read_settings(written: Mapping[str, object], folder: Path = Path()) -> Settings:
    """Raises SettingError, which names the key and the reason. Paths are relative to `folder`."""
    values: dict[str, Any] = {setting_name(key): value for key, value in written.items()}
    if values.get("contents"):
        raise SettingError("contents", "the lab fills this in; remove it")
    places = own_files.find(values, folder)
    try:
        values["contents"] = {name: own_files.content_of(path) for name, path in places.items()}
    except OSError as error:
        raise BadInput(f"{error.filename}: cannot be read: {error.strerror}") from None
    for key, (holder, kind) in HARDWARE_FILES.items():
        if is_a_path(values.get(key)) and not values.get(holder):
            values[holder] = _figures_in(folder / values[key].strip(), kind, key)
        elif values.get(holder) and not is_a_path(values.get(key)):
            raise SettingError(holder, f"the lab fills this in; name a file in {key}")
    settings = settings_from(values).with_places(places)
    is_parallel = settings.drive_model and settings.drive_model.queue_depth > 1
    if is_parallel and isinstance(values.get("controller"), MachineDefault):
        # The LSI controller would pass on one request at a time.
        settings = settings.model_copy(update={"controller": "virtio-scsi"})
    rules.check_together(settings)
    return settings


def _figures_in(path: Path, kind: type[FileOfFigures], key: str) -> dict[str, Any]:
    try:
        return kind.read(read_toml(path)).model_dump(exclude_defaults=True)
    except ValueError as error:
        raise SettingError(key, f"{path}: {error}") from None
    except BadInput as error:
        raise SettingError(key, "; ".join(filter(None, [error.cause, error.hint]))) from None
