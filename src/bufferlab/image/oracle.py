"""Recognises and unpacks the user's own installer of Oracle XE. Packer configures it."""

import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import rpmfile

from bufferlab.base import paths, tools
from bufferlab.base.errors import BadInput, LabError
from bufferlab.base.files import sha256_of, write_atomically

VARIABLE = "ORACLE_XE_INSTALLER"
ORACLE_HOME = "usr/lib/oracle/xe/app/oracle/product/10.2.0/server"
# What the replayer's build and verbs.sh use. Their absence is cheaper to learn of on the host.
NEEDED_FILES = (
    "bin/oracle",
    "bin/sqlplus",
    "bin/sqlldr",
    "lib/libclntsh.so.10.1",
    "rdbms/public/oci.h",
    "config/scripts/XE.sh",
    "config/scripts/init.ora",
)

_ORACLE_TOP = "usr/lib/oracle"
_SERVER_PACKAGES = ("oracle-xe", "oracle-xe-universal", "oracle-xe-univ")
_REMEMBERED = "oracle-xe-installer"
_HINT = (
    f"set {VARIABLE} to your own copy of oracle-xe_10.2.0.1-1.1_i386.deb (the universal package "
    "and the rpm serve too); or use ENGINE=postgres, which needs none"
)
_DEB_MAGIC = b"!<arch>\n"
_RPM_MAGIC = b"\xed\xab\xee\xdb"


@dataclass(frozen=True)
class Installer:
    path: Path
    """Where the user keeps it."""
    sha256: str
    """Of that file."""
    package: str
    """Its package's name."""
    version: str
    """Its package's version."""

    @property
    def manifest_entry(self) -> dict[str, str]:
        return {
            "name": self.package,
            "version": self.version,
            "hash": f"sha256:{self.sha256}",
            "licence": "Oracle's, to the user who downloaded it; do not pass this image on",
            "used_in": "engine",
        }


class _Unusable(Exception):
    """Its text ends a sentence that begins with the file's name."""


def find_installer() -> Installer:
    """Finds and checks the user's installer.

    The path is remembered, so that only the first command needs the variable.
    """
    record = paths.home() / _REMEMBERED
    remembered = os.fsdecode(record.read_bytes()) if record.is_file() else ""
    written = os.environ.get(VARIABLE, "")
    if not written and not Path(remembered).is_file():
        gone = f", and {remembered} is no longer there" if remembered else ""
        raise BadInput(f"oracle-xe needs your installer: {VARIABLE} is not set{gone}", hint=_HINT)
    path = Path(written or remembered)
    try:
        path = paths.expanded(path).resolve()
        package, version = _recognise(path)
        installer = Installer(path, sha256_of(path), package, version)
    except _Unusable as error:
        raise BadInput(f"{VARIABLE}: {path} {error}", hint=_HINT) from None
    except (OSError, RuntimeError) as error:
        raise BadInput(f"{VARIABLE}: {path} cannot be read: {error}", hint=_HINT) from None
    if str(path) != remembered:
        write_atomically(record, os.fsencode(path))
    return installer


def unpack_installer(installer: Installer, tree: Path, work: Path) -> None:
    """Takes Oracle's own folder, and leaves its menus and boot scripts. No script of it runs."""
    unpacked = work / "installer"
    unpacked.mkdir()
    with installer.path.open("rb") as file:
        is_rpm = file.read(len(_RPM_MAGIC)) == _RPM_MAGIC
    command: list[str | Path] = ["dpkg-deb", "--extract", installer.path, unpacked]
    if is_rpm:
        command = ["bsdtar", "--no-same-owner", "-xf", installer.path, "-C", unpacked]
    hint = f"the file that {VARIABLE} names may be damaged; download it again"
    tools.run(command, what=f"unpacking {installer.path}", hint=hint)
    if missing := [name for name in NEEDED_FILES if not (unpacked / ORACLE_HOME / name).exists()]:
        raise BadInput(
            f"{VARIABLE}: {installer.path} has no {', '.join(missing)} under /{ORACLE_HOME}",
            hint=_HINT,
        )
    (tree / _ORACLE_TOP).parent.mkdir(parents=True, exist_ok=True)
    (unpacked / _ORACLE_TOP).rename(tree / _ORACLE_TOP)


def _recognise(path: Path) -> tuple[str, str]:
    """Gives the package's name and version. Oracle publishes no checksum to go by."""
    if not path.is_file():
        raise _Unusable("is not a file" if path.exists() else "does not exist")
    with path.open("rb") as file:
        start = file.read(len(_DEB_MAGIC))
        if start == _DEB_MAGIC:
            package, version, architecture = _describe_deb(path)
        elif start.startswith(_RPM_MAGIC):
            package, version, architecture = _describe_rpm(file)
        elif _DEB_MAGIC.startswith(start) or _RPM_MAGIC.startswith(start):
            raise _Unusable(f"is truncated: it has only {len(start)} bytes")
        elif start.startswith(b"PK"):
            raise _Unusable(_describe_zip(path))
        else:
            raise _Unusable("is an unknown file: neither a deb nor an rpm package")
    found = f"{package} {version} for {architecture}"
    if "64" in architecture:
        raise _Unusable(f"is a 64-bit package ({found}), and the guest is 32-bit")
    if not (
        package in _SERVER_PACKAGES
        and version.startswith("10.2.0.1")
        and architecture in ("i386", "i686")
    ):
        raise _Unusable(f"is an unknown package ({found}), not the server of Oracle XE 10.2.0.1")
    return package, version


def _describe_zip(path: Path) -> str:
    """Says what is wrong with a zip, which is how XE 11.2 comes."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except zipfile.BadZipFile:
        return "is a truncated zip archive, where a deb or an rpm package is needed"
    if wide := [name for name in names if name.endswith((".x86_64.rpm", "_amd64.deb"))]:
        return f"holds a 64-bit package ({wide[0]}), and the guest is 32-bit"
    return "is an unknown zip archive; if the package is inside it, unzip it first"


def _describe_deb(path: Path) -> tuple[str, str, str]:
    shown = "--showformat=${Package} ${Version} ${Architecture}"
    try:
        tools.run(["dpkg-deb", "--contents", path], what="dpkg-deb")  # Reads it to its end.
        name, version, architecture = tools.run(
            ["dpkg-deb", shown, "--show", path], what="dpkg-deb"
        ).split()
    except (LabError, ValueError):
        raise _Unusable("is a truncated or damaged deb package; download it again") from None
    return name, version, architecture


def _describe_rpm(file: BinaryIO) -> tuple[str, str, str]:
    file.seek(0)
    try:
        rpm = rpmfile.open(fileobj=file)
        if not rpm.data_file.read(1):  # To gzip, no bytes at all are no error.
            raise EOFError
        rpm.data_file.seek(0, os.SEEK_END)  # Only reading it through shows that it is whole.
        name, version, release, architecture = (
            rpm.headers[tag].decode() for tag in ("name", "version", "release", "arch")
        )
    except Exception:  # rpmfile passes on whatever its parsing met.
        raise _Unusable("is a truncated or damaged rpm package; download it again") from None
    return name, f"{version}-{release}", architecture
