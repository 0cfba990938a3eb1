import hashlib
import socket

import pytest

from bufferlab.base.errors import LabError
from bufferlab.debian import downloads
from bufferlab.debian.downloads import Download, Gone, fetch

CONTENT = bytes(range(256)) * 400
DIGEST = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"


@pytest.fixture
def download(server):
    (server.folder / "file.bin").write_bytes(CONTENT)
    return Download("file.bin", f"{server.url}/file.bin", DIGEST)


def test_a_file_is_fetched_once_and_again_if_damaged(server, download):
    assert fetch(download).read_bytes() == fetch(download).read_bytes() == CONTENT
    assert len(server.requests) == 1
    fetch(download).write_bytes(b"damaged")
    assert fetch(download).read_bytes() == CONTENT


def test_a_cut_connection_resumes(server, download):
    server.cut_after = 60_000
    assert fetch(download).read_bytes() == CONTENT
    assert [wanted for _, wanted in server.requests] == [None, "bytes=60000-"]


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_bad_partial_file_is_not_trusted(server, download, honours_ranges):
    server.honours_ranges = honours_ranges
    downloads.folder().mkdir(parents=True)
    (downloads.folder() / "file.bin.partial").write_bytes(b"not its start")
    assert fetch(download).read_bytes() == CONTENT


def test_a_wrong_hash_keeps_nothing(server, download):
    (server.folder / "file.bin").write_bytes(b"something else")
    with pytest.raises(LabError, match="expected hash"):
        fetch(download)
    assert not list(downloads.folder().glob("file.bin*"))


def test_a_missing_file_says_what_to_put_where(server):
    with pytest.raises(Gone) as raised:
        fetch(Download("gone.deb", f"{server.url}/gone.deb", DIGEST))
    assert "gone.deb" in raised.value.hint and "BUFFERLAB_DOWNLOADS" in raised.value.hint


def test_an_unreachable_server_fails_unless_a_folder_has_the_file(tmp_path, monkeypatch):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        port = not_listening.getsockname()[1]
        download = Download("file.bin", f"http://127.0.0.1:{port}/file.bin", DIGEST)
        with pytest.raises(LabError, match="cannot download"):
            fetch(download)
        (tmp_path / "file.bin").write_bytes(CONTENT)
        monkeypatch.setenv("BUFFERLAB_DOWNLOADS", str(tmp_path))
        assert fetch(download).read_bytes() == CONTENT
