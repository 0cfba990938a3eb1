"""How a conformance check fails. A check that passes returns what it saw, in a line."""

from bufferlab.base.errors import LabError


class NotApplicable(Exception):
    """This image lacks what the check is about. It is reported as skipped, never as passed."""


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise LabError(f"{what}: found {found}, expected {wanted}")


def expect_between(what: str, found: float, least: float, most: float) -> None:
    if not least <= found <= most:
        raise LabError(f"{what}: found {found}, expected {least} to {most}")
