"""Every failure that a user should read, with the exit status that it stands for."""


class LabError(Exception):
    """A build or a cell failed."""

    exit_status = 1

    def __init__(self, cause: str, *, hint: str = "", log_tail: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.hint = hint
        self.log_tail = log_tail

    def explain(self) -> str:
        parts = [self.cause]
        if self.hint:
            parts.append(f"hint: {self.hint}")
        if self.log_tail:
            parts.append("last lines:")
            parts += [f"  | {line}" for line in self.log_tail.splitlines()]
        return "\n".join(parts)


class BadInput(LabError):
    """A file, flag or setting cannot be used as given."""

    exit_status = 2


class CommandFailed(LabError):
    """The user's own command did. What it printed is theirs to see."""


class GuestLost(LabError):
    """The guest panicked, hung or went away."""

    exit_status = 125


class Disconnected(GuestLost):
    """QEMU closed a connection, so it is ending. Its exit status will say why."""


class EmulatorLost(GuestLost):
    """QEMU itself failed or was killed, which says nothing about the guest."""
