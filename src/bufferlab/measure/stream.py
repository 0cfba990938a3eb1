"""All that the pipeline asks of a workload: to run the next transactions of its stream."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from bufferlab.engines.database import Database
from bufferlab.engines.replay import Window
from bufferlab.model.image import Dataset


@dataclass
class Stream(ABC):
    """One repetition's transactions, in one guest."""

    database: Database
    """Where they run."""
    seed: str
    """The same in every cell, which pairs the cells."""

    @abstractmethod
    def run(self, count: int) -> Window:
        """Runs the next transactions of the warm-up."""

    @abstractmethod
    def run_window(self) -> Window:
        """Runs those that are measured. They do not depend on how long the warm-up was."""

    @abstractmethod
    def sha256(self) -> str:
        """Gives a hash that is equal where two cells measure the same transactions."""

    @property
    def left(self) -> int | None:
        """How many must still run before the window. None if the warm-up may have any length."""
        return None

    @property
    def can_hurry(self) -> bool:
        """Whether `hurry` is much quicker than `run`."""
        return False

    def hurry(self, count: int) -> Window:
        """Reads and changes the pages that `run` would. Its timings mean nothing."""
        return self.run(count)

    @property
    def left_for_ageing(self) -> int | None:
        """How many `age` can run. None if any number."""
        return None if self.left is None else 0

    def age(self, count: int) -> Window:
        """Uses the pages that the stream does, and brings its window no nearer."""
        return self.hurry(count)

    def notes(self) -> list[str]:
        """Says what a user should know of how their input was replayed."""
        return []

    def fill_by_queries(self, dataset: Dataset, seed: str) -> None:  # noqa: B027
        """Fills the caches of an engine that cannot list its pages, if it knows the schema."""
