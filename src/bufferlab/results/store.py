"""A run's folder. The repetitions' records are the truth; the rest follows from them."""

import csv
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from bufferlab.base import progress
from bufferlab.base.errors import BadInput, LabError
from bufferlab.base.files import digest_of, exclusive, read_json, write_atomically, write_json
from bufferlab.inputs.experiment_file import REPETITIONS_MAX
from bufferlab.model.experiment import Experiment, Repetition
from bufferlab.model.failures import Failure
from bufferlab.model.profile import Profile
from bufferlab.model.record import Figures, ImageUsed, Record, number_if_any
from bufferlab.results.method import in_words
from bufferlab.results.migration import (
    RESULTS_FORMAT,
    estimates_in_words,
    former_ranking_column,
    has_a_checksum,
    migrated,
    name_the_code,
    timeline_from_series,
)
from bufferlab.results.ranking import ranking_column
from bufferlab.results.table import as_csv, cells_csv, setting_columns
from bufferlab.stats.intervals import is_within

_HEADER = "run.json"
_IMAGE_KEYS = {"identity", "workload", "kernel_release", "engine_version", "caution"}
_PARTS = {"kernel", "system", "engine"}


@dataclass
class Results:
    folder: Path
    """Where it is stored."""
    experiment: Experiment
    """What was asked for."""
    images: dict[str, ImageUsed]
    """By name: the profile, hashes and versions of each image that the cells ran on."""
    records: dict[str, Record] = field(default_factory=dict)
    """The finished repetitions, by their keys."""
    failures: dict[str, Failure] = field(default_factory=dict)
    """Why each failed one did, by its key."""
    damaged: set[str] = field(default_factory=set)
    """The keys of records that did not match their checksums when the folder was opened."""
    file: str = ""
    """What `run` is given for its experiment: a shipped one's name, or a file's with no folder."""

    @property
    def rows(self) -> list[Figures]:
        """What cells.csv holds, with numbers as numbers."""
        done = (each for each in self.experiment.in_rounds() if each.key in self.records)
        return [self._row(each) for each in sorted(done, key=lambda each: each.key)]

    @property
    def report_path(self) -> Path:
        return self.folder / "report.html"

    def pending(self) -> list[Repetition]:
        """Lists what is known to be needed. With a precision, running these may call for more."""
        missing = (each for each in self.experiment.in_rounds() if each.key not in self.records)
        column = self._ranking_column() if self.experiment.precision else ""
        return [each for each in missing if self._is_needed(each, column)]

    @property
    def estimates(self) -> str:
        """Says which of its figures are estimates. Empty if all were measured."""
        return estimates_in_words(self.images, (x["results"] for x in self.records.values()))

    def _ranking_column(self) -> str:
        """Goes by the repetitions that every cell has, so that further ones cannot move it."""
        if former := former_ranking_column(self.images):
            return former
        cells = []
        for cell in (cell for cell in self.experiment.cells if not cell.settings.command):
            keys = (Repetition(cell, n + 1).key for n in range(self.experiment.least_of(cell)))
            if rows := [self.records[key]["results"] for key in keys if key in self.records]:
                cells.append((cell.settings, rows))
        return ranking_column(cells)

    def _is_needed(self, repetition: Repetition, column: str) -> bool:
        goal, cell = self.experiment.precision, repetition.cell
        if not goal or repetition.number <= self.experiment.least_of(cell):
            return True
        speeds, speed = [], "seconds" if cell.settings.command else column
        for earlier in range(1, repetition.number):
            if not (record := self.records.get(Repetition(cell, earlier).key)):
                return False
            speeds.append(number_if_any(record["results"], speed))
        known = [each for each in speeds if each is not None]
        return known == speeds and not is_within(known, goal.percent)

    def console_path(self, repetition: Repetition) -> Path:
        return self._path(repetition, "console.log")

    def collected_path(self, repetition: Repetition) -> Path:
        return self._path(repetition, "files")

    def trace_path(self, repetition: Repetition, name: str) -> Path:
        return self._path(repetition, f"{name}.csv.gz")

    def hotspots_path(self, key: str) -> Path:
        return self.folder / "repetitions" / f"{key}.hotspots.folded"

    def timeline_path(self, key: str) -> Path:
        return self.folder / "repetitions" / f"{key}.timeline.csv"

    def stacks_path(self, key: str) -> Path:
        return self.folder / "repetitions" / f"{key}.stacks.folded"

    def statements_path(self, key: str) -> Path:
        return self.folder / "repetitions" / f"{key}.statements.csv"

    def timeline(self, record: Record) -> list[Figures]:
        try:
            rows = csv.DictReader(self.timeline_path(record["key"]).read_text().splitlines())
            return [{name: float(text) if text else None for name, text in x.items()} for x in rows]
        except (OSError, ValueError, TypeError):
            return timeline_from_series(record)

    def add(self, repetition: Repetition, record: Record) -> None:
        record = {**record, "format": RESULTS_FORMAT, "key": repetition.key}
        for name, packed in record.pop("traces", {}).items():
            write_atomically(self.trace_path(repetition, name), packed)
        if rows := record.pop("timeline", None):
            write_atomically(self.timeline_path(repetition.key), as_csv(rows))
        if rows := record.pop("statements", None):
            write_atomically(self.statements_path(repetition.key), as_csv(rows))
        record["sha256"] = _checksum(record)
        write_json(self._path(repetition, "json"), record)
        self.records[repetition.key] = record
        self.failures.pop(repetition.key, None)
        self._path(repetition, "failed.json").unlink(missing_ok=True)

    def add_failure(self, repetition: Repetition, failure: Failure) -> None:
        self.failures[repetition.key] = failure
        write_json(self._path(repetition, "failed.json"), failure)

    def failures_of(self, cell_name: str) -> list[Failure]:
        return [each for _, each in sorted(self.failures.items()) if each["cell"] == cell_name]

    def write_csv(self) -> None:
        write_atomically(self.folder / "cells.csv", cells_csv(self.rows))

    def read_records(self) -> None:
        for each in self.experiment.in_rounds():
            path = self._path(each, "json")
            record = read_json(path)
            if (
                record
                and record.get("key") == each.key
                and record.get("sha256") == _checksum(record)
            ):
                self.records[each.key] = cast(Record, record)
            elif path.exists():
                self.damaged.add(each.key)
                progress.warn(f"{path} is damaged; running the experiment again replaces it")
            elif failure := read_json(self._path(each, "failed.json")):
                texts = {name: str(failure.get(name, "")) for name in vars(LabError(""))}
                self.failures[each.key] = cast(Failure, failure | texts | {"cell": each.cell.name})

    def _path(self, repetition: Repetition, suffix: str) -> Path:
        return self.folder / "repetitions" / f"{repetition.key}.{suffix}"

    def _row(self, repetition: Repetition) -> Figures:
        record = self.records[repetition.key]
        return {
            "cell": repetition.cell.name,
            "repetition": repetition.number,
            **setting_columns(repetition.cell.settings),
            **record["results"],
            "host": record["host"]["name"],
            "host_kind": record["host"]["kind"],
        }


def _checksum(record: Mapping[str, object]) -> str:
    return digest_of({name: value for name, value in record.items() if name != "sha256"})


def load_results(folder: str | Path) -> Results:
    folder = Path(folder)
    header = read_json(folder / _HEADER)
    if header is None:
        state = "is damaged" if (folder / _HEADER).exists() else "is missing"
        raise BadInput(
            f"{folder} is not a run's folder: its {_HEADER} {state}",
            hint="give the folder that `bufferlab run` printed",
        )
    if header.get("format") not in range(1, RESULTS_FORMAT + 1):
        raise BadInput(
            f"{folder} has results of format {header.get('format')}, and this bufferlab reads "
            f"formats 1 to {RESULTS_FORMAT}",
            hint="upgrade bufferlab",
        )
    try:
        if has_a_checksum(header) and header.get("sha256") != _checksum(header):
            raise ValueError("it was edited or damaged, and no longer matches its checksum")
        header = migrated(header)
        results = Results(folder, Experiment.from_stored(header["experiment"]), header["images"])
        results.file = header.get("file", "")
        _require_whole(results)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise BadInput(
            f"{folder / _HEADER} cannot be used: {error}",
            hint="restore it from a copy; or if a newer bufferlab wrote it, upgrade",
        ) from None
    results.read_records()
    name_the_code(results.images, results.records.values())
    return results


def _require_whole(results: Results) -> None:
    """Raises ValueError for a header that has lost a part.

    Not every header has a checksum. Records go by their cell's place, which a lost cell shifts.
    """
    experiment = results.experiment
    counts = [experiment.repetitions, *map(experiment.most_of, experiment.cells)]
    if not experiment.cells or not all(1 <= count <= REPETITIONS_MAX for count in counts):
        raise ValueError("it lists no cell, or no repetition")
    known = {each.key for each in experiment.in_rounds()}
    for path in results.folder.glob("repetitions/cell????-rep???.json"):
        if path.stem not in known:
            raise ValueError(f"it lists no cell or repetition for {path.name}")
    engines = {Profile(**image["profile"]).engine for image in results.images.values()}
    if {cell.settings.engine for cell in experiment.cells} - engines:
        raise ValueError("it lists no image for a cell")
    for image in results.images.values():
        if missing := (_IMAGE_KEYS - image.keys()) | (_PARTS - image.get("hashes", {}).keys()):
            raise ValueError(f"an image lacks {min(missing)}")


def refuse_other_experiment(folder: Path, experiment: Experiment) -> Results | None:
    """Gives what the folder already holds, if this experiment can go on from that."""
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file", hint="give --out a folder")
    if not any(
        (folder / name).exists() for name in (_HEADER, "cells.csv", "report.html", "repetitions")
    ):
        return None
    stored = load_results(folder)
    if not experiment.continues(stored.experiment):
        raise BadInput(
            f"{folder} holds results of a different experiment ({stored.experiment.title!r})",
            hint="choose another folder with --out; nothing was changed",
        )
    return stored


@contextmanager
def open_results(
    folder: Path,
    experiment: Experiment,
    images: Mapping[str, ImageUsed],
    file: str = "",
    images_of: Callable[[int], Mapping[str, ImageUsed]] | None = None,
) -> Iterator[Results]:
    """Starts the folder, or goes on with it. One command at a time writes there.

    `images_of` describes those of the experiment's first cells, if the folder has only so many.
    """
    refuse_other_experiment(folder, experiment)
    with exclusive(folder / ".lock", str(folder)):
        stored = refuse_other_experiment(folder, experiment)
        shared = images_of(len(stored.experiment.cells)) if stored and images_of else images
        if stored and (unlike := unlike_origins(stored.images, shared)):
            raise BadInput(
                f"{folder} holds results from {unlike}",
                hint="choose another folder with --out; nothing was changed",
            )
        results = Results(folder, experiment, dict(images), file=file)
        for leftover in (*folder.glob(".*.partial"), *folder.glob("repetitions/.*.partial")):
            leftover.unlink()
        header = {"format": RESULTS_FORMAT, "experiment": experiment.stored(), "images": images}
        header["file"] = file
        write_json(folder / _HEADER, header | {"sha256": _checksum(header)})
        (folder / "repetitions").mkdir(exist_ok=True)
        if stored:
            results.records, results.failures = stored.records, stored.failures
        results.write_csv()
        yield results


def image_identities(images: Mapping[str, ImageUsed]) -> dict[str, list[object]]:
    return {name: [x["identity"], x["workload"], x["method"]] for name, x in images.items()}


def unlike_origins(stored: Mapping[str, ImageUsed], fresh: Mapping[str, ImageUsed]) -> str:
    """Gives why the stored results cannot stand beside the others; empty if they can."""
    for name in stored.keys() & fresh.keys():
        if (method := stored[name]["method"]) != fresh[name]["method"]:
            is_the_code = method["code"] != fresh[name]["method"]["code"]
            why = "another version of the lab" if is_the_code else "other drives or CPU speeds"
            return f"a different method ({in_words(method)}): {why}"
    is_same = image_identities(stored) == image_identities(fresh)
    return "" if is_same else "a different image, or another release's workload"
