"""What a repetition needs of the thing that it measures."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.measure.workloads.shell import prepare_with_database_up
from bufferlab.model.image import Dataset
from bufferlab.model.settings import Settings


class Phases:
    """Tells the user what is happening, and notes how long each thing took."""

    def __init__(self, announce: Callable[[str], None]) -> None:
        self.seconds: dict[str, float] = {}
        self._announce, self._current, self._since = announce, "", time.monotonic()

    def begin(self, name: str) -> None:
        now = time.monotonic()
        if self._current:
            self.seconds[self._current] = round(now - self._since, 2)
        self._current, self._since = name, now
        self._announce(name)


@dataclass(frozen=True)
class Workload(ABC):
    settings: Settings

    speed: ClassVar[str]
    """The column that says how fast it ran, and that a precision is about."""

    def engine_options(self, engine: Engine) -> Mapping[str, str]:
        """What it adds to the setting `options`."""
        return {}

    def check(self, engine: Engine) -> None:  # noqa: B027
        """Raises SettingError, or BadInput about a file, if it could not run."""

    def start(self, database: Database, phases: Phases) -> None:
        """For a workload that needs the database up."""
        phases.begin("starting the database")
        database.start()
        if self.settings.prepare:
            phases.begin("preparing")
            prepare_with_database_up(database)

    @abstractmethod
    def identity(self, engine: Engine) -> str:
        """Changes if a release, or an edit, changes what the same settings would run."""

    @abstractmethod
    def estimated_seconds(self) -> float:
        """Of one core of the host, for `set_up` and `run`."""

    @abstractmethod
    def set_up(self, database: Database, dataset: Dataset, seed: str, phases: Phases) -> None:
        """Starts the database, and fills its caches."""

    @abstractmethod
    def run(self, database: Database, seed: str, phases: Phases) -> dict[str, Any]:
        """Gives the record's `results` and `series`. `seed` is the same in every cell."""
