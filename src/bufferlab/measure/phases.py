"""The steps of a repetition, as the user sees them."""

import time
from collections.abc import Callable

_SHOWN_EVERY = 1


class Phases:
    """Tells the user what is happening, and notes how long each thing took."""

    def __init__(self, announce: Callable[[str], None]) -> None:
        self.seconds: dict[str, float] = {}
        self._announce, self._current, self._since = announce, "", time.monotonic()
        self._shown = self._since

    def begin(self, name: str) -> None:
        now = time.monotonic()
        if self._current:
            earlier = self.seconds.get(self._current, 0)
            self.seconds[self._current] = round(earlier + now - self._since, 2)
        self._current, self._since = name, now
        self._announce(name)

    def moved(self, guests_seconds: float) -> None:
        """Shows that a long step goes on."""
        if (now := time.monotonic()) > self._shown + _SHOWN_EVERY:
            self._shown = now
            self._announce(f"{self._current}, at {guests_seconds:.1f} s of the guest's time")
