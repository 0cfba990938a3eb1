"""`bufferlab verify`: every conformance check on one image, and a report fit for a bug."""

import functools
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bufferlab.base.errors import GuestLost, LabError
from bufferlab.base.files import last_lines, scratch_folder, write_atomically
from bufferlab.conformance import counters, database, machine
from bufferlab.conformance.expect import NotApplicable
from bufferlab.engines.database import Database
from bufferlab.engines.registry import engine_of
from bufferlab.inputs.settings import read_settings
from bufferlab.lab import verified
from bufferlab.measure.host import describe_host
from bufferlab.measure.prepared import prepared
from bufferlab.model.image import Dataset, Image
from bufferlab.vm.assembly import assemble
from bufferlab.vm.console import copy_console
from bufferlab.vm.qemu import qemu_options
from bufferlab.vm.supervisor import boot

ON_A_GUEST = (*machine.CHECKS, *counters.CHECKS)

Check = Callable[..., str]


@contextmanager
def started_database(
    image: Image, dataset: Dataset, on_end: Callable[[Path], None] = lambda _: None
) -> Iterator[Database]:
    values = image.profile.defaults | {"dataset": "tiny", "cache": "64M", "disk_speed": "host"}
    # As in a measurement, so that no background work adds to the counts.
    options = engine_of(image.profile).steady_options(read_settings(values))
    settings = read_settings(values | {"options": options})
    with prepared(image, dataset, settings, on_end=on_end) as started:
        started.start()
        yield started


def verify_image(
    image: Image, get_dataset: Callable[[], Dataset], report: Path, say: Callable[[str], None]
) -> bool:
    dataset = functools.cache(get_dataset)
    lines: list[str] = []
    with scratch_folder("verify") as folder:
        logs = [folder / "first guest", folder / "database guest"]
        keep = [functools.partial(copy_console, target=log) for log in logs]
        groups: list[tuple[Sequence[Check], Callable[[], AbstractContextManager[Any]]]] = [
            (ON_A_GUEST, lambda: boot(assemble(image), on_end=keep[0])),
            (database.ON_A_DATABASE, lambda: started_database(image, dataset(), keep[1])),
            (database.IN_OWN_GUESTS, lambda: nullcontext((image, dataset()))),
        ]
        for checks, subject in groups:
            for line in _run_group(checks, subject):
                lines.append(line)
                say(line)
        consoles = [f"\n== Console of the {log.name}\n{last_lines(log, 1000)}" for log in logs]
    counts = {
        word: sum(line.startswith(word) for line in lines) for word in ("pass", "FAIL", "skip")
    }
    total = f"{counts['pass']} passed, {counts['FAIL']} failed, {counts['skip']} skipped"
    say(total)
    write_atomically(report, "\n".join([*_heading(image), *lines, total, *consoles]) + "\n")
    verified.record_verdict(image, passed=not counts["FAIL"])
    return not counts["FAIL"]


def _run_group(
    checks: Sequence[Check], open_subject: Callable[[], AbstractContextManager[Any]]
) -> Iterator[str]:
    waiting = list(checks)
    try:
        with open_subject() as subject:
            while waiting:
                yield _outcome(waiting[0], subject if isinstance(subject, tuple) else (subject,))
                waiting.pop(0)
    except LabError as error:
        yield f"FAIL  {_title(waiting.pop(0))}: {error.explain()}"
        yield from (f"FAIL  {_title(check)}: not reached" for check in waiting)


def _outcome(check: Check, arguments: tuple[object, ...]) -> str:
    try:
        if getattr(arguments[0], "lacks_counters", False) and check in counters.CHECKS:
            raise NotApplicable("the kernel has no counters")
        return f"pass  {_title(check)}: {check(*arguments)}"
    except NotApplicable as reason:
        return f"skip  {_title(check)}: {reason}"
    except GuestLost:
        raise
    except LabError as error:
        return f"FAIL  {_title(check)}: {error.explain()}"
    except (LookupError, ValueError) as error:  # An untested part may answer in another format.
        return f"FAIL  {_title(check)}: the guest's answer could not be read: {error!r}"


def _title(check: Check) -> str:
    return check.__name__.replace("_", " ")


def _heading(image: Image) -> list[str]:
    options = " ".join(word for option in qemu_options(assemble(image)) for word in option)
    return [
        f"bufferlab {version('bufferlab')} verify {image.profile.flags}",
        f"parts: {', '.join(image.profile.parts)}",
        f"guest: Linux {image.manifest['kernel_release']}; {image.manifest['engine_version']}",
        f"host: {json.dumps(describe_host(image))}",
        *(f"{name}: {digest}" for name, digest in image.hashes.items()),
        f"{assemble(image).machine.qemu} {options}",
        "",
    ]
