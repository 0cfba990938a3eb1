"""Finds the whole checkpoint cycles of a window, and measures over them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from bufferlab.engines.steps import Look, Window
from bufferlab.model.record import CycleLimits, Figures

_SUSTAINED = ("sustained_tps", "cycle_transactions", "sustained_page_writes", "sustained_log_bytes")


@dataclass(frozen=True)
class Cycles:
    begin_anywhere: bool
    """Otherwise one begins only where the server's count of them reaches a whole number."""
    limits: CycleLimits
    """What ends a cycle."""
    was_led_in: bool = False
    """Whether the step before ended just as a cycle began."""

    def begun(self, looks: Sequence[Look], until: Look) -> int:
        """Gives how many cycles began between the first look and `until`."""
        return math.floor(until.server.cycles - looks[0].server.cycles)

    def starts(self, looks: Sequence[Look]) -> list[Look]:
        """Gives the first look after each cycle's start."""
        pairs = itertools.pairwise(looks)
        found = [now for then, now in pairs if self.begun(looks, now) > self.begun(looks, then)]
        return [looks[0], *found] if self.begin_anywhere or self.was_led_in else found

    def progress(self, looks: Sequence[Look], wanted: int) -> float:
        """Gives the share of `wanted` cycles that has passed. It is 1 only once the next begins."""
        if not looks or (begun := self.begun(looks, looks[-1])) >= wanted:
            return float(bool(looks))
        by_log = (looks[-1].server.log_bytes - looks[0].server.log_bytes) / self.limits["log_bytes"]
        by_time = looks[-1].time / (self.limits["seconds"] or math.inf)
        return min(0.99, max(begun, by_log, by_time) / wanted)


def sustained_columns(window: Window, cycles: Cycles | None) -> Figures:
    """Gives the figures over whole cycles. A workload that changes nothing needs none."""
    starts = cycles.starts(window.looks) if cycles else []
    first, last = (starts[0], starts[-1]) if starts else (None, None)
    found: Figures = {"whole_cycles": 0, **dict.fromkeys(_SUSTAINED)}
    if cycles and first and last and (done := last.transactions - first.transactions):
        found = {
            "whole_cycles": cycles.begun(window.looks, last) - cycles.begun(window.looks, first),
            "sustained_tps": done / (last.time - first.time),
            "cycle_transactions": done / (last.server.cycles - first.server.cycles),
            "sustained_page_writes": (last.server.page_writes - first.server.page_writes) / done,
            "sustained_log_bytes": (last.server.log_bytes - first.server.log_bytes) / done,
        }
    if window.counts.get("db_changed_rows") == 0:
        found["sustained_tps"] = window.tps
    return found
