"""All that the lab knows of earlier formats of results.

A header is brought up to today's format in memory. Records stay as they are, under their checksums.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bufferlab.model.record import Figures, ImageUsed, Method, Record, number_if_any
from bufferlab.model.settings import Settings

RESULTS_FORMAT = 4
ESTIMATED = ("sustained_", "cycle_", "capacity_")
"""How the columns begin that were worked out from a short window, before format 4."""
_DISKS = {"model": "drive models in the kernel", "throttle": "QEMU's throttle"}


def has_a_checksum(header: Mapping[str, Any]) -> bool:
    return bool(header["format"] > 1)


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


def is_exact(method: Method) -> bool:
    """Says whether its cells on the virtual clock give the same digits each time."""
    return method["disks"] not in _DISKS


def former_ways(method: Method) -> list[str]:
    """Names what it did in another way than today's lab does."""
    warm_up = [f"{method['warm_up']} warm-up"] if "warm_up" in method else []
    return warm_up if is_exact(method) else [_DISKS[method["disks"]], *warm_up]


def _has_estimates(images: Mapping[str, ImageUsed]) -> bool:
    return any(image["method"].get("estimates") for image in images.values())


def former_ranking_column(images: Mapping[str, ImageUsed]) -> str:
    """Gives the column whose precision it sought. Empty if it chose as today's lab does."""
    return "sustained_tps" if _has_estimates(images) else ""


def estimates_in_words(images: Mapping[str, ImageUsed], rows: Iterable[Figures]) -> str:
    """Says what the ESTIMATED columns are worth. Empty for a run that measured them."""
    if not _has_estimates(images):
        return ""
    if any(row.get("cycle_transactions") is not None for row in rows):
        what = "Its sustained figures and capacities are estimates, and were not measured"
    else:
        what = "Its column tps leaves out the writing that a window puts off, and its "
        what += "sustained_tps, if it has one, is an estimate that charges too much for that"
    return f"An older release made this run. {what}."


def capacities(rows: Sequence[Figures]) -> list[float]:
    """Gives the most that each could do. Formats 1 and 2 have that as their `sustained_tps`."""
    column = "capacity_tps" if any("capacity_tps" in row for row in rows) else "sustained_tps"
    # An estimate has five digits, so one that is a rate may have been rounded to below it.
    return [(number_if_any(row, column) or 0) / 0.9999 for row in rows]


def steadiness(record: Record) -> bool | None:
    """Gives None if it was not tested. Before format 4, it was only after a warm-up."""
    steady = record["results"].get("steady") if "drift" in record or record.get("probes") else None
    return None if steady is None else bool(steady)


def former_limits(cells: Iterable[Settings]) -> list[str]:
    unpaced = {x.cpus for x in cells if x.clock == "virtual" and not (x.cpu or x.cpu_speed)}
    words = "In results of format 2, all CPUs shared the speed of one, so more added no speed."
    return [words] if len(unpaced) > 1 else []
