"""Brings a stored run's header up to today's format, in memory. Records stay as they are."""

from typing import Any

from bufferlab.results.method import first_method

RESULTS_FORMAT = 2


def migrated(header: dict[str, Any]) -> dict[str, Any]:
    if header["format"] == 1:
        settings = [cell["settings"] for cell in header["experiment"]["cells"]]
        for each in settings:
            each["clock"] = "host"
        for image in header["images"].values():
            parts = image["profile"]["engine"], image["profile"].get("variant", "standard")
            users = [
                s for s in settings if (s["engine"], s.get("kernel_variant", "standard")) == parts
            ]
            image["method"] = first_method(users)
    return header
