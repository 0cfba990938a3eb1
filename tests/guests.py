"""What several tests of real guests need."""

from helpers import CHECKOUT

from bufferlab.debian import packages
from bufferlab.debian.roots import BuildRoot
from bufferlab.measure.repetition import measure

PROGRAMS = CHECKOUT / "tests/guest/vm"
COMPILING = "-O2 -static -pthread -o {0}/{2} {1}/{2}.c".format
HOG = "bufferlab-probe write /dev/null 110000000 || :"
SWAPPING = {
    **{"dataset": "tiny", "ram": "160M", "cache": "16M", "cpus": 3, "cpu_speed": "300 mips"},
    **{"disk_speed": "nvme", "controller": "virtio-scsi", "io": "direct", "trace": True},
    **{"clients": 16, "transactions": 230, "warmup_seconds": 0},
    "prepare": f"(while :; do {HOG}; sleep 0.05; done) >/dev/null 2>&1 &",
}


def figures(lab, announce=lambda _: None, repetition=1, **values):
    settings = lab.settings(values)
    materials = lab.image(settings), lab.dataset(settings), settings
    record = measure(*materials, seed=1, repetition=repetition, announce=announce)
    del record["results"]["wall_seconds"], record["phase_seconds"]
    return record


def compiled_for(profile, name, folder):
    root = BuildRoot(packages.obtain(f"build-{profile.release}"))
    command = ["sh", "-c", f"$CC {COMPILING('/out', '/sources', name)}"]
    root.run(command, what="compiling", mounts={"/sources": PROGRAMS, "/out": folder})
    return str(folder / name)
