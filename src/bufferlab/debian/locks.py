"""Lock files: each package of a root, pinned by version and hash, with its licence."""

import re
import tarfile
import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path, PurePosixPath

from debian.debfile import DebFile

from bufferlab.base.errors import LabError
from bufferlab.base.files import write_atomically
from bufferlab.debian import archive
from bufferlab.debian.downloads import Download

_HEADING = "# Written by `make lock`. name, version, suite, path, hash, licence. Request: "


@dataclass(frozen=True)
class Pin:
    name: str
    """The package's."""
    version: str
    """Debian's."""
    suite: str
    """The one that has it."""
    path: str
    """Within the mirror."""
    digest: str
    """As `sha256:...`."""
    licence: str = ""
    """What its copyright file names."""

    @classmethod
    def of(cls, package: archive.Paragraph) -> "Pin":
        field = next(field for field in ("SHA256", "SHA1", "MD5sum") if field in package)
        digest = f"{field.lower().removesuffix('sum')}:{package[field]}"
        return cls(
            package["Package"], package["Version"], package["Suite"], package["Filename"], digest
        )

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def download(self) -> Download:
        return Download(self.file_name, f"{archive.mirror(self.suite)}/{self.path}", self.digest)

    def from_snapshot(self, date: str) -> Download | None:
        if not (date and (base := archive.address_in("BUFFERLAB_SNAPSHOT_MIRROR"))):
            return None
        name = "debian-security" if self.suite.endswith("-security") else "debian"
        return Download(self.file_name, f"{base}/{name}/{date}/{self.path}", self.digest)


def read_lock(path: Path, request: str) -> list[Pin] | None:
    """Reads a lock. Gives None if there is none, or if it was made for other packages."""
    lines = path.read_text().splitlines() if path.exists() else []
    if lines[:1] != [_HEADING + request]:
        return None
    try:
        return [Pin(*line.split("\t")) for line in lines if not line.startswith("#")]
    except TypeError:
        raise LabError(f"{path} is damaged", hint="restore it, or run `make lock`") from None


def date_of_lock(path: Path) -> str:
    """Gives a lock's date as Debian's snapshot archive writes it, or empty if it has none."""
    return _noted(path, "Date")


def provided_in(path: Path) -> list[str]:
    """Lists the extensions that a lock's packages hold."""
    return _noted(path, "Provides", r".*").split()


def _noted(path: Path, word: str, value: str = r"\w+") -> str:
    found = re.search(rf"^# {word}: ({value})$", path.read_text() if path.exists() else "", re.M)
    return found[1] if found else ""


def write_lock(path: Path, request: str, pins: list[Pin], provided: Sequence[str] = ()) -> None:
    lines = [_HEADING + request, time.strftime("# Date: %Y%m%dT%H%M%SZ", time.gmtime())]
    lines += [f"# Provides: {' '.join(provided)}"] if provided else []
    lines += ["\t".join(astuple(pin)) for pin in pins]
    write_atomically(path, "\n".join(lines) + "\n")


def files_in(deb: Path) -> list[str]:
    with DebFile(str(deb)) as package:
        return list(package.data.tgz().getnames())


def with_licence(pin: Pin, deb: Path) -> Pin:
    folder = f"./usr/share/doc/{pin.name}"
    with DebFile(str(deb)) as package:
        contents: tarfile.TarFile = package.data.tgz()
        for member in contents:
            if member.name == folder and member.issym():
                return replace(pin, licence=f"as {PurePosixPath(member.linkname).name}")
            if member.name == f"{folder}/copyright" and member.isfile():
                file = contents.extractfile(member)
                text = file.read().decode(errors="replace") if file else ""
                if named := _licences_named(text):
                    return replace(pin, licence=named)
    return replace(pin, licence=f"see {folder[1:]}/copyright")


def _licences_named(copyright_text: str) -> str:
    named = re.findall(r"^License: *(\S.*)$", copyright_text, re.M) or re.findall(
        r"common-licenses/([\w.+-]*\w)", copyright_text
    )
    distinct = list(dict.fromkeys(" ".join(name.split()) for name in named))
    return "; ".join(distinct[:4]) + ("; and others" if len(distinct) > 4 else "")
