"""What a repetition needs of the thing that it measures."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.measure.phases import Phases
from bufferlab.model.image import Dataset
from bufferlab.model.record import Record
from bufferlab.model.settings import Settings


class Seeds(NamedTuple):
    fill: str
    """Of the guest's random numbers, and of what fills the caches."""
    stream: str
    """The same in every cell."""


@dataclass(frozen=True)
class Workload(ABC):
    settings: Settings
    """The cell's."""

    def engine_options(self, engine: Engine) -> Mapping[str, str]:
        """Gives what it adds to the setting `options`."""
        return {}

    def check(self, engine: Engine) -> None:  # noqa: B027
        """Raises SettingError, or BadInput about a file, if it could not run."""

    def updated_tables(self, engine: Engine) -> set[str]:
        """Names those of a user's tables whose rows it updates, and to which it seldom adds any."""
        return set()

    @abstractmethod
    def identity(self, engine: Engine) -> str:
        """Changes if a release, or an edit, changes what the same settings would run."""

    @abstractmethod
    def estimated_seconds(self) -> float:
        """Estimates how long `measure` takes, on one core of the host."""

    @abstractmethod
    def measure(self, database: Database, dataset: Dataset, seeds: Seeds, phases: Phases) -> Record:
        """Gives the record's `results` and `series`, from a guest whose database is not up yet."""
