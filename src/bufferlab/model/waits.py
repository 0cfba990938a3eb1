"""The parts of a transaction's time."""

WAITS = {
    "running": "running",
    "cpu": "waiting for a CPU",
    "data": "waiting for the data disk",
    "log": "waiting for the log",
    "swap": "waiting for swap",
    "lock": "waiting for a lock",
    "other": "sleeping, or waiting for something else",
    "turn": "waiting for its turn",
}
"""Each in words. All but the last, which the clients time, are in the order of QEMU's Wait."""
EMULATORS_WAITS = list(WAITS)[:-1]


def column_of(wait: str) -> str:
    return f"wait_{wait}_us"
