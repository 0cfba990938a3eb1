"""What kept clients that never paused from going faster."""

from bufferlab.engines.steps import Window
from bufferlab.measure.constants import HELD_BACK_SHARE
from bufferlab.model.settings import Settings
from bufferlab.vm.observation import FULLY_USED


def limit_of(window: Window, settings: Settings) -> str:
    """Gives `cpus`, a disk, or else `order` or `clients` if nothing was fully used."""
    counts, drive = window.counts, settings.drive_model
    ticks = counts["cpu_busy_ticks"] + counts["cpu_idle_ticks"]
    used = {"cpus": counts["cpu_busy_ticks"] / max(1, ticks)}
    if "cpu_busy_us" in counts:  # Exact, where a short stretch has only a few ticks.
        used["cpus"] = counts["cpu_busy_us"] / 1e6 / settings.cpus / window.seconds
    for disk in ("data", "log", "swap") if drive else ():
        assert drive
        requests = counts[f"{disk}_reads"] + counts[f"{disk}_writes"]
        moved = counts[f"{disk}_read_bytes"] + counts[f"{disk}_write_bytes"]
        takes_one = drive.queue_depth == 1 or settings.controller == "lsi"
        seconds = (
            counts[f"{disk}_busy_us"] / 1e6 if takes_one else 0,
            requests / drive.most_iops if drive.most_iops else 0,
            moved / 1e6 / drive.bus_mb_a_second / drive.spindles if drive.bus_mb_a_second else 0,
        )
        used[disk] = max(seconds) / window.seconds
    fullest = max(used, key=used.__getitem__)
    if used[fullest] >= FULLY_USED:
        return fullest
    waited = window.tally.waited_micros / 1e6 / settings.clients / window.seconds
    return "order" if waited >= HELD_BACK_SHARE else "clients"
