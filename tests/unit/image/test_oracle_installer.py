"""Recognising and unpacking Oracle XE's installer. Every package here is a stand-in of our own."""

import gzip
import hashlib
import io
import struct
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import pytest

from bufferlab.base.errors import BadInput, LabError
from bufferlab.image.oracle import (
    NEEDED_FILES,
    ORACLE_HOME,
    VARIABLE,
    find_installer,
    unpack_installer,
)

FILES = {f"./{ORACLE_HOME}/{name}": name.encode() for name in NEEDED_FILES} | {"./etc/menu": b"x"}
Maker = Callable[..., bytes]
Offer = Callable[[bytes], Path]


def tar_gz(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", format=tarfile.GNU_FORMAT) as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def stand_in_deb(
    name: str = "oracle-xe",
    version: str = "10.2.0.1",
    architecture: str = "i386",
    files: dict[str, bytes] = FILES,
) -> bytes:
    control = f"Package: {name}\nVersion: {version}-1.1\nArchitecture: {architecture}\n"
    members = {
        "debian-binary": b"2.0\n",
        "control.tar.gz": tar_gz({"./control": control.encode()}),
        "data.tar.gz": tar_gz(files),
    }
    return b"!<arch>\n" + b"".join(
        f"{member:16}{0:<12}{0:<6}{0:<6}{644:<8}{len(content):<10}`\n".encode()
        + content
        + b"\n" * (len(content) % 2)
        for member, content in members.items()
    )


def padded(content: bytes, step: int) -> bytes:
    return content + bytes(-len(content) % step)


def rpm_header(tags: dict[int, bytes], kind: int) -> bytes:
    index = store = b""
    for tag, value in tags.items():
        index += struct.pack(">4I", tag, kind, len(store), 1)
        store += value
    return b"\x8e\xad\xe8\x01" + struct.pack(">4xII", len(tags), len(store)) + index + store


def stand_in_rpm(
    name: str = "oracle-xe",
    version: str = "10.2.0.1",
    architecture: str = "i386",
    files: dict[str, bytes] = FILES,
) -> bytes:
    archive = b""
    for inode, (path, content) in enumerate((files | {"TRAILER!!!": b""}).items()):
        fields = (inode, 0o100755, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(path) + 1, 0)
        header = "070701" + "".join(f"{field:08x}" for field in fields)
        archive += padded(f"{header}{path}\0".encode(), 4) + padded(content, 4)
    texts = {1000: name, 1001: version, 1002: "1.1", 1022: architecture}
    body = rpm_header({tag: f"{text}\0".encode() for tag, text in texts.items()}, kind=6)
    body += gzip.compress(archive)
    signature = rpm_header({1000: struct.pack(">I", len(body))}, kind=4)
    return padded(b"\xed\xab\xee\xdb\x03", 96) + padded(signature, 8) + body


either_format = pytest.mark.parametrize("make", [stand_in_deb, stand_in_rpm])


@pytest.fixture
def offer(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Offer:
    """Names a file as the installer. The file's name says nothing of its content."""
    monkeypatch.setenv("BUFFERLAB_HOME", str(tmp_path / "home"))
    monkeypatch.delenv(VARIABLE, raising=False)

    def write(content: bytes) -> Path:
        path = tmp_path / "my download"
        path.write_bytes(content)
        monkeypatch.setenv(VARIABLE, str(path))
        return path

    return write


def refusal() -> str:
    with pytest.raises(BadInput, match=VARIABLE) as caught:
        find_installer()
    return caught.value.cause.rpartition("my download")[2]


@either_format
def test_a_stand_in_installer_is_recognised(offer: Offer, make: Maker) -> None:
    path = offer(make())
    installer = find_installer()
    entry = installer.manifest_entry
    assert installer.path == path
    assert set(entry) == {"name", "version", "hash", "licence", "used_in"}
    assert (entry["name"], entry["version"]) == ("oracle-xe", "10.2.0.1-1.1")
    assert entry["hash"] == f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"


@pytest.mark.usefixtures("offer")
def test_a_missing_installer_names_the_variable(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    assert "is not set" in refusal()
    monkeypatch.setenv(VARIABLE, str(tmp_path / "absent.deb"))
    assert "does not exist" in refusal()
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    assert "is not a file" in refusal()


def test_a_stand_in_installer_is_remembered_while_it_is_there(
    offer: Offer, monkeypatch: pytest.MonkeyPatch
) -> None:
    path = offer(stand_in_deb())
    first = find_installer()
    monkeypatch.setenv(VARIABLE, f"{path}.mistyped")
    assert "does not exist" in refusal()
    monkeypatch.setenv(VARIABLE, "")
    assert find_installer() == first
    path.unlink()
    assert "no longer there" in refusal()


@either_format
@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"version": "11.2.0", "architecture": "x86_64"}, "64-bit"),
        ({"architecture": "amd64"}, "64-bit"),
        ({"name": "oracle-xe-client"}, "unknown package (oracle-xe-client"),
        ({"version": "9.2"}, "unknown package"),
    ],
)
def test_a_wrong_stand_in_package_is_named(
    offer: Offer, make: Maker, fields: dict[str, str], words: str
) -> None:
    offer(make(**fields))
    assert words in refusal()


@either_format
def test_a_stand_in_cut_anywhere_is_truncated(offer: Offer, make: Maker) -> None:
    whole = make()
    for length in range(0, len(whole) - 1, 7):  # A deb's last byte may be padding.
        offer(whole[:length])
        assert "truncated" in refusal(), length


def test_stand_ins_for_other_downloads_are_named(offer: Offer) -> None:
    offer(b"<html>Please sign in</html>")
    assert "unknown file" in refusal()
    offer(stand_in_deb().replace(b"\x1f\x8b", b"??", 1))
    assert "damaged" in refusal()
    with zipfile.ZipFile(offer(b""), "w") as archive:
        archive.writestr("Disk1/oracle-xe-11.2.0-1.0.x86_64.rpm", b"")
    assert "64-bit" in refusal()


@either_format
def test_only_the_oracle_folder_of_a_stand_in_is_unpacked(
    offer: Offer, make: Maker, tmp_path: Path
) -> None:
    offer(make())
    tree = tmp_path / "tree"
    unpack_installer(find_installer(), tree, tmp_path)
    found = {f"./{p.relative_to(tree)}": p.read_bytes() for p in tree.rglob("*") if p.is_file()}
    assert found | {"./etc/menu": b"x"} == FILES
    assert not (tree / "etc").exists()


@either_format
def test_a_stand_in_without_sqlldr_is_refused(offer: Offer, make: Maker, tmp_path: Path) -> None:
    offer(make(files={name: text for name, text in FILES.items() if "sqlldr" not in name}))
    with pytest.raises(BadInput, match="has no bin/sqlldr"):
        unpack_installer(find_installer(), tmp_path / "tree", tmp_path)


def test_a_stand_in_rpm_stays_in_its_folder(offer: Offer, tmp_path: Path) -> None:
    offer(stand_in_rpm(files={"../outside": b"x"}))
    with pytest.raises(LabError, match="unpacking"):
        unpack_installer(find_installer(), tmp_path / "tree", tmp_path)
    assert not (tmp_path / "outside").exists()
