"""The lab's own stream, whose schema is known: so it can age a cache in batches, and fill any."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from bufferlab.base.errors import LabError
from bufferlab.engines.database import Database, data_dir
from bufferlab.engines.own_work import PIECE
from bufferlab.engines.replay import Window, replay, upload
from bufferlab.engines.scripts import ageing_script, filling_script, workload_script
from bufferlab.measure.filling import into_page_cache
from bufferlab.measure.stream import Stream
from bufferlab.model.image import Dataset
from bufferlab.model.settings import Settings
from bufferlab.model.transactions import Deck

# A timed run has no fixed length, so its hash covers this much of the start of its stream.
_HASHED_WHEN_TIMED = 10_000
_WARM_UP_PATH = "/scratch/warmup"
_SLOWEST_TPS = 5
_SCAN_SECONDS = 3  # One scan can take minutes of the host's time, so scans go by time.
_FASTEST_TPS = {"tcg": 10_000, "kvm": 100_000}
# The replayer holds a stream in the guest's memory, at about 25 bytes a transaction.
_STREAM_MAX = 2_000_000
_HEADROOM = 4


def deck_of(settings: Settings, seed: str) -> Deck:
    return Deck(seed, settings.dataset, settings.mix, settings.keys)


@dataclass
class Dealt(Stream):
    tps: float = 0
    """Of the warm-up's last run."""

    @property
    def can_hurry(self) -> bool:
        return True

    @cached_property
    def _warm_up(self) -> Iterator[str]:
        return iter(deck_of(self.database.settings, f"{self.seed} warm-up"))

    @property
    def _measured(self) -> Deck:
        return deck_of(self.database.settings, f"{self.seed} measured")

    def sha256(self) -> str:
        count = self.database.settings.length_in_transactions
        return self._measured.sha256(count or _HASHED_WHEN_TIMED)

    def run(self, count: int) -> Window:
        settings = self.database.settings
        script = workload_script(list(islice(self._warm_up, count)), settings.access)
        upload(self.database, script, _WARM_UP_PATH)
        window = replay(
            self.database,
            _WARM_UP_PATH,
            clients=settings.clients,
            count=count,
            seconds=_SCAN_SECONDS if settings.access == "scan" else count / _SLOWEST_TPS,
            reconnect=settings.connection == "per-transaction",
        )
        self.tps = window.tps
        return window

    def hurry(self, count: int) -> Window:
        lines = list(islice(self._warm_up, count))
        upload(self.database, ageing_script(lines, self.database.settings.dataset), _WARM_UP_PATH)
        return replay(self.database, _WARM_UP_PATH, autocommit=True)

    def run_window(self) -> Window:
        settings = self.database.settings
        count = settings.length_in_transactions
        script = workload_script(self._measured.take(count or self._enough()), settings.access)
        upload(self.database, script)
        window = replay(
            self.database,
            clients=settings.clients,
            count=count,
            seconds=settings.seconds,
            reconnect=settings.connection == "per-transaction",
            measured_with=self.seed,
        )
        window.queries = sum(script.queries_in(timing.index) for timing in window.timings)
        return window

    def _enough(self) -> int:
        """Gives how many transactions a timed window could possibly get through."""
        settings = self.database.settings
        tps: float = _FASTEST_TPS[settings.accelerator]
        if self.tps:
            tps = max(_HEADROOM * self.tps, 100 if settings.clock == "virtual" else 1000)
        return min(int((settings.seconds or 0) * tps), _STREAM_MAX) + 20 * settings.clients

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
        upload(database, script, _WARM_UP_PATH)
        replay(database, _WARM_UP_PATH, clients=settings.cpus, autocommit=True)


def _shuffled_pieces(database: Database, chance: random.Random) -> list[tuple[int, str]]:
    folder = data_dir(database.settings.dataset)
    listing = database.guest.attempt(f"cd {folder}; stat -c '%s %n' {database.engine.data_files}")
    sizes = {name: int(size) for size, name in map(str.split, listing.text.splitlines())}
    if not sizes:
        raise LabError(f"{folder} holds no data file", log_tail=listing.stderr.decode())
    large = {f"{folder}/{name}": size for name, size in sizes.items() if size >= PIECE}
    pieces = [(n, file) for file, size in large.items() for n in range(-(-size // PIECE))]
    return sorted(pieces, key=lambda _: chance.random())
