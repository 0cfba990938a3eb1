"""Runs the host's programs: found, given a deadline, and ended when this process ends."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from bufferlab.base.errors import LabError
from bufferlab.base.files import last_lines, tail

# Program: the Debian package that has it.
TO_RUN = {"setpriv": "util-linux"}
TO_BUILD = {
    "bwrap": "bubblewrap",
    "dpkg-deb": "dpkg",
    "gpgv": "gpgv",
    "patch": "patch",
    "xz": "xz-utils",
    "bzip2": "bzip2",
    "debootstrap": "debootstrap",
}
FOR_AN_INSTALLER = {"bsdtar": "libarchive-tools"}
_TO_CAPTURE = {
    **dict.fromkeys(("psql", "pg_dump", "pg_dumpall"), "postgresql-client"),
    **dict.fromkeys(("mariadb", "mariadb-dump"), "mariadb-client"),
}


def locate(program: str) -> str | None:
    # An ordinary user's PATH on Debian lacks sbin, where debootstrap is.
    return shutil.which(program, path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin")


def find(program: str) -> str:
    if found := locate(program):
        return found
    package = (TO_RUN | TO_BUILD | FOR_AN_INSTALLER | _TO_CAPTURE).get(program, program)
    raise LabError(
        f"{program} is not installed",
        hint=f"sudo apt-get install {package}; `bufferlab doctor` checks the rest",
    )


def tied_to_this_process(command: Sequence[str | Path]) -> list[str]:
    """Wraps a command so that the kernel kills it when we die, even by kill -9."""
    program, *arguments = map(str, command)
    return [find("setpriv"), "--pdeathsig", "KILL", find(program), *arguments]


def run(
    command: Sequence[str | Path],
    *,
    what: str,
    hint: str = "",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    log: Path | None = None,
    timeout: float = 900,
) -> str:
    """Returns stdout; with `log`, appends all output to that file instead."""
    with (log or Path(os.devnull)).open("ab") as log_file:
        try:
            result = subprocess.run(
                tied_to_this_process(command),
                cwd=cwd,
                env={**os.environ, "LC_ALL": "C", "TZ": "UTC", **(env or {})},
                umask=0o022,
                stdin=subprocess.DEVNULL,
                stdout=log_file if log else subprocess.PIPE,
                stderr=log_file if log else subprocess.PIPE,
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise LabError(
                f"{what} did not finish in {timeout:.0f} s",
                hint=hint or "repeat the command when the host is less busy",
                log_tail=last_lines(log) if log else "",
            ) from None
    if result.returncode == 0:
        return (result.stdout or b"").decode(errors="replace")
    output = last_lines(log, 30) if log else tail(result.stdout + result.stderr)
    if "No space left on device" in output:
        hint = "free some space, or move the cache with BUFFERLAB_HOME; then repeat the command"
    advice = "; ".join(filter(None, [hint, f"the whole log is {log}" if log else ""]))
    raise LabError(f"{what} failed (status {result.returncode})", hint=advice, log_tail=output)
