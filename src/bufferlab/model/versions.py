"""An engine's major versions: those that the lab has, and how any version differs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bufferlab.debian.packages import RootRecipe, recipes

NUMBER = r"[0-9]{1,3}(\.[0-9]{1,2})?"


def in_order(number: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall("[0-9]+", number)))


@dataclass(frozen=True)
class Version:
    """One that Debian has."""

    release: str
    """The one that has its packages."""
    built_with: str = ""
    """The release whose compiler builds the replayer for it, if that is an older one."""
    stands_for: list[str] = field(default_factory=list)
    """The relatives whose dumps it takes."""


@dataclass(frozen=True)
class Traits:
    """What the tables `since` of an engine.toml add up to, for one version."""

    variables: frozenset[str] = frozenset()
    """Of those that bear on speed, the ones that it has and some other version lacks."""
    queries: Mapping[str, str] = field(default_factory=dict)
    """Those that differ between versions, by name."""
    new_pages_are_reads: bool = False
    """It counts a page that it adds to a table as a read."""

    @classmethod
    def of(cls, number: str, since: Mapping[str, Mapping[str, Any]]) -> "Traits":
        found = cls()
        for first in sorted(since, key=in_order):
            if number and in_order(first) <= in_order(number):
                own = since[first]
                found = cls(
                    found.variables.union(own.get("gained", ())).difference(own.get("lost", ())),
                    {**found.queries, **own.get("queries", {})},
                    own.get("new_pages_are_reads", found.new_pages_are_reads),
                )
        return found


def root_for(kind: str, release: str, architecture: str) -> RootRecipe | None:
    """Finds a set of packages in images/roots.toml, such as an engine's, for that machine."""
    usual = recipes().get(f"{kind}-{release}")
    fits = usual and usual.architecture in (architecture, "host")
    return recipes().get(f"{kind}-{release}-{architecture}") or (usual if fits else None)


def add_ons_of(root: RootRecipe | None) -> dict[str, str]:
    """Gives, for each extension that can be added to an engine's set, the set that has it."""
    added = (each for each in recipes().values() if root and each.adds_to == root.name)
    return {name: each.name for each in added for name in each.provides}
