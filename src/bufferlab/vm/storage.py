"""Puts the dataset on the filesystem that a cell asks for, and reads the result back."""

from bufferlab.base.sizes import KIB
from bufferlab.model.machine import DATA_DISKS, DEVICE_NAMES, data_disk_of, device_of
from bufferlab.model.settings import Settings
from bufferlab.vm import tuning
from bufferlab.vm.guest import Guest

_COPY_SECONDS = 3600
# For a dataset that was made on another. ext3 is then ext2 with a journal added.
_MAKERS = {
    "ext2": "mke2fs -q -F -t ext2 -b 4096 -N 32768 -E nodiscard",
    "ocfs2": "mkfs.ocfs2 --quiet --force -M local -b 4K -J size=32M --no-backup-super",
    "xfs": "mkfs.xfs -q -f -K",
}


def unmount(role: str) -> str:
    """Gives the command that unmounts a disk. The engine's chroot has it mounted too."""
    return f"cd /; umount -n /engine/{role}; umount -n /{role}"


def mount(role: str, kind: str, options: str = "noatime", device: str = "") -> str:
    return (
        f"mount -n -t {kind} -o {options} {device or device_of(role)} /{role}; "
        f"mount -n -o bind /{role} /engine/{role}"
    )


def mounted(guest: Guest, role: str) -> tuple[str, str, str]:
    """Gives the device that is at this disk's place, its filesystem and its options."""
    lines = (line.split() for line in guest.read("/proc/mounts").splitlines())
    return {words[1]: (words[0], words[2], words[3]) for words in lines}[f"/{role}"]


def apply(guest: Guest, settings: Settings) -> None:
    for role in DATA_DISKS:
        queue = f"/sys/block/{DEVICE_NAMES[role]}/queue"
        for name, file in (("request_size", "max_sectors_kb"), ("read_ahead", "read_ahead_kb")):
            if (size := getattr(settings, name)) is not None:
                tuning.set_file(guest, f"{queue}/{file}", str(size // KIB), name)
    booted = guest.assembly.machine.filesystem_of(data_disk_of(settings.dataset))
    is_as_booted = settings.filesystem == booted and settings.atime == "noatime"
    if settings.filesystem != "raw" and not is_as_booted:
        _remount(guest, settings)


def move_to_raw(guest: Guest, settings: Settings, file: str) -> tuple[str, int]:
    """Copies a file onto the other data disk's partition. Gives that device, and the file's size.

    The file is removed, so a server that starts can only be reading the partition.
    """
    other = _other_than(data_disk_of(settings.dataset))
    size = guest.run(
        f"{unmount(other)}; "
        f"in-engine dd if={file} of={device_of(other)} bs=4M iflag=direct oflag=direct; "
        f"stat -c %s {file}; rm {file}; sync",
        timeout=_COPY_SECONDS,
        what="copying the dataset to a raw partition",
    )
    return device_of(other), int(size)


def _remount(guest: Guest, settings: Settings) -> None:
    role = data_disk_of(settings.dataset)
    device = device_of(role)
    kind, _, mode = settings.filesystem.partition("-")
    options = [f"data={mode}"] if mode else []
    if settings.atime != guest.assembly.kernel.unnamed_atime:
        options.append(settings.atime)
    if (made := kind.replace("ext3", "ext2")) != guest.assembly.machine.filesystem_of(role):
        device = _copy_to(made, guest, role)
    guest.run(unmount(role))
    if kind == "ext3":
        guest.run(f"in-engine tune2fs -J size=32 {device}")
    guest.run(mount(role, kind, ",".join(["rw", *options]), device))
    _, mounted_kind, mounted_options = mounted(guest, role)
    flags = mounted_options.split(",")
    atime = next((flag for flag in ("noatime", "relatime") if flag in flags), "strictatime")
    tuning.require("atime", settings.atime, atime)
    tuning.require("filesystem", kind, mounted_kind)
    if mode:  # Linux 2.4 shows the mode only in its log.
        shown = f"data={mode}" in flags or f"with {mode} data mode" in guest.run("dmesg")
        tuning.require("filesystem", settings.filesystem, settings.filesystem if shown else flags)


def _other_than(role: str) -> str:
    (other,) = set(DATA_DISKS) - {role}
    return other


def _copy_to(kind: str, guest: Guest, role: str) -> str:
    """Copies the data onto the other data disk, which is counted too. Gives its device."""
    other = _other_than(role)
    device = device_of(other)
    guest.run(
        f"{unmount(other)}; in-engine {_MAKERS[kind]} {device}; "
        f"mount -n -t {kind} {device} /mnt; cp -a /{role}/. /mnt/; umount -n /mnt",
        stdin=b"y\n",
        timeout=_COPY_SECONDS,
        what=f"copying the dataset to {kind}",
    )
    return device
