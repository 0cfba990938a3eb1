"""Loads a dataset inside a guest, for a host or an engine that cannot do so in a sandbox."""

import shlex
import shutil
from dataclasses import replace
from pathlib import Path

from bufferlab.datasets.load_job import LOAD_SECONDS, LoadJob
from bufferlab.engines.database import CONTROL, SETTINGS_FOLDER, data_dir
from bufferlab.image import ext2
from bufferlab.model.image import Image
from bufferlab.vm import tuning
from bufferlab.vm.assembly import Disk, assemble, at_host_speed, for_building
from bufferlab.vm.supervisor import boot


def load_in_guest(image: Image, load: LoadJob, log: Path) -> int:
    """Runs the recipe's verb into the log, and gives the data's size."""
    recipe = load.recipe
    inbox = Disk(recipe.inbox.label, load.work / "inbox.qcow2")
    ext2.make_disk(load.inbox, inbox.file, recipe.inbox, load.work)
    disks = {inbox.role: inbox}
    for shape, file in load.outputs.items():
        shutil.copyfile(image.artifact(shape.label), file)
        disks[shape.label] = Disk(shape.label, file, keep_writes=True)
    # The lab's rows must give the same disks each time. A dump may use two cores, and today's date.
    hardware = (at_host_speed if recipe.source else for_building)(image.profile)
    # A load measures nothing, and QEMU's LSI model can stall on a busy host.
    if "controller=virtio-scsi" not in image.profile.kernel_part.lacks:
        hardware = hardware.model_copy(update={"controller": "virtio-scsi"})
    assembly = assemble(image, hardware)
    attached = tuple(disks.get(disk.role, disk) for disk in assembly.disks)
    with boot(replace(assembly, disks=attached)) as guest:
        tuning.set_sysctls(guest, dict(recipe.sysctls))
        for path, text in recipe.control_files.items():
            guest.put(path, text)
        job = guest.attempt(f"{CONTROL} {shlex.join(recipe.words)} 2>&1", timeout=LOAD_SECONDS)
        server_log = guest.read(f"{SETTINGS_FOLDER}/server.log") if job.status else ""
        log.write_bytes(job.stdout + server_log.encode())
        guest.require_success(job, "loading the dataset", f"the whole log is {log}")
        kilobytes = guest.run(f"du -sk {data_dir(recipe.name)}").split()[0]
        for shape in load.outputs:
            guest.make_read_only(shape.label)
        guest.require_health()
    return int(kilobytes) * 1024
