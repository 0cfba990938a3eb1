"""Fills the caches with what a workload uses, knowing nothing of its schema.

A short run from cold shows where in the data files it reads. An LRU cache holds a page with a
chance that grows with its use, so pieces are drawn at random, each weighted by the use around it.
"""

import random
from collections import Counter
from collections.abc import Mapping, Sequence

from bufferlab.engines.database import Database, data_dir
from bufferlab.engines.own_work import PIECE, OwnWork, Piece
from bufferlab.measure.filling import into_page_cache

_NEIGHBOURS = 16  # On each side. A sample misses most pieces of a large table.
_BATCHES = 4  # A server may sort what it is given, and the coldest must come first.


def fill_from_sample(database: Database, work: OwnWork, seed: str) -> None:
    settings, folder = database.settings, data_dir(database.settings.dataset)
    files = {int(row[0]): (row[1], int(row[2])) for row in database.query(work.files_query)}
    touched = {(int(f), int(n)): int(pages) for f, n, pages in database.query(work.cached_query)}
    pieces = hottest_first(touched, {file: size for file, (_, size) in files.items()}, seed)
    for_database = settings.cache // PIECE
    # A buffered read leaves a copy in the kernel, so the database's own pieces take room twice.
    for_kernel = max(0, settings.memory - settings.cache) // PIECE * (settings.io == "buffered")
    places = (work.path_of(files[file][0], n) for file, n in pieces[for_database:for_kernel][::-1])
    into_page_cache(database, [(number, f"{folder}/{path}") for path, number in places])
    chosen = pieces[:for_database][::-1]
    at_once = max(1, -(-len(chosen) // _BATCHES))
    for at in range(0, len(chosen), at_once):
        lists, sql = work.loading(chosen[at : at + at_once], database.engine.page_size(settings))
        for name, text in lists.items():
            database.guest.put(f"{folder}/{name}", text)
        database.run_script(sql)
    database.guest.run("sync")


def hottest_first(
    touched: Mapping[Piece, int], sizes: Mapping[int, int], seed: str
) -> Sequence[Piece]:
    """What lies far from any use is left out: a real server would not have read it."""
    heat: Counter[Piece] = Counter()
    for (file, number), pages in touched.items():
        end = -(-sizes.get(file, 0) // PIECE)
        for near in range(max(0, number - _NEIGHBOURS), min(end, number + _NEIGHBOURS + 1)):
            heat[file, near] += pages * (_NEIGHBOURS + 1) ** 2 // (1 + abs(near - number)) ** 2
    draw = random.Random(f"{seed} fill").expovariate
    return sorted(sorted(heat), key=lambda piece: draw(heat[piece]))
