"""Edits kernel source at named lines, each of which must match exactly once.

A diff needs the exact lines around it, which differ between Debian's revisions of a kernel.
An anchor needs one line, in one function.
"""

import re
from dataclasses import dataclass

from bufferlab.base.errors import LabError


class HookMismatch(LabError):
    """A hook does not fit that source."""


@dataclass(frozen=True)
class Hook:
    name: str
    """For messages."""
    file: str
    """Within the kernel's source."""
    anchor: str
    """The line to find."""
    function: str = ""
    """The one to look in, if not the whole file."""
    before: str = ""
    """Text to add above that line."""
    after: str = ""
    """Text to add below it."""
    replace: str = ""
    """Text to take its place."""
    for_counting: bool = True
    """The benchmark's kernel without counters leaves it out."""


def attach(hook: Hook, source: str) -> str:
    lines = source.split("\n")
    scope = _function_body(hook, lines) if hook.function else range(len(lines))
    matches = [index for index in scope if lines[index].split() == hook.anchor.split()]
    if len(matches) != 1:
        raise _mismatch(hook, f"the line `{hook.anchor}` matches {len(matches)} times")
    index = matches[0]
    pieces = (hook.before, hook.replace or lines[index], hook.after)
    lines[index] = "\n".join(piece.rstrip("\n") for piece in pieces if piece)
    return "\n".join(lines)


def _function_body(hook: Hook, lines: list[str]) -> range:
    """Relies on kernel style: a definition and its two braces start in the first column."""
    heading = re.compile(rf"(?:\w[\w\s*]*[\s*])?{re.escape(hook.function)}\s*\(")
    bodies = []
    for start, line in enumerate(lines):
        if not heading.match(line):
            continue
        rest = range(start, len(lines))
        opening = next((i for i in rest if lines[i].rstrip().endswith(("{", ";"))), None)
        closing = next((i for i in rest if lines[i].rstrip() == "}"), None)
        if opening is not None and closing is not None and lines[opening].rstrip().endswith("{"):
            bodies.append(range(opening, closing + 1))
    if len(bodies) != 1:
        raise _mismatch(hook, f"the function is defined {len(bodies)} times")
    return bodies[0]


def _mismatch(hook: Hook, problem: str) -> HookMismatch:
    place = f"{hook.file}, {hook.function}()" if hook.function else hook.file
    return HookMismatch(
        f"cannot attach the hook '{hook.name}' in {place}: {problem}, not once",
        hint="compare that file with the hook's anchor in kernel/<version>/kernel.toml",
    )
