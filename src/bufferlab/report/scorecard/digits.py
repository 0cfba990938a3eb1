"""Enough of a run to tell whether another gave the same digits, and where it did not."""

from collections.abc import Iterator, Mapping

from bufferlab.base.files import digest_of
from bufferlab.results.store import Results
from bufferlab.results.table import OF_THE_HOST

Digits = dict[str, str]
"""By a repetition's label: the columns that claims test, and last a hash of all its results."""


def digits_of(run: Results) -> Digits:
    measures = (bound.measure for claim in run.experiment.claims for bound in claim.test)
    tested = sorted({column for measure in measures for column in measure.split("/")})
    found = {}
    for each in sorted(run.experiment.in_rounds(), key=lambda each: each.key):
        if each.key in run.records and each.cell.settings.clock != "host":
            results = run.records[each.key]["results"]
            exact = {name: value for name, value in results.items() if name not in OF_THE_HOST}
            words = [f"{name}={exact[name]}" for name in tested if exact.get(name) is not None]
            found[each.label] = " ".join([*words, f"all={digest_of(exact)[:12]}"])
    return found


def differences(theirs: Mapping[str, str], yours: Mapping[str, str]) -> Iterator[str]:
    """Describes each of your repetitions that is not one of theirs. You may have fewer."""
    for label, digits in yours.items():
        if digits != theirs.get(label):
            yield f"{label}: the page has {theirs.get(label, 'no such one')}, and the run {digits}"
