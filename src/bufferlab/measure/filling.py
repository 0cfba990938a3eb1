"""Fills the database's cache and the kernel's with a fair sample of the data, quickly."""

import random

from bufferlab.base.errors import LabError
from bufferlab.engines.base import PageLoader
from bufferlab.engines.database import START_SECONDS, Database, data_dir
from bufferlab.engines.own_work import PIECE
from bufferlab.engines.replay import replay, upload
from bufferlab.engines.scripts import filling_script
from bufferlab.model.image import Dataset
from bufferlab.vm import memory_limit

_EVICTED_AT_FIRST = 48  # Pieces: InnoDB frees 24M of a full pool, and the small tables need room.
_BATCHES_WITH_SWAP = 16
_ONE_MORE_PAGE = "printf %4096s >>/tmp/spacer"
_SCRIPT_PATH = "/scratch/filling"

Piece = tuple[int, str]
"""A number, and the file that it is a piece of."""


def fill_caches(database: Database, dataset: Dataset, seed: str) -> None:
    settings, engine = database.settings, database.engine
    chance = random.Random(f"{seed} fill")
    own_budget = settings.total_cache * 11 // 10
    kernel_budget = settings.memory if settings.io == "buffered" else 0
    # Only queries know where the hot keys are.
    if settings.keys != "uniform" or not engine.data_files:
        _by_queries(database, dataset, max(own_budget, kernel_budget), chance)
        return
    pieces = _shuffled_pieces(database, dataset, chance)
    loader = engine.page_loader(settings)
    for_database = settings.cache // PIECE if loader else 0
    # A buffered read leaves a copy in the kernel, so the database's own pieces take room twice.
    for_kernel = max(0, kernel_budget - settings.total_cache) // PIECE
    into_page_cache(database, pieces[for_database : max(for_database, for_kernel)])
    if loader:
        _by_page_list(database, loader, pieces[:for_database])
    # With no budget, this still reads the small tables, which are the hottest.
    _by_queries(database, dataset, 0 if loader else own_budget, chance)


def _shuffled_pieces(database: Database, dataset: Dataset, chance: random.Random) -> list[Piece]:
    folder = data_dir(dataset.name)
    listing = database.guest.attempt(f"cd {folder}; stat -c '%s %n' {database.engine.data_files}")
    sizes = {name: int(size) for size, name in map(str.split, listing.text.splitlines())}
    if database.settings.filesystem == "raw":
        sizes = {"": database.raw_size}
    if not sizes:
        raise LabError(f"{folder} holds no data file", log_tail=listing.stderr.decode())
    large = {f"{folder}/{name}": size for name, size in sizes.items() if size >= PIECE}
    pieces = [(n, file) for file, size in large.items() for n in range(-(-size // PIECE))]
    return sorted(pieces, key=lambda _: chance.random())


def into_page_cache(database: Database, pieces: list[Piece]) -> None:
    if pieces:
        database.guest.run(
            f"{memory_limit.joining(database.settings)}bufferlab-probe pieces {PIECE}",
            stdin="".join(f"{number} {file}\n" for number, file in pieces).encode(),
            timeout=START_SECONDS,
        )


def _by_page_list(database: Database, loader: PageLoader, pieces: list[Piece]) -> None:
    settings = database.settings
    pages_a_piece = PIECE // database.engine.page_size(settings)
    # The server sorts a list, so from one long list it would evict the first table, or swap it out.
    at_once = settings.memory * 3 // 4 // PIECE
    # Swap's read-ahead pays only where the pool's pages lie askew in swap, and one stray page
    # decides that for all that follow. A page of ours with each batch varies the alignment.
    spacer = ""
    if settings.cache > settings.memory:
        at_once, spacer = min(at_once, -(-len(pieces) // _BATCHES_WITH_SWAP)), _ONE_MORE_PAGE
    evicted, kept = pieces[-_EVICTED_AT_FIRST:], pieces[:-_EVICTED_AT_FIRST]
    for batch in (evicted, *(kept[at : at + at_once] for at in range(0, len(kept), at_once))):
        pages = (
            page
            for number, _ in batch
            for page in range(number * pages_a_piece, (number + 1) * pages_a_piece)
            if page >= loader.first_page
        )
        file = f"{data_dir(settings.dataset)}/{loader.list_file}"
        listed = "".join(f"{loader.line.format(page)}\n" for page in pages)
        database.guest.run(f"cat >{file}; sync; {spacer}", stdin=listed.encode())
        database.run_script(loader.sql)


def _by_queries(database: Database, dataset: Dataset, budget: int, chance: random.Random) -> None:
    page_size = database.engine.page_size(database.settings)
    start = chance.random() if database.settings.keys == "uniform" else 0  # Hot keys come first.
    script = filling_script(dataset.name, dataset.table_bytes, page_size, budget, start)
    upload(database, script, _SCRIPT_PATH)
    replay(database, _SCRIPT_PATH, clients=database.settings.cpus, autocommit=True)
