"""Brings a stored run's header up to today's format, in memory. Records stay as they are."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

from bufferlab.model.record import Figures, ImageUsed, Record

RESULTS_FORMAT = 4


def migrated(header: dict[str, Any]) -> dict[str, Any]:
    for step in (_from_format_1, _from_format_2, _from_format_3)[header["format"] - 1 :]:
        step(header)
    return header


def _from_format_1(header: dict[str, Any]) -> None:
    """Adds the method, of which format 1 had only one."""
    settings = [cell["settings"] for cell in header["experiment"]["cells"]]
    for each in settings:
        each["clock"] = "host"
    for image in header["images"].values():
        parts = image["profile"]["engine"], image["profile"].get("variant", "standard")
        users = [s for s in settings if (s["engine"], s.get("kernel_variant", "standard")) == parts]
        image["method"] = {
            "clocks": ["host"] * len(users),
            "disks": "throttle",
            "qemu": "the host's",
            "warm_up": "timed",
        }


def _from_format_2(header: dict[str, Any]) -> None:
    """Adds what format 2 lacked. Its CPUs had no speed of their own, so it keeps no `cpu_speed`."""
    cells = header["experiment"]["cells"]
    is_own = any(cell["settings"].get("workload", "lab") != "lab" for cell in cells)
    for image in header["images"].values():
        if is_own:  # It called every warm-up aged, but aged only the lab's own workload.
            image["method"]["warm_up"] = "filled"
        image["profile"].pop("before_drives", None)
        image["method"]["cpu_speeds"] = [None] * len(image["method"]["clocks"])
        image["unpinned"] = []
        if "UNTESTED" not in image["caution"]:  # It had one for the parts that we test, too.
            image["caution"] = ""


def _from_format_3(header: dict[str, Any]) -> None:
    """Notes that its code has no hash, and that it estimated a long run from a short window."""
    for image in header["images"].values():
        image["method"] |= {"code": "", "estimates": True}


def name_the_code(images: Mapping[str, ImageUsed], records: Iterable[Record]) -> None:
    """Has the commit stand for the code that a run did not hash, if one made all of the run."""
    commits = {record["host"].get("commit", "") for record in records}
    if len(commits) == 1 and (commit := commits.pop()) and not commit.endswith("-dirty"):
        for image in images.values():
            image["method"]["code"] = image["method"]["code"] or f"of commit {commit}"


def timeline_from_series(record: Record) -> list[Figures]:
    """Gives what a record that is older than timelines has of one, from its running totals."""
    rows: list[Figures] = []
    for then, now in itertools.pairwise([{}, *record["series"]]):
        steps = {name: value - then.get(name, 0) for name, value in now.items()}
        rows.append({**steps, "second": len(rows) + 1, "length": steps["time"]})
    return rows
