"""Finds the packages that a root needs, from a release's package lists.

python-debian parses the relations and orders the versions, but has no resolver. python-apt has
one, but it is not on PyPI and needs the host's own apt.
"""

from collections.abc import Iterable

from debian.deb822 import PkgRelation
from debian.debian_support import Version

from bufferlab.base.errors import LabError
from bufferlab.debian.archive import Paragraph


def resolve(
    available: Iterable[Paragraph], wanted: Iterable[str], skipped: Iterable[str]
) -> list[Paragraph]:
    """Gives the newest of each wanted package, and of all that it depends on.

    Packages are only unpacked, never configured, so conflicts and order do not matter.
    """
    newest: dict[str, Paragraph] = {}
    for package in available:
        known = newest.get(package["Package"])
        if not known or Version(package["Version"]) > Version(known["Version"]):
            newest[package["Package"]] = package
    providers: dict[str, list[str]] = {}
    for name, package in sorted(newest.items()):
        for (provided,) in _relations(package, "Provides"):
            providers.setdefault(provided, []).append(name)

    left_out = set(skipped)
    chosen: dict[str, Paragraph] = {}
    queue = [([name], "images/roots.toml") for name in wanted]
    for alternatives, asker in queue:
        candidates = [
            name
            for alternative in alternatives
            for name in ([alternative] if alternative in newest else providers.get(alternative, []))
        ]
        if left_out & {*alternatives, *candidates} or chosen.keys() & candidates:
            continue
        if not candidates:
            raise LabError(
                f"the mirror has no package {' or '.join(alternatives)}, which {asker} needs",
                hint="correct its name, or list it under `skip`, in images/roots.toml",
            )
        package = chosen[candidates[0]] = newest[candidates[0]]
        for field in ("Pre-Depends", "Depends"):
            queue += [(needed, candidates[0]) for needed in _relations(package, field)]
    return [chosen[name] for name in sorted(chosen)]


def _relations(package: Paragraph, field: str) -> list[list[str]]:
    if not package.get(field):
        return []
    groups = PkgRelation.parse_relations(package[field])
    return [[relation["name"] for relation in group] for group in groups]
