"""Says which server ran in place of the user's, and what differs between two versions."""

from collections.abc import Iterator

from bufferlab.engines.registry import engine_of
from bufferlab.model.parts import ENGINES
from bufferlab.model.profile import Profile
from bufferlab.model.settings import Settings
from bufferlab.model.versions import in_order
from bufferlab.results.images import image_of
from bufferlab.results.store import Results

_NAMED_AT_MOST, _LONGEST_VALUE = 12, 30


def about_versions(results: Results) -> Iterator[str]:
    """Gives the notes for a whole run."""
    cells = [cell.settings for cell in results.experiment.cells]
    notes = {each.dump: stand_in(results, each) for each in cells}
    matched = {each.dump for each in cells if not stand_in(results, each)}
    yield from dict.fromkeys(note for dump, note in notes.items() if dump not in matched)
    firsts = {each.engine: each for each in reversed(cells)}
    changes = (changed_defaults(results, firsts[each.engine], each) for each in cells)
    yield from filter(None, dict.fromkeys(changes))


def stand_in(results: Results, settings: Settings) -> str:
    """Gives empty if the dump's own version ran, or if that is not known."""
    if not (settings.dump_from and (profile := _profile_of(results, settings))):
        return ""
    title, (product, _, theirs) = ENGINES[profile.engine].title, settings.dump_from.partition(" ")
    if (product, theirs) == (title, profile.version):
        return ""
    lead = f"{title} {profile.version} ran in place of your {settings.dump_from}"
    if product != title:
        return f"{lead}. It is only a relative, with another planner and other code."
    if theirs not in profile.versions:
        return f"{lead}, which the {profile.base} profile does not have."
    lacking = set(settings.extensions) - set(profile.with_parts(engine_version=theirs).extensions)
    return (
        f"{lead}, for which the lab lacks {', '.join(sorted(lacking))}." if lacking else f"{lead}."
    )


def changed_defaults(results: Results, before: Settings, after: Settings) -> str:
    """Names the defaults that differ between two cells' versions, and that the user left alone."""
    images = [image for each in (before, after) if (image := image_of(results, each))]
    profiles = [Profile(**image["profile"]) for image in images]
    if len({each.version for each in profiles}) < 2 or not (
        work := engine_of(profiles[1]).own_work
    ):
        return ""
    old, new = (image.get("defaults", {}) for image in images)
    given = dict(after.configured + after.options)
    changed = [x for x in old if new.get(x, old[x]) != old[x] and x not in given]
    changed = sorted(filter(work.weight_of, changed), key=lambda x: (-work.weight_of(x), x))
    named = [
        f"{x} ({old[x] or 'empty'} to {new[x] or 'empty'})"
        if len(old[x] + new[x]) <= _LONGEST_VALUE
        else x
        for x in changed[:_NAMED_AT_MOST]
    ]
    named += [f"and {len(more)} more"] if (more := changed[_NAMED_AT_MOST:]) else []
    first, second = (each.version for each in profiles)
    sentences = [
        f"Defaults that differ between {first} and {second}: {', '.join(named) or 'none'}."
    ]
    kept = (x for x in given if work.weight_of(x) == 2 and new.get(x) not in (None, old.get(x)))
    if kept_names := ", ".join(sorted(x for x in kept if x in old)):
        sentences.append(f"Your settings outrank the new defaults of {kept_names}.")
    if lost := sorted(dict(before.configured).keys() - dict(after.configured).keys()):
        tense = "no longer has" if in_order(first) < in_order(second) else "lacks"
        sentences.append(f"Of your settings, {second} {tense} {', '.join(lost)}.")
    return " ".join(sentences)


def _profile_of(results: Results, settings: Settings) -> Profile | None:
    image = image_of(results, settings)
    return Profile(**image["profile"]) if image else None
