"""Every rule on which settings go together.

Only the limits of one engine or one workload are elsewhere: in the `check` of its own class.
"""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from bufferlab.base.sizes import MIB, format_size
from bufferlab.model.machine import Machine, load_machine
from bufferlab.model.parts import PROGRAMS, WORKLOADS, Kernel
from bufferlab.model.profile import STANDARD, Profile
from bufferlab.model.schema import CUSTOMERS, OWN
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import LENGTHS, NEED_HOST_CLOCK, Settings

_LEAST_ORDINARY_MEMORY = 96 * MIB
_EVERY_WORKLOAD_TAKES = (
    *("workload", "clients", "rate"),
    *(*LENGTHS, "warmup_seconds", "by_object", "allow_failures", "during"),
)
_OURS_IN_SCRATCH = {"log", "stream"}


def check_together(settings: Settings) -> None:
    """Raises SettingError for settings that could not run on any profile."""
    _check_the_clock(settings)
    _check_the_workload(settings)
    _check_the_files(settings)
    _check_the_data(settings)
    _check_the_memory(settings)
    _check_the_storage(settings)


def check_on(profile: Profile, settings: Settings) -> None:
    """Raises SettingError for what that profile's kernel or machine cannot honour."""
    _check_the_kernel(settings, profile.kernel_part)
    _check_the_machine(settings, load_machine(profile.machine))


def _check_the_clock(settings: Settings) -> None:
    for name, value in NEED_HOST_CLOCK.items():
        if settings.clock == "virtual" and getattr(settings, name) == value:
            raise SettingError("clock", f'{name} = "{value}" needs the host\'s; leave clock out')
    for name in ("cpu", "cpu_speed"):
        if getattr(settings, name) and settings.clock == "host":
            raise SettingError(name, "on the host's clock, CPUs run as fast as the host can")
    if settings.cpu and settings.cpu_speed:
        why = "it gives every instruction the same time, in place of the model that cpu names"
        raise SettingError("cpu_speed", f"{why}; remove one of the two")
    if settings.hotspots and settings.clock == "host":
        raise SettingError("hotspots", 'it counts instructions, which needs clock = "virtual"')


def _check_the_workload(settings: Settings) -> None:
    shaping = {*_EVERY_WORKLOAD_TAKES, *(x for part in WORKLOADS.values() for x in part.takes)}
    for name in sorted(name for name in shaping if not settings.is_default(name)):
        if settings.command:
            raise SettingError(name, "a command replaces the workload that this would shape")
        if name not in (*_EVERY_WORKLOAD_TAKES, *WORKLOADS[settings.workload].takes):
            takers = " or ".join(f'"{x}"' for x, part in WORKLOADS.items() if name in part.takes)
            raise SettingError(name, f'it is for workload = {takers}, not "{settings.workload}"')
    if len(given := [name for name in LENGTHS if getattr(settings, name)]) > 1:
        raise SettingError(given[1], f"give the length as {given[0]} or {given[1]}, not both")
    if settings.max_transactions and settings.length_in_transactions:
        raise SettingError("max_transactions", "it is for a window of seconds or checkpoint_cycles")
    if settings.checkpoint_cycles and not settings.warmup_seconds:
        raise SettingError("checkpoint_cycles", "a cycle follows a warm-up; remove warmup_seconds")
    if settings.during and settings.checkpoint_cycles:
        raise SettingError("during", "it needs a window of seconds or of transactions")
    if settings.arrivals != "random" and not settings.rate:
        raise SettingError("arrivals", 'it needs a rate; for the log\'s own, set rate = "logged"')
    if settings.threads > settings.clients:
        raise SettingError("threads", f"it cannot be more than clients, {settings.clients}")
    has_a_reader = settings.command or settings.prepare or settings.workload in PROGRAMS
    if settings.environment and not has_a_reader:
        raise SettingError("environment", "it is for a command or a script, and none is given")


def check_in_an_experiment(settings: Settings) -> None:
    """Raises SettingError for what `shell` and `exec` allow, since they run no workload."""
    if settings.dump and settings.workload == "lab" and not settings.command:
        fix = 'set workload to "pgbench", "sysbench" or "replay", with a script'
        raise SettingError("dump", f"the lab's workload needs the lab's tables; {fix}")


def _check_the_files(settings: Settings) -> None:
    for key in ("files", "collect"):
        landing = [Path(name).name for name in getattr(settings, key)]
        if twice := next((name for name in landing if landing.count(name) > 1), ""):
            raise SettingError(key, f"two would land in one folder as {twice}; rename one")
    if taken := _OURS_IN_SCRATCH & {Path(name).name for name in settings.files}:
        raise SettingError("files", f"/scratch/{min(taken)} is the lab's own; rename yours")


def _check_the_data(settings: Settings) -> None:
    if settings.dump and settings.scale and settings.workload != "pgbench":
        raise SettingError("scale", "beside a dump it is only for pgbench's :scale; remove it")
    if settings.dataset != OWN and (settings.dump or settings.scale):
        other = "dump" if settings.dump else "scale"
        raise SettingError("dataset", f"{other} takes its place; remove one")
    if settings.dataset == OWN and not (settings.dump or settings.workload in PROGRAMS):
        raise SettingError("dataset", f'"{OWN}" needs a dump; name one, or choose another')
    if settings.after_load and settings.dataset != OWN:
        fix = "for the lab's own data, run the SQL in `prepare`"
        raise SettingError(
            "after_load", f"it is for a dump, or pgbench's or sysbench's data; {fix}"
        )
    if (settings.load_rows or 0) > (most := CUSTOMERS.get(settings.dataset, 0)):
        raise SettingError("load_rows", f"the {settings.dataset} dataset has only {most} to copy")


def _check_the_memory(settings: Settings) -> None:
    if settings.memory_limit >= settings.ram:
        raise SettingError("memory_limit", f"it must be under ram, {format_size(settings.ram)}")
    for pool in ("keep", "recycle"):
        if getattr(settings, pool) and not getattr(settings, f"{pool}_cache"):
            raise SettingError(pool, f"it names tables, so {pool}_cache needs a size")
    if both := set(settings.keep) & set(settings.recycle):
        raise SettingError("recycle", f"{min(both)} is in keep too")


def _check_the_storage(settings: Settings) -> None:
    if settings.filesystem == "ext3-journal" and settings.io == "direct":
        raise SettingError("io", "with data=journal, ext3 accepts direct I/O and ignores it")
    if settings.filesystem == "raw" and settings.io != "direct":
        raise SettingError("io", "a raw partition is read with direct I/O; leave io out")


def _check_the_machine(settings: Settings, machine: Machine) -> None:
    for name, limit in machine.limits.items():
        asked = settings.total_cache if name == "cache" else getattr(settings, name)
        if asked > limit.most:
            shown = asked if limit.written.isdigit() else format_size(asked)
            raise SettingError(
                name, f"{shown} is more than {limit.why}; the most is {limit.written}"
            )


def _check_the_kernel(settings: Settings, kernel: Kernel) -> None:
    for lack, reason in kernel.lacks.items():
        name, _, value = lack.partition("=")
        if _asks_for(settings, name, value):
            raise SettingError(name, f"Linux {kernel.version} {reason}")
    if settings.huge_pages and settings.cache > settings.ram - _LEAST_ORDINARY_MEMORY:
        raise SettingError(
            "huge_pages",
            f"they cannot be swapped, so ram must be {format_size(_LEAST_ORDINARY_MEMORY)} "
            "more than the cache",
        )
    for name, _ in settings.bdflush:
        if name not in kernel.bdflush:
            raise SettingError("bdflush", f"{name} has no counterpart in Linux {kernel.version}")
        if both := dict(settings.sysctl).keys() & {"vm.bdflush", kernel.bdflush[name]}:
            raise SettingError("sysctl", f"{both.pop()} is also set by bdflush.{name}; remove one")


def _asks_for(settings: Settings, name: str, value: str) -> bool:
    if not value:
        return not settings.is_default(name)
    if "*" in value and settings.kernel_variant != STANDARD:
        return False  # A variant's config may add such switches.
    asked = getattr(settings, name)
    words = dict(asked) if isinstance(asked, tuple) else asked.split()
    return any(fnmatchcase(word, value) for word in words)


def cautions(cells: Sequence[Settings]) -> Iterator[str]:
    """Warns of what these cells can run, but cannot show."""
    virtual = [settings for settings in cells if settings.clock == "virtual"]
    if 0 < len(virtual) < len(cells):
        yield (
            "some cells are on the virtual clock and some on the host's, so their timings cannot "
            'be compared; to compare them, set clock = "host" in all'
        )
    if len({settings.huge_pages for settings in virtual if not settings.cpu}) > 1:
        yield (
            "with a cpu_speed a TLB miss costs nothing, so huge pages save next to no time; "
            "to time huge_pages, leave cpu_speed out"
        )
    on_lsi = {s.disk_speed: s.drive_model for s in cells if s.controller == "lsi"}
    for name, drive in on_lsi.items():
        if drive and drive.queue_depth > 1:
            yield (
                f"{name} serves requests in parallel, but the LSI controller passes on one at a "
                'time; set controller = "virtio-scsi"'
            )
