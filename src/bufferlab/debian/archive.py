"""Debian's archives: where they are, and their signed lists of packages."""

import gzip
import lzma
import os
import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from debian.deb822 import Release, Sources
from debian.debian_support import Version

from bufferlab.base import tools
from bufferlab.base.errors import LabError
from bufferlab.debian.downloads import Download, fetch

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
SOURCE = "source"
"""In place of an architecture."""
Paragraph = dict[str, str]


@dataclass(frozen=True)
class Suite:
    name: str
    """As in Debian's archive."""
    setting: str
    """The variable that chooses its mirror."""
    keyring: str = KEYRING
    """The keys that sign it."""
    detached_signature: bool = False
    """It has Release.gpg in place of InRelease."""
    moves: bool = False
    """Its packages change daily, so a new one may not work with an old one."""


SUITES = {
    suite.name: suite
    for suite in (
        Suite("bookworm", "BUFFERLAB_MIRROR"),
        Suite("bookworm-security", "BUFFERLAB_SECURITY_MIRROR"),
        Suite("trixie", "BUFFERLAB_MIRROR"),
        Suite("forky", "BUFFERLAB_MIRROR", moves=True),
        Suite(
            "sarge",
            "BUFFERLAB_SARGE_MIRROR",
            "/usr/share/keyrings/debian-archive-removed-keys.gpg",
            detached_signature=True,
        ),
    )
}
RELEASES = {
    "bookworm": ("bookworm", "bookworm-security"),
    "trixie": ("trixie",),
    "forky": ("forky",),
    "sarge": ("sarge",),
}


def address_in(variable: str) -> str:
    """Gives the URL or folder that it gives, as a URL; empty if it is not set."""
    chosen = os.environ.get(variable, "")
    return chosen.rstrip("/") if "://" in chosen or not chosen else Path(chosen).resolve().as_uri()


def mirror(suite: str) -> str:
    """Gives the suite's setting, else the mirror that this host's apt uses, else debootstrap's."""
    if chosen := address_in(SUITES[suite].setting):
        return chosen
    if found := _apt_mirrors().get(suite):
        return found
    for other, found in _apt_mirrors().items():  # Current releases share their archives.
        if other in SUITES and SUITES[other].setting == SUITES[suite].setting:
            return found
    if suite.endswith("-security"):
        return mirror(suite.removesuffix("-security")) + "-security"
    for script in (Path("/usr/share/debootstrap/scripts", suite), Path(tools.find("debootstrap"))):
        text = script.read_text() if script.exists() else ""
        if match := re.search(r'^(?:default_mirror |DEF_MIRROR=")(http[^\s"]+)', text, re.M):
            return match[1]
    raise LabError(f"no mirror is known for {suite}", hint=f"set {SUITES[suite].setting}")


@cache
def _apt_mirrors() -> dict[str, str]:
    if not tools.locate("apt-get"):
        return {}
    layout = "$(RELEASE) $(COMPONENT) $(REPO_URI)"
    listing = tools.run(
        ["apt-get", "indextargets", "--no-release-info", "--format", layout],
        what="asking apt for its mirrors",
    )
    # Other vendors name their suites after Debian's too.
    return dict(re.findall(r"^(\S+) main (https?://\S+/debian(?:-security)?)/$", listing, re.M))


def package_list(suite: str, architecture: str) -> list[Paragraph]:
    """Lists the suite's binary packages."""
    return _paragraphs(_index(SUITES[suite], mirror(suite), architecture), suite)


def source_files(suite: str, package: str) -> list[Paragraph]:
    """Lists the files of a source package's newest version, each as if it were a package."""
    paragraphs = _index(SUITES[suite], mirror(suite), SOURCE).split("\n\n")
    versions = [Sources(text) for text in paragraphs if text.startswith(f"Package: {package}\n")]
    if not versions:
        raise LabError(
            f"the mirror has no source package {package}",
            hint="correct its name in images/roots.toml",
        )
    newest = max(versions, key=lambda source: Version(source["Version"]))
    return [
        {
            "Package": file["name"],
            "Version": newest["Version"],
            "Suite": suite,
            "Filename": f"{newest['Directory']}/{file['name']}",
            "SHA256": file["sha256"],
        }
        for file in newest["Checksums-Sha256"]
    ]


@cache
def _index(suite: Suite, address: str, architecture: str) -> str:
    """Fetches a suite's list of packages.

    Trust runs from the keyring to the Release file, and from its hashes to the list.
    """
    base = f"{address}/dists/{suite.name}"
    release = Release(_signed_release(suite, base))
    # Sarge predates SHA-256 in the archive.
    field, algorithm = next(
        pair for pair in (("SHA256",) * 2, ("SHA1",) * 2, ("MD5Sum", "md5")) if pair[0] in release
    )
    digests = {entry["name"]: entry[field.lower()] for entry in release[field]}
    for suffix, unpack in (("xz", lzma.decompress), ("gz", gzip.decompress)):
        index = "source/Sources" if architecture == SOURCE else f"binary-{architecture}/Packages"
        name = f"main/{index}.{suffix}"
        if name in digests:
            local_name = f"{suite.name}_{architecture}_Packages.{suffix}"
            digest = f"{algorithm.lower()}:{digests[name]}"
            packed = fetch(Download(local_name, f"{base}/{name}", digest)).read_bytes()
            return unpack(packed).decode(errors="replace")
    raise LabError(
        f"{base} has no package list for {architecture}",
        hint=f"set {suite.setting} to a full mirror",
    )


def _signed_release(suite: Suite, base: str) -> str:
    def get(name: str) -> Path:
        return fetch(Download(f"{suite.name}_{name}", f"{base}/{name}"))

    # InRelease where there is one: a mirror can serve a detached signature out of step.
    signed = (
        [get("Release.gpg"), get("Release")] if suite.detached_signature else [get("InRelease")]
    )
    # gpgv's exit status is no guide: it is 2 when any one of several signers is unknown.
    check = subprocess.run(
        [tools.find("gpgv"), "--status-fd=2", "--keyring", suite.keyring,
         *([] if suite.detached_signature else ["--output", "-"]), *signed],
        capture_output=True, text=True, errors="replace", timeout=60, check=False,
    )  # fmt: skip
    verdicts = set(re.findall(r"^\[GNUPG:\] (\w+)", check.stderr, re.M))
    if "VALIDSIG" not in verdicts or verdicts & {"BADSIG", "REVKEYSIG"}:
        raise LabError(
            f"the Release file in {base} has no good signature from {suite.keyring}",
            hint=f"install debian-archive-keyring, or set {suite.setting} to another mirror",
            log_tail="\n".join(re.findall(r"^gpgv: .*", check.stderr, re.M)),
        )
    return signed[-1].read_text(errors="replace") if suite.detached_signature else check.stdout


@cache
def _paragraphs(text: str, suite: str) -> list[Paragraph]:
    """Parses a list of packages.

    python-debian's parser takes ten times as long over 60,000 packages.
    """
    field = re.compile(r"^([\w-]+): *(.*)$", re.M)
    return [
        {**dict(field.findall(paragraph)), "Suite": suite}
        for paragraph in text.split("\n\n")
        if paragraph.strip()
    ]
