"""Checks that this host can build and run the lab, and installs what it lacks."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bufferlab.base import paths, progress, tools
from bufferlab.base.errors import LabError
from bufferlab.base.ownership import foreign_owner
from bufferlab.base.sizes import GIB
from bufferlab.debian.archive import KEYRING
from bufferlab.image.buildroot import BUILDROOT_HOST_TOOLS
from bufferlab.model.parts import ENGINES
from bufferlab.model.profile import Profile

SPACE_TO_START = 14 * GIB
# Ubuntu 24.04's, Debian's, and any kernel's: the value that forbids them, and one that allows.
_NAMESPACE_SWITCHES = (
    ("kernel/apparmor_restrict_unprivileged_userns", "1", "0"),
    ("kernel/unprivileged_userns_clone", "0", "1"),
    ("user/max_user_namespaces", "0", "15000"),
)


@dataclass(frozen=True)
class Finding:
    state: str
    """`ok`, `warn` or `FAIL`."""
    subject: str
    """What was checked."""
    fix: str = ""
    """What to do about it."""

    def __str__(self) -> str:
        return f"{self.state:4}  {self.subject}" + (f": {self.fix}" if self.fix else "")


def _needs(profile: Profile) -> list[tuple[str, str, bool]]:
    """Gives each program or file, the Debian package that has it, and whether it is here."""
    programs = tools.TO_RUN | tools.TO_BUILD
    programs |= BUILDROOT_HOST_TOOLS if profile.system == "buildroot" else {}
    programs |= tools.FOR_AN_INSTALLER if ENGINES[profile.engine].needs_installer else {}
    found = [(name, package, bool(tools.locate(name))) for name, package in programs.items()]
    return [*found, ("the keyring", "debian-archive-keyring", Path(KEYRING).exists())]


def install_missing(profile: Profile) -> None:
    if not (missing := sorted({package for _, package, here in _needs(profile) if not here})):
        return
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    install = ["apt-get", "install", "--yes", "--no-install-recommends", *missing]
    by_hand = f"as root, run: {' '.join(install)}"
    if not all(tools.locate(program) for program in ["apt-get", *as_root]):
        raise LabError(f"this host lacks {', '.join(missing)}", hint=by_hand)
    progress.say(
        f"Installing these Debian packages{' with sudo' if as_root else ''}: {' '.join(missing)}"
    )
    quietly = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive"]
    # A broken third-party source fails the update, and need not stop the install.
    subprocess.run([*quietly, "apt-get", "update", "-qq"], stdout=2, check=False)
    if subprocess.run([*quietly, *install], stdout=2, check=False).returncode:
        raise LabError("apt-get could not install them", hint=by_hand)


def examine(profile: Profile) -> list[Finding]:
    findings = [
        Finding("ok", name)
        if here
        else Finding("FAIL", f"{name} is missing", f"sudo apt-get install {package}")
        for name, package, here in _needs(profile)
    ]
    if tools.locate("bwrap") and tools.locate("setpriv"):
        findings.append(_namespaces())
    return [*findings, _space(), _cores(), _kvm()]


def _namespaces() -> Finding:
    command = ["bwrap", "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "--proc", "/proc"]
    try:
        tools.run([*command, "true"], what="bwrap", timeout=30)
    except LabError as error:
        return Finding(
            "FAIL",
            f"building needs user namespaces ({error.log_tail})",
            namespace_advice(Path("/")),
        )
    return Finding("ok", "user namespaces")


def namespace_advice(root: Path) -> str:
    def says(file: str) -> str:
        path = root / "proc/sys" / file
        return path.read_text().strip() if path.exists() else ""

    if says("kernel/osrelease").endswith("-Microsoft"):
        return "WSL 1 has none; in Windows, run: wsl --set-version DISTRIBUTION 2"
    if any((root / mark).exists() for mark in (".dockerenv", "run/.containerenv")):
        return "start the container with --privileged, or use an exported image"
    for file, bad, good in _NAMESPACE_SWITCHES:
        if says(file) == bad:
            return f"sudo sysctl {file.replace('/', '.')}={good}"
    return "a security policy forbids them; build elsewhere, and use an exported image"


def _space() -> Finding:
    home = paths.home()
    existing = next(place for place in (home, *home.parents) if place.exists())
    free = shutil.disk_usage(existing).free
    subject = f"{free // GIB} GB free for {home}"
    if fix := foreign_owner(home):
        return Finding("FAIL", "another user has built in this cache", fix)
    if not os.access(existing, os.W_OK):
        return Finding("FAIL", f"{home} is not writable", "set BUFFERLAB_HOME to a folder of yours")
    if free < SPACE_TO_START:
        advice = (
            f"a first run needs about {SPACE_TO_START // GIB} GB; BUFFERLAB_HOME moves the cache"
        )
        return Finding("warn", subject, advice)
    return Finding("ok", subject)


def _cores() -> Finding:
    cores = len(os.sched_getaffinity(0))
    if cores < 2:
        return Finding("warn", "1 core", "on the host's clock, the guest's two CPUs will share it")
    return Finding("ok", f"{cores} cores")


def _kvm() -> Finding:
    usable = os.access("/dev/kvm", os.R_OK | os.W_OK)
    return Finding("ok", f"KVM is {'' if usable else 'not '}available (optional, and untested)")
