"""Hash-checked, resumable downloads, which a local folder can stand in for."""

import hashlib
import os
import shutil
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from bufferlab.base import paths
from bufferlab.base.errors import LabError
from bufferlab.base.files import exclusive

if TYPE_CHECKING:
    import requests

_CONNECT_SECONDS = 30
_ATTEMPTS = 4


class Gone(LabError):
    """The server answered, and does not have the file."""


@dataclass(frozen=True)
class Download:
    name: str
    """Its file's, in the cache."""
    url: str
    """Where to get it."""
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
    if url.startswith("file:"):
        if not (path := Path(unquote(urlsplit(url).path))).is_file():
            raise Gone(f"{url} does not exist", hint=_where_to_put(download))
        shutil.copyfile(path, partial)
        return
    import requests  # It is slow to import, and most commands download nothing.
    import urllib3

    retries = urllib3.Retry(_ATTEMPTS - 1, connect=1, status_forcelist=range(500, 600))
    with requests.Session() as session:
        session.mount(url, requests.adapters.HTTPAdapter(max_retries=retries))
        session.verify = ssl.get_default_verify_paths().cafile or True  # The host's authorities.
        # The library tries a request again, but cannot go on from where a body broke off.
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                return _append(session, download, url, partial)
            except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
                if isinstance(error, requests.RequestException) or not attempts_left:
                    cause = f"cannot download {url}: {error}"
                    raise LabError(cause, hint=_where_to_put(download)) from None


def _append(session: "requests.Session", download: Download, url: str, partial: Path) -> None:
    headers = {"User-Agent": "bufferlab", "Accept-Encoding": "identity"}
    if partial.exists():
        headers["Range"] = f"bytes={partial.stat().st_size}-"
    with session.get(url, headers=headers, stream=True, timeout=_CONNECT_SECONDS) as response:
        if response.status_code in (404, 410):
            raise Gone(f"{url} is not on the server", hint=_where_to_put(download))
        if response.status_code != 416:  # With that, nothing is left to send; the hash decides.
            response.raise_for_status()
            with partial.open("ab" if response.status_code == 206 else "wb") as file:
                shutil.copyfileobj(response.raw, file)


def _where_to_put(download: Download) -> str:
    return (
        f"get that file some other way, save it as {download.name} in a folder, and set "
        "BUFFERLAB_DOWNLOADS to the folder; or choose another mirror (docs/building.md)"
    )
