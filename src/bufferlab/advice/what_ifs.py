"""The what-ifs of a question, each as the settings in which its cell differs."""

from pathlib import Path
from typing import Any

from bufferlab.base import names
from bufferlab.base.errors import BadInput
from bufferlab.inputs.assignments import read_assignments
from bufferlab.model.drive import Drive, shipped_drive
from bufferlab.model.settings import Settings, names_a_file

MORE_RAM = "twice the RAM"
FASTER_DRIVE_FILE = "faster-drive.toml"
_CLEARLY_SLOWER = 1.2
_TIMES = ("read_overhead_ms", "write_overhead_ms")


def faster_disk(settings: Settings) -> tuple[str, str, Drive | None]:
    """Gives the what-if's name, its `disk_speed`, and what to write there if that is a file."""
    drive, nvme = settings.drive_model, shipped_drive("nvme")
    if drive and drive.rpm:
        return "a faster disk (an SSD)", "ssd", None
    if not drive or drive.read_overhead_ms > _CLEARLY_SLOWER * nvme.read_overhead_ms:
        return "a faster disk (a local NVMe SSD)", "nvme", None
    figures: dict[str, Any] = {name: max(getattr(drive, name) / 2, 0.001) for name in _TIMES}
    figures["bus_mb_a_second"] = drive.bus_mb_a_second and min(2 * drive.bus_mb_a_second, 1e6)
    figures["most_iops"] = drive.most_iops and min(2 * drive.most_iops, 10**8)
    return "a faster disk (twice as fast)", FASTER_DRIVE_FILE, drive.model_copy(update=figures)


def read_what_if(written: str, cache_setting: str) -> tuple[str, dict[str, Any]]:
    """Reads a file of SQL, one of the lab's settings, or one of the server's variables."""
    key, equals, value = (part.strip() for part in written.partition("="))
    if names.fold(key) == "during" and value:
        return f"during {Path(value).name if names_a_file(value) else value}", {"during": value}
    if Path(written).is_file():
        return Path(written).name, {"after_load": written}
    if not (key and equals and value):
        hint = "give a file of SQL, or SETTING=VALUE, as in cpus=8 or work_mem=64MB"
        raise BadInput(f"--what-if {written}: no such file", hint=hint)
    name, value = f"{key}={value}", value.strip("'\"")
    if names.fold(key) == cache_setting:
        return name, {"cache": value}
    if names.fold(key.partition(".")[0]) in Settings.model_fields:
        return name, read_assignments([name], "--what-if")
    return name, {"options": {key: value}}
