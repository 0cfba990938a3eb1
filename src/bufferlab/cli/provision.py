"""Packer's provisioner: `python -m bufferlab.cli.provision`, in its folder."""

import sys
from pathlib import Path

from bufferlab.base.errors import LabError
from bufferlab.base.files import read_json, write_json
from bufferlab.conformance.counters import SELF_TEST
from bufferlab.conformance.expect import NotApplicable
from bufferlab.engines.database import CONTROL, split_rows
from bufferlab.image.packer import OUTCOME_FILE, PARTS, PROFILE_FILE, assembly_under_packer
from bufferlab.model.profile import Profile
from bufferlab.vm.guest import Guest
from bufferlab.vm.qemu import EMULATOR_FOLDER
from bufferlab.vm.supervisor import attach

INSTALL_SECONDS = 3 * 3600


def provision(guest: Guest, module: bytes) -> dict[str, object]:
    guest.run("mount -n -o remount,rw /dev/sda /")
    guest.run("[ -e /bin/ls ] || /bin/busybox --install -s /bin")
    guest.put(f"/lib/modules/{guest.assembly.kernel.module_name}", module)
    guest.make_read_only("system")
    results = {}
    for check in SELF_TEST:
        try:
            if guest.lacks_counters:
                raise NotApplicable("the kernel has no counters")
            results[check.__name__] = check(guest)
        except NotApplicable as reason:
            results[check.__name__] = f"skipped: {reason}"
        except LabError as error:
            error.cause = f"the counter self-test failed at {check.__name__}: {error.cause}"
            raise
    installed = guest.run(
        f"{CONTROL} provision", timeout=INSTALL_SECONDS, what="provisioning the engine"
    )
    defaults = split_rows(guest.run(f"{CONTROL} defaults", what="asking for the engine's defaults"))
    guest.make_read_only("engine")
    guest.require_health()
    return {
        "self_test": results,
        "qemu_version": "{qemu[major]}.{qemu[minor]}.{qemu[micro]} ({package})".format(
            **guest.ask_qemu("query-version")
        ),
        "kernel_release": guest.read("/proc/sys/kernel/osrelease").strip(),
        "engine_version": " ".join(installed.strip().splitlines()[-1].split()),
        "engine_defaults": {row[0]: " ".join(row[1:]) for row in defaults},
    }


def main() -> int:
    work = Path.cwd()
    profile = Profile(**read_json(work / PROFILE_FILE) or {})
    try:
        with attach(assembly_under_packer(work, profile, work / EMULATOR_FOLDER), work) as guest:
            outcome = provision(guest, (work.parent / "out" / PARTS["module"]).read_bytes())
            guest.quit()
    except LabError as error:
        write_json(work / OUTCOME_FILE, {"error": vars(error)})
        return 1
    write_json(work / OUTCOME_FILE, outcome)
    return 0


if __name__ == "__main__":
    sys.exit(main())
