"""Fills the caches with what a workload uses, knowing nothing of its schema.

A short run from cold shows where in the data files it reads. An LRU cache holds a page with a
chance that grows with its use, so pieces are drawn at random, each weighted by the use around it.
"""

import math
import random
from collections.abc import Mapping, Sequence

import numpy as np

from bufferlab.engines.database import START_SECONDS, Database, data_dir
from bufferlab.engines.own_work import PIECE, Piece
from bufferlab.measure.constants import FILL_BATCHES, FILL_BATCHES_WITH_SWAP, NEIGHBOURS, SCATTERED
from bufferlab.vm import memory_limit

_OWN_HEAT = 10_000  # Whole numbers add up alike on any host.
_ONE_MORE_PAGE = "printf %4096s >>/tmp/spacer"


def fill_from_sample(database: Database, seed: str, is_full: bool = False) -> int:
    """Fills both caches, and gives the bytes of data that the workload seems to use.

    The database's cache must hold what the sample read, and nothing else. If that filled it, it is
    left alone: whole pieces would push out the hot pages, which InnoDB may never win back.
    """
    settings, work = database.settings, database.own_work
    folder = data_dir(settings.dataset)
    files = {int(row[0]): (row[1], int(row[2])) for row in database.query(work.files_query)}
    touched = {(int(f), int(n)): int(pages) for f, n, pages in database.query(work.cached_query)}
    stretches, page_size = [], database.engine.page_size(settings)
    for file in sorted({file for file, _ in touched} & files.keys()):
        path, size = files[file]
        count = -(-max(size, database.raw_size) // PIECE)
        found = work.stretches(database.guest, f"{folder}/{path}", count, page_size)
        stretches += [[(file, number) for number in stretch] for stretch in found]
    uses = int(database.query(work.uses_to_stay_query)[0][0]) if work.uses_to_stay_query else 1
    pieces = hottest_first(touched, stretches, seed, uses)
    for_database = settings.cache // PIECE
    # A buffered read leaves a copy in the kernel, so the database's own pieces take room twice.
    room = max(0, settings.memory - settings.cache) if settings.io == "buffered" else 0
    for_kernel = pieces[for_database : room // PIECE][::-1]
    places = (work.path_of(files[file][0], number) for file, number in for_kernel)
    into_page_cache(database, [(number, f"{folder}/{path}") for path, number in places])
    _into_database(database, [] if is_full else pieces[:for_database])
    return len(pieces) * PIECE


def hottest_first(
    touched: Mapping[Piece, int], stretches: Sequence[Sequence[Piece]], seed: str, uses: int = 1
) -> Sequence[Piece]:
    """Orders the pieces at random, with the hotter ones likelier to come first.

    A stretch holds one table's or index's pieces, in order. What lies far from any use in its
    own is left out: a real server would not have read it. Where a page needs two uses to
    stay, its chance goes with the square of its heat.
    """
    heat: dict[Piece, float] = {}
    spread = _OWN_HEAT // (1 + np.abs(np.arange(-NEIGHBOURS, NEIGHBOURS + 1))) ** 2
    for stretch in stretches:
        pages = np.array([touched.get(piece, 0) for piece in stretch])
        if pages.any():
            lone = np.count_nonzero((pages == 1) & (np.convolve(pages, [1, 1, 1])[1:-1] == 1))
            floor = _OWN_HEAT * lone / len(stretch) if lone >= SCATTERED else 0
            near = np.convolve(pages, spread)[NEIGHBOURS:-NEIGHBOURS] + floor
            heat |= {x: float(y) for x, y in zip(stretch, near, strict=True) if y}
    draw = random.Random(f"{seed} fill").expovariate
    return sorted(sorted(heat), key=lambda piece: draw(math.prod([heat[piece]] * uses)))


def into_page_cache(database: Database, pieces: Sequence[tuple[int, str]]) -> None:
    """Reads pieces into the kernel's cache. Each is a number, and the path of its file."""
    if pieces:
        database.guest.run(
            f"{memory_limit.joining(database.settings)}bufferlab-probe pieces {PIECE}",
            stdin="".join(f"{number} {file}\n" for number, file in pieces).encode(),
            timeout=START_SECONDS,
        )


def _into_database(database: Database, pieces: Sequence[Piece]) -> None:
    settings = database.settings
    # Swap's read-ahead helps only where the pool's pages are misaligned in swap, and one stray
    # page decides that for all that follow. An extra page with each batch varies the alignment.
    swaps = min(settings.cache, len(pieces) * PIECE) > settings.memory
    # Linux swaps the first ones out.
    in_order = database.own_work.loads_hottest_first and not swaps
    pieces = pieces if in_order else pieces[::-1]
    at_once = max(1, -(-len(pieces) // (FILL_BATCHES_WITH_SWAP if swaps else FILL_BATCHES)))
    for at in range(0, len(pieces), at_once):
        load_pieces(database, pieces[at : at + at_once], in_order, _ONE_MORE_PAGE if swaps else "")


def load_pieces(
    database: Database, pieces: Sequence[Piece], is_hottest_first: bool, first: str = ""
) -> None:
    page_size = database.engine.page_size(database.settings)
    lists, sql = database.own_work.loading(pieces, page_size, is_hottest_first)
    for name, text in lists.items():
        database.guest.put(f"{data_dir(database.settings.dataset)}/{name}", text)
    database.guest.run(f"sync; {first}")
    database.run_script(sql)
