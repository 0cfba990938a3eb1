"""Makes ext2 disks, with only the features that Linux 2.4 mounts, and ext4 data disks."""

import os
import re
import shutil
import stat
import struct
import tarfile
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bufferlab.base import tools
from bufferlab.base.sizes import MIB
from bufferlab.debian.roots import SOURCE_DATE_EPOCH
from bufferlab.image import large_folders, qcow2, toolbox
from bufferlab.model.machine import Machine
from bufferlab.stages.inputs import is_a_program, source_files

BLOCK = 4096
PARTITION_START = MIB
_LEAST_INODES = 32768
_FORMATS = {
    "ext2": (["-I", "128", "-O", "none,filetype,sparse_super,large_file"], "", []),
    # Or, at a random time after each mount, Linux would zero the inode tables and read every
    # block bitmap, in the midst of whatever is being counted.
    "ext4": (
        ["-J", "size=128"],
        ",assume_storage_prezeroed=1",
        ["set_super_value mount_opts no_prefetch_block_bitmaps"],
    ),
}
# ext4 records how much was written to it, which would depend on how the host makes zeros.
_ON_ANY_HOST = {"E2FSPROGS_FAKE_TIME": str(SOURCE_DATE_EPOCH), "UNIX_IO_NOZEROOUT": "1"}


@dataclass(frozen=True)
class Shape:
    """A disk of one partition, apart from its files."""

    label: str
    """Its role in the machine."""
    size: int
    """In bytes."""
    filesystem: str
    """As mount names it."""

    @classmethod
    def of(cls, machine: Machine, role: str) -> "Shape":
        return cls(role, machine.disks[role], machine.filesystem_of(role))


def install_files(source: Path, tree: Path) -> None:
    for path in source_files(source):
        target = tree / path.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        if path.is_symlink():  # It means a place in the guest, and not on this host.
            target.symlink_to(path.readlink())
        else:
            target.write_bytes(path.read_bytes())
            target.chmod(0o755 if is_a_program(path) else 0o644)


def reproducible_archive(tree: Path, archive: Path) -> list[tarfile.TarInfo]:
    entries = sorted(tree.rglob("*"), key=lambda path: [os.fsencode(part) for part in path.parts])
    with tarfile.open(archive, "w", format=tarfile.GNU_FORMAT) as tar:
        for path in entries:
            entry = tarfile.TarInfo(path.relative_to(tree).as_posix())
            entry.mtime, entry.mode = SOURCE_DATE_EPOCH, 0o755
            if path.is_symlink():
                entry.type, entry.linkname = tarfile.SYMTYPE, str(path.readlink())
                tar.addfile(entry)
            elif path.is_dir():
                entry.type = tarfile.DIRTYPE
                tar.addfile(entry)
            else:
                status = path.stat()
                entry.size, entry.mode = status.st_size, 0o755 if status.st_mode & 0o100 else 0o644
                with path.open("rb") as file:
                    tar.addfile(entry, file)
        return tar.getmembers()


def reproducible_disk(
    tree: Path, disk: Path, *, label: str, spare: int, device_table: Path | None = None
) -> None:
    """Makes an ext2 disk from a tree.

    The same tree gives the same bytes, which `mke2fs -d` does not manage.
    """
    archive = tree.with_suffix(".tar")
    entries = reproducible_archive(tree, archive)
    blocks = spare // BLOCK + sum(2 + e.size // BLOCK + e.size // (BLOCK * 512) for e in entries)
    inodes = len(entries) + 256 + spare // (64 * 1024)
    blocks += inodes * 128 // BLOCK + 256
    command: list[str | Path] = [
        toolbox.program("genext2fs"), "--faketime",
        "--block-size", str(BLOCK), "--size-in-blocks", str(blocks),
        "--number-of-inodes", str(inodes), "--reserved-percentage", "0", "--volume-label", label,
        "--tarball", archive.name,
    ]  # fmt: skip
    if device_table:
        # genext2fs reads a colon in a path as the start of another argument.
        (tree.parent / "devices").write_bytes(device_table.read_bytes())
        # Each device takes the table's own time.
        os.utime(tree.parent / "devices", (SOURCE_DATE_EPOCH, SOURCE_DATE_EPOCH))
        command += ["--devtable", "devices"]
    tools.run(
        [*command, disk],
        cwd=tree.parent,
        env={"SOURCE_DATE_EPOCH": str(SOURCE_DATE_EPOCH)},
        what=f"making the {label} disk",
    )


def partitioned_disk(
    tree: Path | None, disk: Path, machine: Machine, label: str, work: Path
) -> None:
    """Makes the machine's disk whose role is `label`, as `make_disk` does."""
    make_disk(tree, disk, Shape.of(machine, label), work)


def make_disk(
    tree: Path | None, disk: Path, shape: Shape, work: Path, *, private: bool = False
) -> None:
    """Moves the tree into a qcow2 disk, whose bytes follow from the names and contents alone.

    Root owns every file. Others may read them, unless they are `private`.
    """
    raw = work / f"{shape.label}.raw"
    features, extended, edits = _FORMATS[shape.filesystem]
    with raw.open("wb") as file:
        file.write(_partition_table(shape.size))
        file.truncate(shape.size)
    identity = uuid.uuid5(uuid.NAMESPACE_OID, f"bufferlab {shape.label}")
    # mke2fs would otherwise ask the host whether to be lazy, and try to discard.
    options = f"offset={PARTITION_START},root_owner=0:0,hash_seed={identity},no_copy_xattrs"
    options += f",nodiscard,lazy_itable_init=0{extended}"
    contents = ["-d", str(tree)] if tree else []
    large = large_folders.spread_out(tree) if tree else []
    names = sorted(f"/{path.relative_to(tree)}" for path in tree.rglob("*")) if tree else []
    inode_count = max(_LEAST_INODES, 2 * len(names))
    tools.run(
        [
            toolbox.program("mke2fs"),
            "-q", "-F", "-t", shape.filesystem, "-b", str(BLOCK), "-N", str(inode_count), "-m", "0",
            "-L", shape.label, "-U", str(identity), *features, "-E", options, *contents,
            raw.name, str((shape.size - PARTITION_START) // BLOCK),
        ],
        cwd=work,
        env=_ON_ANY_HOST,
        what=f"making the {shape.label} disk",
    )  # fmt: skip
    inodes = _inodes_of(raw, names)
    commands = edits + (_finishing(tree, inodes, private=private) if tree else [])
    commands += [each for folder in large for each in large_folders.joining(folder, inodes, work)]
    if commands:
        _debugfs(raw, commands, "-w")
    if large:
        _repair(raw)
    if tree:
        shutil.rmtree(tree, ignore_errors=True)  # Now, so that the host never holds three copies.
    qcow2.convert(raw, disk)
    raw.unlink()


def take_files(disk: Path, tree: Path) -> None:
    """Moves the files of a qcow2 disk of one partition into a new folder."""
    raw, what = tree.with_suffix(".raw"), f"reading {disk.name}"
    tools.run([toolbox.program("qemu-img"), "convert", "-f", "qcow2", disk, raw], what=what)
    disk.unlink()
    tree.mkdir()
    partition = f"{raw.name}?offset={PARTITION_START}"
    command: list[str | Path] = [
        toolbox.program("debugfs"),
        "-R",
        f"rdump / {tree.name}",
        partition,
    ]
    tools.run(command, cwd=tree.parent, what=what)
    (tree / "lost+found").rmdir()
    raw.unlink()


def _inodes_of(raw: Path, names: Sequence[str]) -> dict[str, int]:
    """Gives each file's inode by its path, since debugfs would search for a path at every use."""
    folders = sorted({name.rpartition("/")[0] for name in names})
    plain = list(filter(large_folders.PLAIN_PATH.fullmatch, folders))
    listings = _debugfs(raw, [f'ls -p "{folder}/"' for folder in plain]) if plain else ""
    inodes = {"": 2}
    for folder, listing in zip(
        plain, re.split(r"(?m)^debugfs: ls -p .*", listings)[1:], strict=False
    ):
        found = re.findall(r"(?m)^/(\d+)/\d+/\d+/\d+/([^/\n]+)/\d*/$", listing)
        inodes |= {f"{folder}/{name}": int(number) for number, name in found}
    return {name: inodes[name] for name in ("", *names) if name in inodes}


def _finishing(tree: Path, inodes: Mapping[str, int], *, private: bool) -> list[str]:
    """Gives the commands that replace what mke2fs took from the host, and that fill the holes."""
    commands = []
    for name in filter(None, inodes):
        status, inode = (tree / name[1:]).lstat(), f"<{inodes[name]}>"
        kind = stat.S_IFMT(status.st_mode)
        rights = 0o644 if kind == stat.S_IFREG else 0o755
        fields = {
            "mode": kind | rights & (0o700 if private else 0o777),
            **dict.fromkeys(("uid", "gid"), 0),
            **dict.fromkeys(("atime", "ctime", "mtime"), f"@{SOURCE_DATE_EPOCH}"),
        }
        commands += [f"set_inode_field {inode} {key} {value}" for key, value in fields.items()]
        # mke2fs leaves zeros as holes, and a commit into a hole would pay for allocating it.
        if kind == stat.S_IFREG and status.st_size >= MIB:
            commands.append(f"fallocate {inode} 0 {(status.st_size - 1) // BLOCK}")
    return commands


def _debugfs(raw: Path, commands: list[str], *options: str) -> str:
    (raw.parent / "commands").write_text("".join(f"{command}\n" for command in commands))
    partition = f"{raw.name}?offset={PARTITION_START}"
    return tools.run(
        [toolbox.program("debugfs"), *options, "-f", "commands", partition],
        cwd=raw.parent,
        env=_ON_ANY_HOST,
        what=f"finishing the {raw.stem} disk",
    )


def _repair(raw: Path) -> None:
    check = '"$0" -fy "$1" || [ $? = 1 ]'  # 1 says that it corrected the counts.
    partition = f"{raw.name}?offset={PARTITION_START}"
    command: list[str | Path] = ["sh", "-c", check, toolbox.program("e2fsck"), partition]
    tools.run(command, cwd=raw.parent, env=_ON_ANY_HOST, what=f"checking the {raw.stem} disk")


def _partition_table(size: int) -> bytes:
    past_chs = b"\xfe\xff\xff"
    first, count = PARTITION_START // 512, (size - PARTITION_START) // 512
    linux_partition = struct.pack("<B3sB3sII", 0, past_chs, 0x83, past_chs, first, count)
    return bytes(446) + linux_partition + bytes(48) + b"\x55\xaa"
