"""Reads settings as a user gives them: with the files that they name, and by the rules."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bufferlab.base.errors import BadInput
from bufferlab.inputs import own_files, rules
from bufferlab.inputs.sources import read_toml
from bufferlab.model.drive import Drive, drive_from
from bufferlab.model.machine import MachineDefault
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import Settings, is_a_path, setting_name, settings_from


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
    if is_a_path(values.get("disk_speed")) and not values.get("drive"):
        try:
            drive = read_drive(folder / values["disk_speed"].strip())
        except ValueError as error:
            raise SettingError("disk_speed", str(error)) from None
        except BadInput as error:
            reason = "; ".join(filter(None, [error.cause, error.hint]))
            raise SettingError("disk_speed", reason) from None
        values["drive"] = drive.model_dump(exclude_defaults=True)
    elif values.get("drive") and not is_a_path(values.get("disk_speed")):
        raise SettingError("drive", "the lab fills this in; name a drive file in disk_speed")
    settings = settings_from(values).with_places(places)
    is_parallel = settings.drive_model and settings.drive_model.queue_depth > 1
    if is_parallel and isinstance(values.get("controller"), MachineDefault):
        # The LSI controller would pass on one request at a time.
        settings = settings.model_copy(update={"controller": "virtio-scsi"})
    rules.check_together(settings)
    return settings


def read_drive(path: Path) -> Drive:
    try:
        return drive_from(read_toml(path))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
