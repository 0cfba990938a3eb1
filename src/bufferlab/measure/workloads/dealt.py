"""The lab's own stream, whose schema is known: so it can warm a cache in batches, and fill any."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from bufferlab.base.errors import LabError
from bufferlab.engines.database import Database, data_dir
from bufferlab.engines.own_work import PIECE
from bufferlab.engines.scripts import batched_script, filling_script, workload_script
from bufferlab.engines.steps import Clients, Step, Window
from bufferlab.measure.constants import SCAN_STEP_SECONDS
from bufferlab.measure.filling import into_page_cache
from bufferlab.measure.stream import Stream
from bufferlab.model.image import Dataset
from bufferlab.model.settings import Settings
from bufferlab.model.transactions import Deck

_HASHED_AT_MOST = 10_000  # A timed window has no fixed length.


def deck_of(settings: Settings, seed: str) -> Deck:
    return Deck(seed, settings.dataset, settings.mix, settings.keys)


@dataclass
class Dealt(Stream):
    @property
    def can_batch(self) -> bool:
        return self.database.settings.access != "scan"

    @cached_property
    def _warm_up(self) -> Iterator[str]:
        return iter(deck_of(self.database.settings, f"{self.seed} warm-up"))

    @property
    def _measured(self) -> Deck:
        return deck_of(self.database.settings, f"{self.seed} measured")

    def sha256(self) -> str:
        return self._measured.sha256(
            self.database.settings.length_in_transactions or _HASHED_AT_MOST
        )

    def run(self, step: Step) -> Window:
        """Runs a step. The window's transactions do not depend on how long the warm-up was."""
        settings = self.database.settings
        if settings.access == "scan" and step.count and not step.is_measured:
            step = replace(step, seconds=SCAN_STEP_SECONDS)
        reconnect = settings.connection == "per-transaction"
        clients = Clients(self.database, settings.clients, reconnect=reconnect, are_kept=True)
        transactions = self._measured if step.is_measured else self._warm_up
        script = workload_script(
            islice(transactions, None if step.during else step.count), settings.access
        )
        return clients.run_script(script, step)

    def run_batched(self, step: Step) -> Window:
        if not self.can_batch:
            return self.run(step)
        script = batched_script(
            list(islice(self._warm_up, step.count)), self.database.settings.dataset
        )
        return Clients(self.database, autocommit=True).run_script(script)

    def fill_by_queries(self, dataset: Dataset, seed: str) -> None:
        """Reads the same share of each large table, and all of the small ones."""
        database, settings = self.database, self.database.settings
        chance, budget = random.Random(f"{seed} fill"), settings.total_cache * 11 // 10
        room = settings.memory if settings.io == "buffered" else 0
        if settings.keys == "uniform" and database.engine.data_files:
            count = max(0, room - settings.total_cache) // PIECE
            into_page_cache(database, _shuffled_pieces(database, chance)[:count])
        else:  # Only queries know where the hot keys are.
            budget = max(budget, room)
        start = chance.random() if settings.keys == "uniform" else 0  # Hot keys come first.
        page_size = database.engine.page_size(settings)
        script = filling_script(dataset.name, dataset.table_bytes, page_size, budget, start)
        Clients(database, settings.cpus, autocommit=True).run_script(script)


def _shuffled_pieces(database: Database, chance: random.Random) -> list[tuple[int, str]]:
    folder = data_dir(database.settings.dataset)
    listing = database.guest.attempt(f"cd {folder}; stat -c '%s %n' {database.engine.data_files}")
    sizes = {name: int(size) for size, name in map(str.split, listing.text.splitlines())}
    if not sizes:
        raise LabError(f"{folder} holds no data file", log_tail=listing.stderr.decode())
    large = {f"{folder}/{name}": size for name, size in sizes.items() if size >= PIECE}
    pieces = [(n, file) for file, size in large.items() for n in range(-(-size // PIECE))]
    return sorted(pieces, key=lambda _: chance.random())
