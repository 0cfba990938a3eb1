"""Everything that can differ between two cells. docs/experiments.md describes each setting."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from bufferlab.base import names
from bufferlab.base.sizes import GIB, KIB, MIB, format_size
from bufferlab.model.cpu import SHIPPED_CPUS, Cpu, shipped_cpu
from bufferlab.model.dates import read_date
from bufferlab.model.drive import SHIPPED_DRIVES, Drive, fixed_rate, shipped_drive
from bufferlab.model.machine import MachineDefault
from bufferlab.model.parts import ENGINES, PROGRAMS, WORKLOADS
from bufferlab.model.profile import STANDARD, VARIANT_NAME
from bufferlab.model.schema import CUSTOMERS, OWN, TABLES
from bufferlab.model.setting_types import (
    Pairs,
    SettingError,
    as_written,
    first_fault,
    identifier,
    kernel_parameters,
    one_line,
    one_of,
    pairs,
    read_percent,
    read_whole_number,
    refuse_ambiguous_point,
    shell_script,
    size,
    switch,
    sysfs_name,
    texts,
    variable_name,
    variable_value,
    whole_number,
)
from bufferlab.model.transactions import STUDY_MIX, TRANSACTIONS
from bufferlab.model.versions import NUMBER

DEFAULT_TRANSACTIONS = 500
LENGTHS = ("transactions", "seconds", "checkpoint_cycles")
"""The ways to give a window's length."""
LOGGED = "logged"
"""As a `rate`, it stands for a log's own arrivals at their own rate."""
_MOST_TRANSACTIONS = 1_000_000_000
FILESYSTEMS = (
    *("ext2", "ext3-journal", "ext3-ordered", "ext3-writeback"),
    *("ext4", "xfs", "ocfs2", "raw"),
)
BDFLUSH_NAMES = ("nfract", "ndirty", "interval", "age_buffer", "nfract_sync", "nfract_stop_bdflush")


def _read_mix(value: object) -> tuple[int, ...]:
    parts = value if isinstance(value, list | tuple) else str(value).split(":")
    if len(parts) != len(TRANSACTIONS):
        order = ":".join(transaction.name for transaction in TRANSACTIONS)
        raise ValueError(f'{value!r} is not five weights like "10:10:1:1:1", for {order}')
    weights = tuple(read_whole_number(part, 0, 1000) for part in parts)
    if not any(weights):
        raise ValueError("every weight is 0")
    return weights


def _read_tables(value: object) -> tuple[str, ...]:
    written = value if isinstance(value, list | tuple) else re.findall(r"[^,\s]+", str(value))
    return tuple(sorted({names.choose(name, TABLES, "table") for name in written}))


def _read_disk_speed(value: object) -> str:
    if rate := re.fullmatch(r"\s*([0-9]+)\s*iops\s*", str(value), re.I):
        return f"{read_whole_number(rate[1], 10, 100_000)} iops"
    if is_a_path(value):
        return one_line(value)
    try:
        return names.choose(value, (*SHIPPED_DRIVES, "host"), "value")
    except ValueError as error:
        raise ValueError(f'{error} (or give a rate like "40 iops", or a drive file)') from None


def _read_cpu(value: object) -> str:
    if is_a_path(value):
        return one_line(value)
    try:
        return names.choose(value, SHIPPED_CPUS, "value")
    except ValueError as error:
        raise ValueError(f"{error} (or give a CPU file)") from None


def _read_cpu_speed(value: object) -> str:
    if not (speed := re.fullmatch(r"\s*(\S+?)\s*mips\s*", str(value), re.I)):
        raise ValueError(f'{value!r} is not a speed like "500 mips", in millions of instructions')
    return f"{read_whole_number(speed[1], 10, 100_000)} mips"


def _read_rate(value: object) -> float:
    refuse_ambiguous_point(value)
    text = as_written(value)
    if not re.fullmatch(r"\s*[0-9]{0,7}\.?[0-9]{1,6}\s*", text) or not 0.1 <= float(text) <= 1e6:
        raise ValueError(f"{value!r} is not a number of transactions a second, from 0.1 to 1000000")
    return int(float(text)) if float(text).is_integer() else float(text)


def is_a_path(value: object) -> bool:
    return isinstance(value, str) and ("/" in value or value.strip().lower().endswith(".toml"))


def names_a_file(during: object) -> bool:
    return bool(re.fullmatch(r"(?i)[^;\n]*\.sql|[^\s;]*[./][^\s;]*", str(during).strip()))


def _read_variant(value: object) -> str:
    """Reads a variant's name.

    Its folder is looked for later: stored results must open after it is gone.
    """
    if not re.fullmatch(VARIANT_NAME, name := str(value).strip().lower()):
        raise ValueError(f"{value!r} is not a name of up to 24 letters, digits, - and _")
    return name


def _read_version(value: object) -> str:
    if not re.fullmatch(NUMBER, number := as_written(value).strip()):
        raise ValueError(f'{value!r} is not a major version, like "17" or "10.11"')
    return number


NEED_HOST_CLOCK = {"disk_speed": "host", "accelerator": "kvm"}
_NAMED_CACHE = size(4 * MIB, 64 * GIB, step=MIB, or_none=True)
_BDFLUSH = pairs(
    lambda name: names.choose(name, BDFLUSH_NAMES, "bdflush parameter"),
    lambda value: str(read_whole_number(value, 0, 1_000_000)),
)


class Settings(BaseModel):
    """One cell's settings. None leaves a thing as the kernel or the engine has it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    # Machine. Its file has the limits, and may have other defaults.
    cpus: Annotated[int, whole_number(1, 255)] = 2
    cpu: Annotated[str | None, BeforeValidator(_read_cpu)] = None
    """The model of each. The host's clock has none, and nor has a `cpu_speed`."""
    cpu_figures: Annotated[Pairs, pairs(identifier, one_line)] = ()
    """What the file that cpu names held, so that a stored run does not need it."""
    cpu_speed: Annotated[str | None, BeforeValidator(_read_cpu_speed)] = None
    """The instructions a second of each CPU, if all are to take the same time."""
    ram: Annotated[int, size(128 * MIB, 1024 * GIB, step=MIB)] = 768 * MIB
    swap: Annotated[int, size(MIB, 1024 * GIB, step=MIB, or_none=True)] = 1536 * MIB
    disk_speed: Annotated[str, BeforeValidator(_read_disk_speed)] = "period"
    drive: Annotated[Pairs, pairs(identifier, one_line)] = ()
    """What the file that disk_speed names held, so that a stored run does not need it."""
    clock: Annotated[str, one_of("virtual", "host")] = "virtual"
    date: Annotated[str | None, BeforeValidator(read_date)] = None
    """None is the dump's date, if there is one."""
    controller: Annotated[str, one_of("lsi", "virtio-scsi")] = "lsi"
    accelerator: Annotated[str, one_of("tcg", "kvm")] = "tcg"
    # Kernel
    kernel_variant: Annotated[str, BeforeValidator(_read_variant)] = STANDARD
    huge_pages: Annotated[bool, switch] = False
    bdflush: Annotated[Pairs, _BDFLUSH] = ()
    sysctl: Annotated[Pairs, pairs(identifier, one_line)] = ()
    sysfs: Annotated[Pairs, pairs(sysfs_name, variable_value)] = ()
    cmdline: Annotated[str, BeforeValidator(kernel_parameters)] = ""
    memory_limit: Annotated[int, size(64 * MIB, 1024 * GIB, step=MIB, or_none=True)] = 0
    trace: Annotated[bool, switch] = False
    hotspots: Annotated[bool, switch] = False
    read_ahead: Annotated[int | None, size(4 * KIB, 16 * MIB, step=4 * KIB, or_none=True)] = None
    request_size: Annotated[int | None, size(4 * KIB, MIB, step=4 * KIB)] = None
    # Storage
    filesystem: Annotated[str, one_of(*FILESYSTEMS)] = "ext2"
    atime: Annotated[str, one_of("noatime", "relatime", "strictatime")] = "noatime"
    io: Annotated[str, one_of("buffered", "direct")] = "buffered"
    # Engine
    engine: Annotated[str, one_of(*ENGINES)] = "mariadb"
    engine_version: Annotated[str | None, BeforeValidator(_read_version)] = None
    """None is the profile's. The lab fills it in from a dump."""
    extensions: Annotated[tuple[str, ...], BeforeValidator(texts)] = ()
    """Those that the image is to have. The lab adds the ones that a dump creates."""
    engine_variant: Annotated[str, BeforeValidator(_read_variant)] = STANDARD
    config: Annotated[str, BeforeValidator(one_line)] = ""
    configured: Annotated[Pairs, pairs(identifier, partial(one_line, longest=5000))] = ()
    """What the server is given of that file, so that a stored run does not need the file."""
    not_configured: Annotated[Pairs, pairs(one_line, one_line)] = ()
    """The names of its other lines, each with the reason. Their values may be secret."""
    tables: Annotated[str | None, one_of("innodb", "myisam")] = None
    cache: Annotated[int, size(8 * MIB, 64 * GIB, step=MIB)] = 256 * MIB
    page_size: Annotated[int | None, size(4 * KIB, 64 * KIB, step=4 * KIB)] = None
    log_buffer: Annotated[int | None, size(2 * MIB, 256 * MIB, step=MIB)] = None
    log_file: Annotated[int | None, size(4 * MIB, GIB, step=MIB)] = None
    io_threads: Annotated[int | None, whole_number(2, 64)] = None
    native_aio: Annotated[bool | None, switch] = None
    file_per_table: Annotated[bool | None, switch] = None
    keep_cache: Annotated[int, _NAMED_CACHE] = 0
    keep: Annotated[tuple[str, ...], BeforeValidator(_read_tables)] = ()
    recycle_cache: Annotated[int, _NAMED_CACHE] = 0
    recycle: Annotated[tuple[str, ...], BeforeValidator(_read_tables)] = ()
    options: Annotated[Pairs, pairs(lambda name: names.fold(identifier(name)), one_line)] = ()
    by_object: Annotated[bool, switch] = False
    # Workload
    dataset: Annotated[str, one_of(*CUSTOMERS, OWN)] = "large"
    dump: Annotated[str, BeforeValidator(one_line)] = ""
    dump_from: Annotated[str, BeforeValidator(one_line)] = ""
    """The server that it is from, such as `MySQL 8.0`, if it says."""
    after_load: Annotated[str, BeforeValidator(one_line)] = ""
    scale: Annotated[int | None, whole_number(1, 500)] = None
    workload: Annotated[str, one_of(*WORKLOADS)] = "lab"
    script: Annotated[tuple[str, ...], BeforeValidator(texts)] = ()
    clients: Annotated[int, whole_number(1, 100)] = 1
    rate: Annotated[int | float | None, BeforeValidator(_read_rate)] = None
    """Transactions that arrive in a second. Without it, each client sends its next one at once."""
    arrivals: Annotated[str, one_of("random", LOGGED)] = "random"
    """A log's own are stretched or squeezed to `rate`."""
    order: Annotated[str, one_of("commits", "sessions")] = "commits"
    """What a log's transactions wait for: all that had committed, or only their own session's."""
    counters: Annotated[str, BeforeValidator(one_line)] = ""
    """The file in which `capture` kept the server's own counts."""
    mix: Annotated[tuple[int, ...], BeforeValidator(_read_mix)] = STUDY_MIX
    keys: Annotated[str, one_of("uniform", "skewed")] = "uniform"
    access: Annotated[str, one_of("indexed", "scan")] = "indexed"
    connection: Annotated[str, one_of("kept", "per-transaction")] = "kept"
    protocol: Annotated[str, one_of("simple", "extended", "prepared")] = "simple"
    threads: Annotated[int, whole_number(1, 100)] = 1
    transactions: Annotated[int | None, whole_number(1, _MOST_TRANSACTIONS)] = None
    seconds: Annotated[int | None, whole_number(1, 6 * 3600)] = None
    checkpoint_cycles: Annotated[int | None, whole_number(1, 100)] = None
    max_transactions: Annotated[int | None, whole_number(1, _MOST_TRANSACTIONS)] = None
    """Ends a window of `seconds` or of `checkpoint_cycles` early."""
    warmup_seconds: Annotated[int, whole_number(0, 3600)] = 2
    during: Annotated[str, shell_script] = ""
    """SQL, or the name of a file of it."""
    load_rows: Annotated[int | None, whole_number(1000, max(CUSTOMERS.values()))] = None
    allow_oom: Annotated[bool, switch] = False
    allow_failures: Annotated[str, BeforeValidator(lambda x: f"{read_percent(x, 100):g}%")] = "1%"
    command: Annotated[str, shell_script] = ""
    prepare: Annotated[str, shell_script] = ""
    environment: Annotated[Pairs, pairs(variable_name, variable_value)] = ()
    files: Annotated[tuple[str, ...], BeforeValidator(texts)] = ()
    collect: Annotated[tuple[str, ...], BeforeValidator(texts)] = ()
    contents: Annotated[Pairs, pairs(one_line, one_line)] = ()
    """The SHA-256 of each file that the other settings name, which a stored run keeps."""

    _places: dict[str, Path] = PrivateAttr(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _implied(cls, values: dict[str, Any]) -> dict[str, Any]:
        if any(names.fold(str(values.get(k))) == v for k, v in NEED_HOST_CLOCK.items()):
            values = {"clock": "host", **values}
        on_host_clock = names.fold(str(values.get("clock"))) == "host"
        has_no_model = on_host_clock or values.get("cpu_speed")
        if has_no_model and isinstance(values.get("cpu"), MachineDefault):
            values = {name: value for name, value in values.items() if name != "cpu"}
        is_raw = names.fold(str(values.get("filesystem"))) == "raw"
        values = {"io": "direct", **values} if is_raw else values
        makes_data = names.fold(str(values.get("workload"))) in PROGRAMS
        if values.get("dump") or values.get("scale") or makes_data:
            values = {"dataset": OWN, **values}
        return {"dataset": "tiny", **values} if values.get("command") else values

    @property
    def places(self) -> Mapping[str, Path]:
        """Where the named files were found. Stored settings know none."""
        return self._places

    @property
    def files_for_the_guest(self) -> list[str]:
        """The named files that a repetition reads. Those of a load are not: its dataset is."""
        loaded = {self.dump, self.after_load} - {*self.files, *self.script, self.during}
        return [name for name, _ in self.contents if name not in loaded]

    def with_places(self, places: Mapping[str, Path]) -> Self:
        moved = self.model_copy()
        moved._places = dict(places)
        return moved

    def is_default(self, name: str) -> bool:
        return bool(getattr(self, name) == Settings.model_fields[name].default)

    @property
    def length_in_transactions(self) -> int | None:
        if self.seconds or self.checkpoint_cycles or self.command:
            return None
        return self.transactions or DEFAULT_TRANSACTIONS

    @property
    def is_own_work(self) -> bool:
        """Whether the data or the workload are the user's, and not the study's."""
        return self.dataset == OWN or self.workload != "lab"

    @property
    def has_private_values(self) -> bool:
        """Whether a server or a client might quote a user's rows or logged statements."""
        return bool(self.dump) or self.workload == "replay"

    @property
    def drive_model(self) -> Drive | None:
        if self.drive:
            return Drive.read(dict(self.drive))
        if self.disk_speed.endswith(" iops"):
            return fixed_rate(int(self.disk_speed.split()[0]))
        return None if self.disk_speed == "host" else shipped_drive(self.disk_speed)

    @property
    def cpu_model(self) -> Cpu | None:
        if self.cpu_figures:
            return Cpu.read(dict(self.cpu_figures))
        return shipped_cpu(self.cpu) if self.cpu else None

    @property
    def mips(self) -> int:
        """Only for settings that were read with a machine's defaults, on the virtual clock."""
        if model := self.cpu_model:
            return model.mips
        assert self.cpu_speed
        return int(self.cpu_speed.split()[0])

    @property
    def total_cache(self) -> int:
        return self.cache + self.keep_cache + self.recycle_cache

    @property
    def memory(self) -> int:
        """What the database and its page cache can take."""
        return self.memory_limit or self.ram

    def numbers(self) -> dict[str, Any]:
        """Gives the settings that are numbers in cells.csv, which a claim may use too."""
        lengths = ("transactions", "seconds")  # Those columns say what ran.
        plain = {k: v for k, v in self if k not in lengths and not isinstance(v, str | tuple)}
        numbers = {k: v for k, v in plain.items() if k not in SIZE_SETTINGS}
        return numbers | {f"{name}_mb": plain[name] // MIB for name in ("cache", "ram", "swap")}

    def written(self) -> dict[str, Any]:
        """Gives one spelling for each meaning. `settings_from` reads it back."""
        values: dict[str, Any] = {}
        for name, value in self:
            if name == "transactions":
                value = self.length_in_transactions
            if value is None:
                continue
            if name in SIZE_SETTINGS:
                value = format_size(value)
            elif name in TABLE_SETTINGS:
                value = dict(value)
            elif name in LIST_SETTINGS:
                value = list(value)
            elif isinstance(value, tuple):
                value = (":" if name == "mix" else ",").join(map(str, value))
            values[name] = value
        return values


SIZE_SETTINGS = {
    *("ram", "swap", "memory_limit", "read_ahead", "request_size"),
    *("cache", "keep_cache", "recycle_cache", "page_size", "log_buffer", "log_file"),
}
FILLED_IN = {"drive", "cpu_figures", "contents", "configured", "not_configured", "dump_from"}
"""By the lab, from the files that other settings name."""
TABLE_SETTINGS = {"bdflush", "sysctl", "sysfs", "options", "environment", *FILLED_IN} - {
    "dump_from"
}
HARDWARE_FILES: dict[str, tuple[str, type[Drive | Cpu]]] = {
    "disk_speed": ("drive", Drive),
    "cpu": ("cpu_figures", Cpu),
}
"""The settings that may name a file of figures, each with the one that holds them."""
LIST_SETTINGS = {"script", "files", "collect", "extensions"}


def setting_name(written: str) -> str:
    try:
        return names.choose(written, Settings.model_fields, "setting")
    except ValueError as error:
        raise SettingError(written.strip()[:100], str(error)) from None


def settings_from(values: Mapping[str, object]) -> Settings:
    """Checks each value by itself, and reads no file. Raises SettingError, which names the key."""
    try:
        settings = Settings.model_validate({setting_name(k): value for k, value in values.items()})
    except ValidationError as failure:
        place, cause = first_fault(failure)
        if isinstance(cause, SettingError):
            raise cause from None
        raise SettingError(str(place[0]), str(cause)) from None
    for holder, kind in HARDWARE_FILES.values():
        try:
            if figures := getattr(settings, holder):
                kind.read(dict(figures))
        except ValueError as error:
            raise SettingError(holder, str(error)) from None
    return settings


def show_value(value: object) -> str:
    """Gives a written value, on one line."""
    if isinstance(value, Mapping):
        return " ".join(f"{name}={item}" for name, item in value.items())
    if isinstance(value, list):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value).replace("\n", " \\n ")
