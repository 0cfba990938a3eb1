"""How many different pages a long run changes, from the changes that a short one made.

This is the problem of unseen species. By Good and Turing, pages that were changed once give the
rate at which further ones turn up, and those changed two and three times say how that rate falls.
A short run sees few pages twice, so the gaps between neighbouring pages count too: they say how
many pages are left to turn up.
"""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

Page = tuple[int, int]
"""The engine's number for a file, and the page's number in that."""
Values = NDArray[np.float64]

_PAGES_A_REGION = 32
_WIDEST_GAP = 6  # Times the median. A wider one lies between two tables, or two hot ranges.
_SPARSE = 0.5  # Changes for each page of a region, under which repeats tell of hot pages.
_AGES = np.concatenate([[0], np.geomspace(1, 1e10, 400)])


@dataclass(frozen=True)
class Region:
    """Neighbouring pages, which are taken to be changed about equally often."""

    span: float
    """How many pages it has, changed or not."""
    pages_by_changes: Mapping[int, float]
    """How many of them were changed once, twice, and so on."""
    pace: float = 1
    """How many times as often they change in a long run, when readers tidy up after changes."""
    file: int = 0
    """As in a `Page`."""

    def changed(self, times: int) -> float:
        return self.pages_by_changes.get(times, 0)

    @property
    def depletion(self) -> float:
        """The share of its unchanged pages that another run of the same length would change."""
        unseen = self.span - sum(self.pages_by_changes.values())
        return self.changed(1) / max(unseen, 0.5)

    def rates(self, runs: Values) -> Values:
        """Gives how fast further pages turn up, after so many runs of the watched one's length."""
        within, beyond = np.maximum(1 - runs, 0), np.maximum(runs - 1, 0)
        seen = sum(k * pages * within ** (k - 1) for k, pages in self.pages_by_changes.items())
        return np.asarray(seen * np.exp(-self.depletion * beyond))


@dataclass(frozen=True)
class Footprint:
    transactions: int
    """How many were watched."""
    regions: Sequence[Region]
    """They cover the pages that were there before."""
    new_pages: float = 0
    """For each transaction: pages that are added, filled and left."""

    @classmethod
    def of(
        cls,
        changes: Mapping[Page, int],
        new_pages: int,
        transactions: int,
        tidied: Sequence[Page] = (),
    ) -> "Footprint":
        """Makes one from the number of times that each page was changed, and readers' changes."""
        return cls(transactions, list(_regions(changes, tidied)), new_pages / transactions)

    @classmethod
    def even(cls, changed: float, pages: float, transactions: int) -> "Footprint":
        """Makes one where all that is known is how many of the pages were changed."""
        mean = -math.log(1 - min(changed / pages, 0.999))
        poisson = {k: pages * math.exp(-mean) * mean**k / math.factorial(k) for k in range(1, 30)}
        return cls(transactions, [Region(pages, poisson)])

    @cached_property
    def spans(self) -> Values:
        return np.array([region.span for region in self.regions], dtype=float)

    @cached_property
    def files(self) -> Values:
        return np.array([region.file for region in self.regions], dtype=float)

    def pages(self, transactions: float) -> Values:
        """Gives, for each region, the different pages that so many transactions change."""
        return _at(self._totals, transactions)

    def rates(self, transactions: float) -> Values:
        """Gives, for each region, the further pages that the next transaction after so many
        changes.
        """
        return _at(self._rates, transactions)

    @cached_property
    def _totals(self) -> Values:
        steps = (self._rates[:, 1:] + self._rates[:, :-1]) / 2 * np.diff(_AGES)
        return np.pad(np.cumsum(steps, axis=1), ((0, 0), (1, 0)))

    @cached_property
    def _rates(self) -> Values:
        """A row for each region, and a column for each of _AGES."""
        runs = {region.pace: region.pace * _AGES / self.transactions for region in self.regions}
        fading = {pace: self._fading(np.maximum(each - 1, 0)) for pace, each in runs.items()}
        rows = [
            region.pace * region.rates(runs[region.pace]) * fading[region.pace]
            for region in self.regions
        ]
        return np.asarray(np.reshape(rows, (-1, len(_AGES))) / self.transactions)

    def _fading(self, beyond: Values) -> Values:
        """Gives the fall that comes from hot pages which lie scattered among cold ones.

        Their rates are taken to follow a gamma law, which is fitted to the repeats that even
        rates do not explain. It covers both a hot set of a fixed size and a power law.
        """
        sparse = [region for region in self.regions if region.depletion < _SPARSE]
        once, twice, thrice = (sum(region.changed(k) for region in sparse) for k in (1, 2, 3))
        first, second = (
            sum(region.changed(1) * region.depletion**power for region in sparse)
            for power in (1, 2)
        )
        if twice <= first / 2 + 2 * math.sqrt(first / 2 + 1) or not once:
            return np.ones_like(beyond)
        slope = (2 * twice - first) / once
        bend = (6 * thrice - second - 2 * slope * first) / once / slope**2 - 1
        bend = min(max(bend, 1e-3), 1 / slope)
        return np.asarray((1 + slope * bend * beyond) ** (-1 / bend))


def _at(table: Values, age: float) -> Values:
    place = float(np.interp(age, _AGES, np.arange(len(_AGES))))
    column = min(int(place), len(_AGES) - 2)
    return np.asarray(
        table[:, column] + (place - column) * np.diff(table[:, column : column + 2]).T[0]
    )


def _regions(changes: Mapping[Page, int], tidied: Sequence[Page]) -> Iterator[Region]:
    by_readers = Counter(page[0] for page in tidied if page in changes)
    for file, of_a_file in groupby(sorted(changes), key=lambda page: page[0]):
        pages = list(of_a_file)
        # A reader's change needs an earlier one, so a short run has few, and they would pass for
        # the repeats of hot pages. Their share of the repeats is how often one follows a change.
        repeats = by_readers[file] + sum(changes[page] - 1 for page in pages)
        pace = 1 + by_readers[file] / max(1, repeats)
        count = max(1, len(pages) // _PAGES_A_REGION)
        cuts = [len(pages) * number // count for number in range(count + 1)]
        for start, end in pairwise(cuts):
            gaps = [b - a for (_, a), (_, b) in pairwise(pages[start : end + 1])] or [1]
            widest = _WIDEST_GAP * statistics.median(gaps)
            span = (end - start) * statistics.fmean(min(gap, widest) for gap in gaps)
            yield Region(span, Counter(changes[page] for page in pages[start:end]), pace, file)
