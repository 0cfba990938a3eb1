"""Hash-checked, resumable downloads, which a local folder can stand in for."""

import hashlib
import http.client
import os
import shutil
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from bufferlab.base import paths
from bufferlab.base.errors import LabError
from bufferlab.base.files import exclusive

CONNECT_SECONDS = 30
ATTEMPTS = 4


class Gone(LabError):
    """The server answered, and does not have the file."""


@dataclass(frozen=True)
class Download:
    name: str
    url: str
    digest: str = ""
    """As `sha256:...`. Empty only for a file whose signature the caller checks."""


def folder() -> Path:
    return paths.home() / "downloads"


def is_intact(path: Path, digest: str) -> bool:
    if not digest or not path.is_file():
        return False
    algorithm, expected = digest.split(":")
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest() == expected


def fetch(download: Download) -> Path:
    target = folder() / download.name
    with exclusive(folder() / ".locks" / download.name, download.name):
        if is_intact(target, download.digest):
            return target
        partial = target.with_name(f"{target.name}.partial")
        supplied = supplied_file(download.name)
        source = supplied.as_uri() if supplied else download.url
        resumed = bool(download.digest) and partial.exists()
        _transfer(download, source, partial, resume=resumed)
        if resumed and not is_intact(partial, download.digest):
            _transfer(download, source, partial, resume=False)
        if download.digest and not is_intact(partial, download.digest):
            partial.unlink()
            raise LabError(
                f"{source} does not have the expected hash, {download.digest}",
                hint=_where_to_put(download),
            )
        partial.replace(target)
    return target


def supplied_file(name: str) -> Path | None:
    supply = os.environ.get("BUFFERLAB_DOWNLOADS")
    path = Path(supply or ".").resolve() / name
    return path if supply and path.is_file() else None


def _transfer(download: Download, url: str, partial: Path, *, resume: bool) -> None:
    if not resume:
        partial.unlink(missing_ok=True)
    for attempts_left in reversed(range(ATTEMPTS)):
        before = partial.stat().st_size if partial.exists() else 0
        try:
            _append(url, partial, before)
            return
        except urllib.error.HTTPError as error:
            if error.code == 416:  # Nothing is left to send; the hash decides.
                return
            if error.code in (404, 410):
                raise Gone(f"{url} is not on the server", hint=_where_to_put(download)) from None
            problem: object = error
            worth_retrying = error.code >= 500
        except urllib.error.URLError as error:
            if isinstance(error.reason, FileNotFoundError):
                raise Gone(f"{url} does not exist", hint=_where_to_put(download)) from None
            problem, worth_retrying = error.reason, False
        except (ConnectionError, TimeoutError, http.client.HTTPException) as error:
            problem = repr(error)
            worth_retrying = partial.exists() and partial.stat().st_size > before
        if not (worth_retrying and attempts_left):
            raise LabError(f"cannot download {url}: {problem}", hint=_where_to_put(download))


def _append(url: str, partial: Path, offset: int) -> None:
    headers = {"User-Agent": "bufferlab"}  # Some hosts want a client to name itself.
    if offset:
        headers["Range"] = f"bytes={offset}-"
    request = urllib.request.Request(url, headers=headers)
    with urllib.request.urlopen(request, timeout=CONNECT_SECONDS) as response:
        with partial.open("ab" if response.status == 206 else "wb") as file:
            shutil.copyfileobj(response, file, 1 << 18)
        if getattr(response, "length", None):
            raise http.client.IncompleteRead(b"", response.length)


def _where_to_put(download: Download) -> str:
    return (
        f"get that file some other way, save it as {download.name} in a folder, and set "
        "BUFFERLAB_DOWNLOADS to the folder; or choose another mirror (docs/building.md)"
    )
