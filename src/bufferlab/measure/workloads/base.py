"""What a repetition needs of the thing that it measures."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from bufferlab.engines.base import Engine
from bufferlab.engines.database import Database
from bufferlab.measure.phases import Phases
from bufferlab.model.image import Dataset
from bufferlab.model.settings import Settings


class Seeds(NamedTuple):
    fill: str
    stream: str
    """The same in every cell."""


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

    @abstractmethod
    def identity(self, engine: Engine) -> str:
        """Changes if a release, or an edit, changes what the same settings would run."""

    @abstractmethod
    def estimated_seconds(self) -> float:
        """Of one core of the host, for `measure`."""

    @abstractmethod
    def measure(
        self, database: Database, dataset: Dataset, seeds: Seeds, phases: Phases
    ) -> dict[str, Any]:
        """Gives the record's `results` and `series`, from a guest whose database is not up yet."""
