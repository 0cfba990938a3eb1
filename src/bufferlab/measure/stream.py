"""All that the pipeline asks of a workload: to run the next transactions of its stream."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from bufferlab.engines.database import Database
from bufferlab.engines.steps import Step, Window
from bufferlab.model.image import Dataset
from bufferlab.model.record import Record


@dataclass
class Stream(ABC):
    """One repetition's transactions, in one guest. Its clients connect once, and stay."""

    database: Database
    """Where they run."""
    seed: str
    """The same in every cell, which pairs the cells."""

    @abstractmethod
    def run(self, step: Step) -> Window:
        """Runs the next transactions."""

    @abstractmethod
    def sha256(self) -> str:
        """Gives a hash that is equal where two cells measure the same stream."""

    @property
    def window_count(self) -> int | None:
        """The most transactions that the window has, if there is such a number."""
        settings = self.database.settings
        return settings.length_in_transactions or settings.max_transactions

    @property
    def left(self) -> int | None:
        """How many must still run before the window. None if the stream has no end."""
        return None

    @property
    def can_batch(self) -> bool:
        """Whether `run_batched` is much quicker than `run`."""
        return False

    def run_batched(self, step: Step) -> Window:
        """Reads and changes the pages that `run` would, in fewer statements if it can."""
        return self.run(step)

    def end(self) -> str:
        """Gives what a client program has to say, once all has been measured."""
        return ""

    def findings(self) -> Record:
        """Gives what a user should know of how their input was replayed, for the record."""
        return {}

    def fill_by_queries(self, dataset: Dataset, seed: str) -> None:  # noqa: B027
        """Fills the caches of an engine that cannot list its pages, if it knows the schema."""
