"""Which parts have passed `bufferlab verify` on this host, and what to say of the others."""

from bufferlab.base import paths
from bufferlab.base.files import exclusive, read_json, write_json
from bufferlab.model.image import Image
from bufferlab.model.profile import Profile


def _hashes(image: Image) -> dict[str, str]:
    hashes = (image.hashes[artifact] for artifact in ("kernel", "system", "engine"))
    return dict(zip(image.profile.parts, hashes, strict=True))


def record_verdict(image: Image, passed: bool) -> None:
    path = paths.home() / "verified.json"
    with exclusive(paths.home() / "verified.lock", "the list of verified parts"):
        known = read_json(path) or {}
        for part, digest in _hashes(image).items():
            if passed:
                known[digest] = part
            else:
                known.pop(digest, None)
        write_json(path, known)


def unverified_parts(image: Image) -> list[str]:
    known = read_json(paths.home() / "verified.json") or {}
    return [part for part, digest in _hashes(image).items() if digest not in known]


def caution(parts: list[str], profile: Profile) -> str:
    """Warns of parts that nobody has tested.

    Empty for parts that the project tests: every build has self-tested those.
    """
    if not (never_run := [part for part in parts if part in profile.untested]):
        return ""
    return (
        f"Not verified on this host (`bufferlab verify {profile.flags}` checks it). "
        f"UNTESTED, and never run by this project: {', '.join(never_run)}."
    )


def caution_of(image: Image) -> str:
    """Gives what a result of that image must say about it. Usually empty."""
    notes = [caution(unverified_parts(image), image.profile)]
    if reason := image.manifest.get("no_counters"):
        notes.append(
            "The counters of getblk and the page cache do not fit this kernel's source, so their "
            f"columns are empty: {reason}."
        )
    return " ".join(filter(None, notes))
