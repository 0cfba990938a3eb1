"""The image stage: Packer boots the assembled machine, provisions it, and has it tested."""

import json
import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bufferlab.base import tools
from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of, last_lines, read_json, sha256_of, write_json
from bufferlab.base.paths import RESOURCES
from bufferlab.base.sizes import GIB, MIB
from bufferlab.image import ext2, toolbox
from bufferlab.model.machine import load_machine
from bufferlab.model.profile import Profile
from bufferlab.stages.cache import Stage, log_file
from bufferlab.stages.inputs import code_inputs, file_inputs
from bufferlab.vm import emulator
from bufferlab.vm.assembly import Assembly, Disk, for_building
from bufferlab.vm.qemu import CONSOLE_LOG, EMULATOR_FOLDER, QEMU_ENVIRONMENT, qemu_options
from bufferlab.vm.supervisor import lay_out

OUTCOME_FILE = "outcome.json"
PROFILE_FILE = "profile.json"
PACKER_SECONDS = 4 * 3600
_LAUNCHER = "qemu-for-packer"
_BLANK_DISKS = ("data1", "data2", "scratch")

# What earlier stages give, by the name that the manifest gives it.
PARTS = {
    "kernel": "bzImage",
    "kernel_symbols": "vmlinux",
    "kernel_config": "kernel.config",
    "module": "module",
    "system": "system.img",
    "engine": "engine.img",
    "emulator": "emulator.tar",
    "emulator_source": "emulator-source.tar",
}
_MADE_HERE = {
    "system_layer": "system-layer.qcow2",
    "engine_layer": "engine-layer.qcow2",
    **{role: f"{role}.qcow2" for role in _BLANK_DISKS},
}


def assembly_under_packer(work: Path, profile: Profile, qemu: Path) -> Assembly:
    """Gives the machine that Packer boots.

    What the guest writes goes into two layers, so the parts under them stay the same.
    """
    out = work.parent / "out"
    disks = (
        Disk("system", work / "output" / _MADE_HERE["system_layer"], keep_writes=True),
        Disk("engine", out / _MADE_HERE["engine_layer"], True, out / PARTS["engine"]),
        *(Disk(role, out / _MADE_HERE[role]) for role in _BLANK_DISKS),
    )
    return Assembly(profile, out / PARTS["kernel"], disks, for_building(profile), qemu)


def image_stage(
    files: Mapping[str, Path], hashes: Mapping[str, str], description: Mapping[str, Any], name: str
) -> Stage:
    """Gives the stage that runs Packer.

    `files` and `hashes` are by file name; `description` opens the manifest.
    """
    profile = Profile(**description["profile"])
    machine = load_machine(profile.machine)

    def build(out: Path, work: Path) -> None:
        for file in PARTS.values():
            _link_or_copy(files[file], out / file)
        for role in _BLANK_DISKS:
            ext2.partitioned_disk(None, out / _MADE_HERE[role], machine, role, work)
        tools.run(
            [toolbox.program("qemu-img"), "create", "-f", "qcow2", "-F", "raw",
             "-b", PARTS["engine"], _MADE_HERE["engine_layer"], str(machine.disks["engine"])],
            cwd=out,
            what="making the engine's layer",
        )  # fmt: skip
        qemu = emulator.unpacked(out / PARTS["emulator"], hashes[PARTS["emulator"]])
        log = log_file(f"packer-{name}")
        outcome = _run_packer(work, profile, hashes[PARTS["system"]], qemu, log)
        shutil.move(work / "output" / _MADE_HERE["system_layer"], out)
        artifacts = {
            artifact: {"path": file, "sha256": hashes.get(file) or sha256_of(out / file)}
            for artifact, file in (PARTS | _MADE_HERE).items()
        }
        built_by = {
            "packer": tools.run(
                [toolbox.program("packer"), "--version"], what="packer", env=_OFFLINE
            ).strip(),
            "packer_builds": (read_json(work / "packer-manifest.json") or {}).get("builds"),
        }
        write_json(
            out / "manifest.json", {**description, **outcome, **built_by, "artifacts": artifacts}
        )

    inputs = {
        **{file: hashes[file] for file in PARTS.values()},
        "the list of inputs": digest_of(description),
        **toolbox.inputs(),
        **file_inputs("packer.json", f"images/{_LAUNCHER}", "images/drives/ssd.toml"),
        **file_inputs(f"images/machines/{profile.machine}.toml"),
        **code_inputs("image/packer", "cli/provision", "image/ext2", "image/qcow2", "vm/qemu"),
        # What the host says to the guest, and when, decides the bytes that the boot leaves.
        **code_inputs("conformance/counters", "vm/assembly", "vm/supervisor", "vm/guest"),
        **code_inputs("vm/agent", "vm/protocol", "vm/counters", "vm/storage", "model/drive"),
        **code_inputs("model/dates"),
    }
    return Stage("image", inputs, build, GIB, variant=name)


def template_for(assembly: Assembly) -> dict[str, Any]:
    """Gives packer.json, with the machine's own options added to its `qemuargs`."""
    template: dict[str, Any] = json.loads((RESOURCES / "packer.json").read_text())
    template["builders"][0]["qemuargs"] += [list(option) for option in qemu_options(assembly)]
    return template


_OFFLINE = {"CHECKPOINT_DISABLE": "1"}


def _run_packer(
    work: Path, profile: Profile, system_sha256: str, qemu: Path, log: Path
) -> dict[str, Any]:
    assembly = assembly_under_packer(work, profile, qemu)
    lay_out(assembly, work)
    shutil.copyfile(work.parent / "out" / PARTS["system"], work / PARTS["system"])
    write_json(work / "packer.json", template_for(assembly))
    shutil.copyfile(RESOURCES / "images" / _LAUNCHER, work / _LAUNCHER)
    (work / _LAUNCHER).chmod(0o755)
    write_json(work / PROFILE_FILE, asdict(profile))
    variables = {
        "system_sha256": system_sha256,
        "system_size": f"{assembly.disk_sizes['system'] // MIB}M",
        "qemu": f"./{_LAUNCHER}",
    }
    failure = None
    # Packer and its QEMU get no network, and cannot outlive us. Its plug-ins' sockets need a
    # short path, and its URLs a plain one, so it sees this folder as /run/bufferlab.
    inside = "/run/bufferlab/work"
    command: list[str | Path] = [
        "bwrap", "--dev-bind", "/", "/", "--tmpfs", "/run", "--bind", work.parent, "/run/bufferlab",
        "--unshare-user", "--unshare-pid", "--unshare-net", "--proc", "/proc", "--die-with-parent",
        "--ro-bind", toolbox.folder(), "/run/tools",
        "--chdir", inside, "/run/tools/bin/packer", "build", "-color=false",
        *(f"-var={name}={value}" for name, value in variables.items()), "packer.json",
    ]  # fmt: skip
    environment = {
        **QEMU_ENVIRONMENT,
        "BUFFERLAB_QEMU": f"{EMULATOR_FOLDER}/{assembly.machine.qemu}",
        "PATH": f"/run/tools/bin:{os.environ.get('PATH', os.defpath)}",
        "TMPDIR": inside,
        "PACKER_CACHE_DIR": f"{inside}/cache",
        "PACKER_LOG": "1",
        "BUFFERLAB_PYTHON": sys.executable,
    }
    try:
        tools.run(
            command,
            what="packer build",
            env=_OFFLINE | environment,
            log=log,
            timeout=PACKER_SECONDS,
        )
    except LabError as error:
        failure = error
    # Packer reports success even if the guest panicked, so only this file counts.
    outcome = read_json(work / OUTCOME_FILE) or {}
    if "error" in outcome:
        cause = f"the image failed under Packer: {outcome['error'].pop('cause')}"
        raise LabError(cause, **outcome["error"])
    if failure:
        raise failure
    if not outcome.get("self_test"):
        raise LabError(
            "Packer ended without the guest passing its self-test",
            hint=f"Packer's log is {log}",
            log_tail=last_lines(work / CONSOLE_LOG),
        )
    return outcome


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
