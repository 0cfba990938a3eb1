"""Notes what each run of a stream did, for the estimate of a long run."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from bufferlab.engines.journal import Changes
from bufferlab.engines.replay import Window
from bufferlab.measure.failing import require_few_failures
from bufferlab.measure.stream import Stream
from bufferlab.model.image import Dataset
from bufferlab.stats.footprint import Footprint, Page
from bufferlab.vm.counters import snapshot

# Reading the log takes the guest time, so not all of it is read.
_TRANSACTIONS_READ = 6000
# One transaction may change a page twice, with so many of each other client's in between.
_OVERLAP = 6
_FAR_MORE = 1.5


@dataclass(frozen=True)
class Run:
    window: Window
    """Its counts and timings."""
    log_bytes: int
    """0 for an engine whose log the lab cannot read."""
    kernels_growth: int
    """Of the bytes that wait in the kernel's cache to be written."""


def _transactions_of(runs: Iterable[Run]) -> int:
    return sum(run.window.transactions for run in runs)


class Watched(Stream):
    """Passes everything on to another stream."""

    def __init__(self, plain: Stream, dataset: Dataset) -> None:
        super().__init__(plain.database, plain.seed)
        self.dataset, self._plain = dataset, plain
        self.runs: list[Run] = []
        """Those that were not hurried. The window is the last."""
        self.transactions = 0
        """Hurried ones too."""
        self.shielded_bytes = 0
        """Of data. If there are any, the warm-up's log is dropped from the kernel's cache."""
        self.start_up: Window | None = None
        self.at_first = snapshot(self.database.guest)
        self._logged: list[tuple[Run, Changes]] = []

    @property
    def can_hurry(self) -> bool:
        return self._plain.can_hurry

    @property
    def left(self) -> int | None:
        return self._plain.left

    def sha256(self) -> str:
        return self._plain.sha256()

    def fill_by_queries(self, dataset: Dataset, seed: str) -> None:
        self._plain.fill_by_queries(dataset, seed)

    def hurry(self, count: int) -> Window:
        if not self.can_hurry:
            return self.run(count)
        self.transactions += count
        return self._shielding(self._plain.hurry(count))

    @property
    def left_for_ageing(self) -> int | None:
        return self._plain.left_for_ageing

    def age(self, count: int) -> Window:
        return self.hurry(count) if self.left is None else self._shielding(self._plain.age(count))

    def notes(self) -> list[str]:
        return self._plain.notes()

    @property
    def unpaced(self) -> list[Run]:
        """The runs whose clients never paused. If a `rate` paced the only run, it is that one."""
        return (self.database.settings.rate and self.runs[:-1]) or self.runs

    def run(self, count: int) -> Window:
        return self._shielding(self._watch(partial(self._plain.run, count)))

    def run_window(self) -> Window:
        return self._watch(self._plain.run_window)

    def measure_start_up(self) -> None:
        """Runs one transaction for each client, which shows what starting them costs."""
        settings = self.database.settings
        if self.left is None and settings.access != "scan":
            self.start_up = self._plain.run(settings.clients)

    def reserve_log(self, before_the_window: int) -> None:
        """Makes the log's files beforehand, so that the window does not pay for them."""
        if (journal := self.database.journal) and self.runs:
            last, settings = self.runs[-1], self.database.settings
            by_time = (settings.seconds or 0) * last.window.transactions / last.window.seconds
            count = before_the_window + (settings.length_in_transactions or by_time)
            journal.reserve(int(last.log_bytes / last.window.transactions * count))

    def _shielding(self, ended: Window) -> Window:
        if self.shielded_bytes and (journal := self.database.journal):
            journal.uncache()
        return ended

    def _watch(self, run: Callable[[], Window]) -> Window:
        guest, journal = self.database.guest, self.database.journal
        start = journal.position() if journal else 0
        waiting = snapshot(guest).levels.get("dirty_kb", 0)
        window = run()
        if not window.timings:
            require_few_failures(window, self.database.settings)
        end = journal.position() if journal else 0
        growth = (window.levels.get("dirty_kb", 0) - waiting) * 1024
        self.runs.append(Run(window, end - start, growth))
        self.transactions += window.transactions
        kept = without_first_costs(self._logged, self.runs)
        count = _transactions_of(run for run, _ in kept) + window.transactions
        is_wanted = not kept or count <= _TRANSACTIONS_READ
        if journal and is_wanted and (changes := journal.read(start, end)):
            kept.append((self.runs[-1], changes))
        self._logged = kept or self._logged
        return window

    @property
    def _logged_count(self) -> int:
        return _transactions_of(run for run, _ in self._logged)

    def log_sizes(self) -> tuple[float, float]:
        """Gives the log's bytes for a transaction without whole pages, and for one such page."""
        plain = sum(run.log_bytes - changes.image_bytes for run, changes in self._logged)
        to_come = clearings_to_come([changes for _, changes in self._logged])
        images = sum(changes.images for _, changes in self._logged)
        image_bytes = sum(changes.image_bytes for _, changes in self._logged)
        return (plain + to_come) / self._logged_count, image_bytes / max(1, images)

    def footprint(self) -> Footprint | None:
        """Gives the pages that the runs changed, or None if no part of the log could be read."""
        if not self._logged:
            return None
        apart = min(_OVERLAP * self.database.settings.clients, self._logged_count / 10)
        stretches = [(run.window.transactions, changes) for run, changes in self._logged]
        counts, new = count_changes(stretches, apart)
        tidied = [page for _, changes in stretches for page in changes.tidied]
        return Footprint.of(counts, new, self._logged_count, tidied)


def without_first_costs(
    logged: Sequence[tuple[Run, Changes]], runs: Sequence[Run]
) -> list[tuple[Run, Changes]]:
    """Leaves out the first runs, for as long as they logged far more than all that followed.

    After a load, the first inserts split full pages, and can log ten times the usual. Where whole
    pages are logged, the fall is theirs, and is allowed for elsewhere.
    """

    def rate(some: Sequence[Run]) -> float:
        return sum(run.log_bytes for run in some) / _transactions_of(some)

    for index, (run, changes) in enumerate(logged):
        later = runs[[each is run for each in runs].index(True) + 1 :]
        if changes.images or rate([run]) <= _FAR_MORE * rate(later):
            return list(logged[index:])
    return []


def clearings_to_come(stretches: Sequence[Changes]) -> float:
    """Gives the log's bytes that were saved because a page's first change had nothing to clear."""
    changed, sizes = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
    new = {page for changes in stretches for page in changes.new}
    for changes in stretches:
        for file, number in changes.pages:
            changed[file] += [] if (file, number) in new else [number]
        for file, size in changes.clearings:
            sizes[file].append(size)
    saved = 0.0
    for file, seen in sizes.items():
        count, first = len(changed[file]), len(set(changed[file]))
        # As often as after an earlier change, but a change leaves only one thing to clear.
        missing = min(first * len(seen) / max(1, count - first), count - len(seen))
        saved += max(0, missing) * statistics.fmean(seen)
    return saved


def count_changes(
    stretches: list[tuple[int, Changes]], apart: float
) -> tuple[Mapping[Page, int], int]:
    """Gives how often each page that was there before was changed, and how many were added.

    Each stretch comes with its number of transactions. Changes that are not so many transactions
    apart count as one.
    """
    counts: Counter[Page] = Counter()
    counted_at: dict[Page, float] = {}
    new: set[Page] = set()
    before = 0
    for transactions, changes in stretches:
        new |= changes.new - counts.keys()
        for index, page in enumerate(changes.pages):
            now = before + transactions * index / len(changes.pages)
            if page not in new and now >= counted_at.get(page, -apart) + apart:
                counts[page] += 1
                counted_at[page] = now
        before += transactions
    return counts, len(new)
