"""What is stored of a repetition, and of the images that a run used. All of it is JSON."""

from collections.abc import Mapping
from typing import NotRequired, TypedDict

from bufferlab.model.failures import ErrorKind

Figure = float | str | None
"""A value in cells.csv. Nearly all are numbers, and None is a ratio of no events."""
Figures = dict[str, Figure]
"""By the column's name. metrics.toml declares ours, and users' commands and patches add more."""
Sample = dict[str, float]
"""Counts since a window began, with its `time` in seconds."""


def number(figures: Mapping[str, Figure], name: str) -> float:
    """Gives a figure that must be there, and be a number."""
    value = figures[name]
    assert isinstance(value, int | float), f"{name} is {value!r}"
    return value


def number_if_any(figures: Mapping[str, Figure], name: str) -> float | None:
    value = figures.get(name)
    return None if isinstance(value, str) else value


class Host(TypedDict):
    name: str
    """Its host name."""
    system: str
    """Its kernel, with the release."""
    cpu: str
    """The model's name."""
    cores: int
    """All that it has, whether or not the run could use them."""
    qemu: str
    """The emulator's version."""
    kind: str
    """A hash of those three. Timings on the host's clock are pooled only within one kind."""
    commit: NotRequired[str]
    """Of the lab's clone there, ending in `-dirty` if it had edits. Empty if it is no clone."""


class DatasetUsed(TypedDict):
    rows_sha256: str
    """Of the generated rows, or of the dump."""
    disks_sha256: str
    """Of the loaded disks. Formats 1 and 2 lack it."""
    bytes_on_disk: int
    """The size of the data files."""
    notes: NotRequired[list[str]]
    """What the load of a dump skipped or changed."""
    date: NotRequired[str]
    """The dump's date."""
    row_security: NotRequired[list[str]]
    """The dump's tables that have it on."""


class ObjectUse(TypedDict):
    kind: str
    """`table`, `index`, or for MyISAM and Aria `cache`."""
    cached_pages: int | None
    """At the window's end. None if the engine does not say."""
    physical_reads: int | None
    """In the window. None if the engine does not say."""


class CycleLimits(TypedDict):
    """A checkpoint cycle ends at whichever of these comes first."""

    log_bytes: int
    """Of the server's log."""
    seconds: float | None
    """None if time alone ends none."""


class Drift(TypedDict):
    """A figure that moved from the window's first half to its second."""

    figure: str
    """`tps`, `latency_mean_ms` or `disk_reads`, which is for each transaction."""
    first: float
    """In the first half."""
    last: float
    """In the second."""


class Proof(TypedDict):
    source: str
    """Of the server's side: `counters` or `log`."""
    server: dict[str, float]
    """By the figure's name, such as `rows changed`."""
    lab: dict[str, float]
    """The same figures."""
    lag: float
    """The share of the window by which the server's counts may be behind."""


class Record(TypedDict, total=False):
    """One repetition. Each step adds its keys, and a workload has only those that suit it."""

    results: Figures
    """Its row of cells.csv."""
    series: list[Sample]
    """Running totals, for each second of the window or, in a long one, a few hundred of them."""
    probes: list[dict[str, float]]
    """The steps of the warm-up, each with the figures that decided whether to go on."""
    is_warm: bool
    """Whether those had stopped moving when the window began."""
    drift: list[Drift]
    """What makes it not steady."""
    batches: list[dict[str, float]]
    """Its speeds in each fifth of the window's transactions."""
    cycle_limits: CycleLimits
    """The server's."""
    whole_boot: dict[str, float]
    """The guest's `instructions`, disk `requests` and `seconds`, from its boot to its end."""
    objects: dict[str, ObjectUse]
    """With `by_object`, by each table's and index's name."""
    errors: list[ErrorKind]
    """Why transactions of the window failed, the commonest kind first."""
    output: str
    """The end of what a command printed, or a client program's report."""
    stderr: str
    """The same for a command's errors."""
    cause: str
    """What the guest said, if it ran out of memory."""
    sysfs: dict[str, str]
    """What each file that the setting names read at the end."""
    cmdline: str
    """The kernel's whole command line, if the setting added to it."""
    memory_limit: dict[str, int]
    """The cgroup's limit, its peak, and how often it was reached."""
    from_machine: dict[str, str]
    """The server's variables that followed the guest's RAM and drive."""
    cache_setting: str
    """The server's name for `cache`, where a dump's kind of table chose it."""
    traffic: list[str]
    """What share of a server's log was replayed, and what was left out."""
    proof: Proof
    """The work of a log's window, on the user's server and here."""
    has_roles: bool
    """Whether every session of a log ran as its own role."""
    blamed: dict[str, int]
    """With `hotspots`, the most microseconds by a wait and a function, as `log XLogFlush`."""
    unfit: list[str]
    """The columns that are empty because the lab's queries do not fit the user's own tree."""
    not_collected: list[str]
    """The paths in `collect` that the guest did not have."""
    phase_seconds: dict[str, float]
    """The host's time for each step."""
    dataset: DatasetUsed
    """Which data it ran on."""
    host: Host
    """Where it ran."""
    finished: str
    """When, in ISO 8601."""
    files: dict[str, str]
    """Where each file that the settings name was, by that name."""
    format: int
    """The version of the results' format."""
    key: str
    """The name of its file, so that a renamed one is noticed."""
    sha256: str
    """A checksum of all the other keys."""
    traces: dict[str, bytes]
    """Only until it is stored, when each becomes a file."""
    timeline: list[Figures]
    """The same: a row for each second of the window."""
    statements: list[Figures]
    """The same: a row for each statement, without its values."""
    samples: bytes
    """The same: the emulator's samples for `hotspots`, which become a file of named functions."""
    collected: dict[str, bytes]
    """The same: a tar archive for each path in `collect`."""


class Method(TypedDict):
    """How a run was measured. Results of unlike methods are never pooled, resumed or merged."""

    clocks: list[str]
    """Each cell's."""
    cpu_speeds: list[str | None]
    """Each cell's, or its model of a CPU. The host's clock has none."""
    disks: str
    """What timed the disks: `device`, which is the emulator's model of a drive."""
    drives: NotRequired[str]
    """A hash of the drives' figures."""
    qemu: str
    """The emulator's version."""
    code: str
    """A hash of the lab's measuring code. Empty if that is unknown."""
    warm_up: NotRequired[str]
    """Only for results/migration.py."""
    estimates: NotRequired[bool]
    """The same."""


class ImageUsed(TypedDict):
    identity: str
    """Equal where guests run alike."""
    workload: str
    """A hash of the SQL and the server's variables, which a release may change."""
    method: Method
    """How its cells were measured."""
    profile: dict[str, str]
    """The fields of its Profile."""
    hashes: dict[str, str]
    """The SHA-256 of each artifact, by its name."""
    kernel_release: str
    """As `uname -r` gives it."""
    engine_version: str
    """As the server gives it."""
    unpinned: list[str]
    """The sets of packages in which newer ones stood in for the lock's."""
    caution: str
    """Names the parts that nobody has tested. Usually empty."""
    defaults: NotRequired[dict[str, str]]
    """The server's own, by variable. Only where the run has another version of it too."""
    commits: NotRequired[dict[str, str]]
    """Of the user's own trees that are clones, by `kernel` or `engine`."""
