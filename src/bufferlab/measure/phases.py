"""The steps of a repetition, as the user sees them."""

import time
from collections.abc import Callable

from bufferlab.base import progress

_SHOWN_EVERY = 1


class Phases:
    """Tells the user what is happening, and notes how long each thing took."""

    def __init__(self, announce: Callable[[str], None]) -> None:
        self.seconds: dict[str, float] = {}
        self._announce, self._current, self._since = announce, "", time.monotonic()
        self._shown, self._share = self._since, 0.0

    def begin(self, name: str) -> None:
        now = time.monotonic()
        if self._current:
            earlier = self.seconds.get(self._current, 0)
            self.seconds[self._current] = round(earlier + now - self._since, 2)
        self._current, self._since, self._share = name, now, 0.0
        self._announce(name)

    def at(self, share: float) -> float:
        """Notes how much of the step is done, and gives that back."""
        self._share = share
        return share

    def moved(self, guests_seconds: float) -> None:
        """Shows that a long step goes on."""
        if (now := time.monotonic()) > self._shown + _SHOWN_EVERY:
            self._shown, where = now, f"at {guests_seconds:.1f} s of the guest's time"
            if 0.01 <= self._share < 1:
                left = (now - self._since) * (1 / self._share - 1)
                where = f"{self._share:.0%} done, with about {progress.duration(left)} of it left"
            self._announce(f"{self._current}, {where}")
