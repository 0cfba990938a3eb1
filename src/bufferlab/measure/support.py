"""Whether a profile's machine, kernel and engine can honour a cell's settings."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bufferlab.base import progress
from bufferlab.base.errors import BadInput
from bufferlab.base.sizes import format_size, parse_size
from bufferlab.engines.base import Engine
from bufferlab.engines.registry import engine_of
from bufferlab.measure.workloads import workload_of
from bufferlab.model.dump import examine
from bufferlab.model.experiment import Experiment
from bufferlab.model.experiment_file import read_experiment
from bufferlab.model.machine import load_machine
from bufferlab.model.profile import Profile
from bufferlab.model.setting_types import SettingError
from bufferlab.model.settings import Settings
from bufferlab.vm import storage, tuning


def load_experiment(path: Path, profile: Profile) -> Experiment:
    def check(settings: Settings) -> str:
        reason = check_settings(settings, profile)
        if settings.dump and settings.workload == "lab" and not settings.command:
            mend = 'set workload to "pgbench", "sysbench" or "replay", with a script'
            raise SettingError("dump", f"the lab's workload needs the lab's tables; {mend}")
        return reason

    experiment = read_experiment(path, profile.defaults, check)
    for caution in cautions([cell.settings for cell in experiment.cells]):
        progress.warn(caution)
    return experiment


def cautions(cells: Sequence[Settings]) -> Iterator[str]:
    """About what these cells can run, but cannot show."""
    virtual = [settings for settings in cells if settings.clock == "virtual"]
    if 0 < len(virtual) < len(cells):
        yield (
            "some cells are on the virtual clock and some on the host's, so their timings cannot "
            'be compared; to compare them, set clock = "host" in all'
        )
    if len({settings.huge_pages for settings in virtual}) > 1:
        yield (
            "on the virtual clock a TLB miss costs nothing, so huge pages save next to no time; "
            'to time huge_pages, set clock = "host"'
        )
    if len({settings.cpus for settings in virtual if not settings.cpu_speed}) > 1:
        yield "in results of format 2, all CPUs shared the speed of one, so more added no speed"
    on_lsi = {s.disk_speed: s.drive_model for s in cells if s.controller == "lsi"}
    for name, drive in on_lsi.items():
        if drive and drive.queue_depth > 1:
            yield (
                f"{name} serves requests in parallel, but the LSI controller passes on one at a "
                'time; set controller = "virtio-scsi"'
            )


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
    tuning.check(settings, profile.kernel_part)
    storage.check(settings)
    if reason := engine.reason_to_leave_out(settings):
        return reason
    for name, (most, why) in load_machine(profile.machine).limits.items():
        asked = settings.total_cache if name == "cache" else getattr(settings, name)
        if asked > (most if isinstance(most, int) else parse_size(most)):
            shown = asked if isinstance(most, int) else format_size(asked)
            raise SettingError(name, f"{shown} is more than {why}; the most is {most}")
    if settings.dump:
        _check_dump(settings, engine)
    workload_of(settings).check(engine)
    engine.check(settings)
    return ""


def _check_dump(settings: Settings, engine: Engine) -> None:
    wanted = examine(settings.path_of(settings.dump)).engine or engine.name
    if wanted != engine.name:
        reason = f"{settings.dump} is a dump for {wanted}, not {engine.name}"
        raise SettingError("dump", f'{reason}; set engine = "{wanted}"')
    if not engine.own_work:
        raise SettingError("dump", "it needs InnoDB, or PostgreSQL 15 or later")
