"""The system disk from Buildroot. This code has run only against a stand-in for Buildroot.

Buildroot says which sources it needs, and we fetch them; it never has the network itself.
"""

import json
import re
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

from bufferlab.base import progress, tools
from bufferlab.base.errors import LabError
from bufferlab.base.files import digest_of, read_json, require_space, scratch_folder, write_json
from bufferlab.base.paths import RESOURCES
from bufferlab.base.sizes import GIB
from bufferlab.debian import archive, downloads
from bufferlab.debian.roots import sandbox
from bufferlab.image import ext2, kconfig, toolbox
from bufferlab.image.system import make_system_disk
from bufferlab.stages.cache import Stage, log_file
from bufferlab.stages.inputs import code_inputs, file_inputs

BUILDROOT_INPUT = {
    "name": "buildroot",
    "version": "2025.02.16",
    "hash": "sha256:15305e3d366eeaf4a5ecaf2ed42f685fd6af7fe5dbf1f62e1de5f46ee83225e2",
    "licence": "GPL-2.0-or-later; it builds BusyBox (GPL-2.0-only) and musl (MIT)",
    "used_in": "system",
}
# Program: the Debian package that has it.
BUILDROOT_HOST_TOOLS = {
    "make": "make",
    "gcc": "build-essential",
    "g++": "build-essential",
    "patch": "patch",
    "perl": "perl",
    "awk": "mawk",
    "bc": "bc",
    "bzip2": "bzip2",
    "cpio": "cpio",
    "file": "file",
    "rsync": "rsync",
    "unzip": "unzip",
    "wget": "wget",
    "which": "debianutils",
    "xz": "xz-utils",
}

_RELEASES = "https://buildroot.org/downloads"
_EXTERNAL = "buildroot-overlay"
_DEFCONFIG = f"{_EXTERNAL}/configs/bufferlab_defconfig"
_BUSYBOX_CONFIG = f"{_EXTERNAL}/busybox/config"
_PATH = "/usr/local/bin:/usr/bin:/bin"
_BUILD_SECONDS = 8 * 3600


@dataclass(frozen=True)
class _Source:
    name: str
    """Its file's."""
    digest: str
    """From Buildroot's own hash file."""
    sites: list[str]
    """The URLs that may have it."""
    folder: str = ""
    """Where Buildroot keeps it, under its download folder."""

    def fetch(self) -> Path:
        """Downloads it from the first site that has it. A mirror replaces them all."""
        sites = self.sites
        if base := archive.address_in("BUFFERLAB_BUILDROOT_MIRROR"):
            sites = [f"{base}/{self.folder}", base] if self.folder else [base]
        failures = []
        for site in sites:
            try:
                return downloads.fetch(
                    downloads.Download(self.name, f"{site}/{self.name}", self.digest)
                )
            except LabError as error:
                failures.append(error.cause)
        raise LabError(
            f"cannot get {self.name} for Buildroot: {'; '.join(dict.fromkeys(failures))}",
            hint=f"save it as {self.name} in a folder and set BUFFERLAB_DOWNLOADS to the folder, "
            "or set BUFFERLAB_BUILDROOT_MIRROR",
        )


def fetch_buildroot_sources() -> list[Path]:
    """Gets Buildroot and all that it would download, before any long work starts."""

    def recorded() -> list[Path]:
        names = (read_json(_source_list()) or {}).get("files", [])
        return [downloads.folder() / name for name in names]

    if not recorded() or not all(path.is_file() for path in recorded()):
        with scratch_folder("buildroot") as work:
            _prepare(work, log_file("buildroot"))
    return recorded()


def buildroot_system_stage() -> Stage:
    def build(out: Path, work: Path) -> None:
        log = log_file("buildroot")
        _prepare(work, log)
        progress.say(f"system: Buildroot compiles its own compiler first; follow it in {log}")
        _make(work, "all", what="building with Buildroot", log=log)
        built = sorted((work / "output/build").glob("busybox-*/.config"))
        kconfig.require_kept(
            (RESOURCES / _BUSYBOX_CONFIG).read_text(),
            built[0].read_text() if built else "",
            _BUSYBOX_CONFIG,
        )
        # Only root could unpack the devices; genext2fs makes them from the same table.
        _untar(work / "output/images/rootfs.tar", work / "tree", "--exclude=./dev")
        make_system_disk(work / "tree", out)

    inputs = {
        "Buildroot": BUILDROOT_INPUT["hash"],
        **toolbox.inputs(),
        **file_inputs(_EXTERNAL),
        **code_inputs("image/buildroot", "debian/roots", "image/system", "image/ext2"),
    }
    return Stage("system", inputs, build, 8 * GIB, variant="buildroot")


def _source_list() -> Path:
    key = digest_of([BUILDROOT_INPUT["hash"], file_inputs(_DEFCONFIG)])[:12]
    return downloads.folder() / f"buildroot-sources.{key}.json"


def _prepare(work: Path, log: Path) -> None:
    """Leaves a configured Buildroot in the folder, with every source in place."""
    _require_host_tools()
    require_space(work, GIB, "downloading Buildroot's sources")
    name = f"buildroot-{BUILDROOT_INPUT['version']}.tar.xz"
    tarball = _Source(name, BUILDROOT_INPUT["hash"], [_RELEASES]).fetch()
    _untar(tarball, work / "buildroot", "--strip-components=1")
    ext2.install_files(RESOURCES / _EXTERNAL, work / "external")
    _make(work, Path(_DEFCONFIG).name, what="configuring Buildroot", log=log)
    kconfig.require_kept(
        (RESOURCES / _DEFCONFIG).read_text(), (work / "output/.config").read_text(), _DEFCONFIG
    )
    sources = _sources(work)
    for source in sources:
        if not (downloads.folder() / source.name).exists():
            progress.say(f"Buildroot: fetching {source.name}")
        place = work / "downloads" / source.folder
        place.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source.fetch(), place / source.name)
    _make(work, "source", what="Buildroot's check of this host and of the sources", log=log)
    write_json(
        _source_list(),
        {
            "files": [name, *(source.name for source in sources)],
            "sources": [asdict(source) for source in sources],
        },
    )


def _sources(work: Path) -> list[_Source]:
    """Lists the sources that Buildroot needs.

    Buildroot's own hash files pin them. One with no hash is a local package: ours.
    """
    digests = {
        name: f"{algorithm}:{digest}"
        for path in sorted((work / "buildroot").rglob("*.hash"))
        if path.is_file()
        for algorithm, digest, name in re.findall(
            r"^(sha256|sha512)[ \t]+(\w+)[ \t]+(\S+)", path.read_text(errors="replace"), re.M
        )
    }
    output = _make(work, "show-info", what="asking Buildroot for its sources")
    try:
        packages, _ = json.JSONDecoder().raw_decode(output, output.index("{"))
        found = {
            (package["dl_dir"], file["source"]): file["uris"]
            for package in packages.values()
            for file in package.get("downloads", [])
            if file["source"] in digests
        }
    except (ValueError, KeyError) as error:
        raise LabError(
            f"cannot read Buildroot's `make show-info`: {error!r}", log_tail=output[:600]
        ) from None
    # An address comes after the name of a method, as in `https|urlencode+https://...`.
    return [
        _Source(name, digests[name], [uri.split("+", 1)[-1].rstrip("/") for uri in uris], folder)
        for (folder, name), uris in sorted(found.items())
    ]


def _require_host_tools() -> None:
    missing = {
        program: package
        for program, package in BUILDROOT_HOST_TOOLS.items()
        if not shutil.which(program, path=_PATH)
    }
    if missing:
        raise LabError(
            f"Buildroot needs programs that are not installed: {', '.join(missing)}",
            hint=f"sudo apt-get install {' '.join(sorted(set(missing.values())))}",
        )


def _untar(tarball: Path, folder: Path, option: str) -> None:
    folder.mkdir()
    tools.run(
        ["tar", "-xf", tarball, "--no-same-owner", option],
        cwd=folder,
        what=f"unpacking {tarball.name}",
    )


def _make(work: Path, goal: str, *, what: str, log: Path | None = None) -> str:
    """Runs Buildroot's make in a sandbox.

    Buildroot fails on a space in its folder or in PATH, and as root: here it sees neither.
    """
    variables = {
        "PATH": _PATH,
        "HOME": "/build",
        "LC_ALL": "C",
        "BR2_DL_DIR": "/build/downloads",
        # In a user namespace a real chown fails in a way that fakeroot does not forgive.
        "FAKEROOTDONTTRYCHOWN": "1",
    }
    arguments = [*sandbox(1000, variables), "--bind", work, "/build"]
    for folder in ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64"):
        arguments += ["--ro-bind-try", folder, folder]
    arguments += [
        "--chdir", "/build/buildroot",
        "make", "--no-print-directory", "O=/build/output", "BR2_EXTERNAL=/build/external", goal,
    ]  # fmt: skip
    return tools.run(arguments, what=what, log=log, timeout=_BUILD_SECONDS)
