"""Gets a folder of very many files onto a disk in a time that grows only with their number.

mke2fs and debugfs search a folder from its start for each name. So its files are copied in from
small subfolders, and the folder's own blocks are then written whole.
"""

import re
import struct
from collections.abc import Mapping
from pathlib import Path

PLAIN_PATH = re.compile(r"[\w./@#-]*", re.ASCII)
"""A dump may have named a file, and debugfs would take a quote for the start of a command."""
_AT_MOST, _IN_A_PART = 2000, 250
_PART = ".bufferlab-part-"
_BLOCK, _ENTRY = 4096, struct.Struct("<IHBB")
_FILE, _FOLDER = 1, 2


def spread_out(tree: Path) -> list[str]:
    """Moves the files of each large folder into parts, and gives those folders' paths."""
    large = []
    for folder in sorted(path for path in tree.rglob("*") if _is_a_folder(path)):
        files, place = sorted(folder.iterdir()), f"/{folder.relative_to(tree)}"
        if len(files) > _AT_MOST and PLAIN_PATH.fullmatch(place) and all(map(_is_plain, files)):
            large.append(place)
            for number, file in enumerate(files):
                (part := folder / f"{_PART}{number // _IN_A_PART:05}").mkdir(exist_ok=True)
                file.rename(part / file.name)
    return large


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and bool(PLAIN_PATH.fullmatch(path.name))


def _is_a_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def joining(folder: str, inodes: Mapping[str, int], work: Path) -> list[str]:
    """Gives debugfs's commands that undo that on the disk. They leave its counts for e2fsck."""
    inside = {x: n for x, n in inodes.items() if x.startswith(f"{folder}/{_PART}")}
    parts = {x: n for x, n in inside.items() if x.rpartition("/")[0] == folder}
    entries = [(".", inodes[folder], _FOLDER), ("..", inodes[folder.rpartition("/")[0]], _FOLDER)]
    entries += [(x.rpartition("/")[2], n, _FILE) for x, n in inside.items() if x not in parts]
    own, blocks = f"<{inodes[folder]}>", f"entries-{inodes[folder]}"
    (work / blocks).write_bytes(_as_blocks(entries))
    return [
        f"write {blocks} {blocks}",
        f"copy_inode {blocks} {own}",
        f"set_inode_field {own} mode 040700",
        f"set_inode_field {own} links_count 2",
        *(f"clri {each}" for each in (blocks, *(f"<{n}>" for n in parts.values()))),
        f"unlink {blocks}",
    ]


def _as_blocks(entries: list[tuple[str, int, int]]) -> bytes:
    """Writes ext2's entries. Each block ends with an empty one, which takes what room is left."""
    blocks = [b""]
    for name, inode, kind in entries:
        text = name.encode()
        padded = text + bytes(-len(text) % 4)
        entry = _ENTRY.pack(inode, _ENTRY.size + len(padded), len(text), kind) + padded
        if len(blocks[-1]) + len(entry) > _BLOCK - 4 * _ENTRY.size:
            blocks.append(b"")
        blocks[-1] += entry
    ended = (block + _ENTRY.pack(0, _BLOCK - len(block), 0, 0) for block in blocks)
    return b"".join(block.ljust(_BLOCK, b"\0") for block in ended)
