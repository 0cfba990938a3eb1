"""How the lab's server differed from the user's, with what could change the answer first."""

import re

from bufferlab.advice.decision import Verdict
from bufferlab.engines.configuration import HARMLESS
from bufferlab.report.page.caveats import failed_transactions, row_security, unlike_their_files

_CLOUDS_LATENCY_MS = 0.4  # A solid drive that takes so long is reached over a network.
_HARMLESS_NOTE = re.compile(
    rf"Not applied, since ({'|'.join(map(re.escape, HARMLESS))})|Replayed: all"
    r"|Left out: .* which (had ended before the dump|are a dump's own|were in a transaction whose)"
    r"|Loading the dump: (skipped (?!settings)|changed .*(owner|DEFINER|account|replicate))"
)


def differences(verdict: Verdict) -> tuple[list[str], list[str]]:
    """Gives those that could change the answer, and those that cannot."""
    chosen = verdict.chosen
    notes = [*failed_transactions([chosen]), *verdict.question.notes, row_security([chosen])]
    notes += unlike_their_files([chosen])
    loaded = chosen.records[0]["dataset"].get("notes", ())
    notes += [f"Loading the dump: {x}." for x in loaded if not x.startswith("its date")]
    drive = chosen.cell.settings.drive_model
    is_solid = drive and drive.queue_depth > 1 and not drive.rpm
    if drive and is_solid and drive.read_overhead_ms > _CLOUDS_LATENCY_MS:
        notes.append(
            "The disk has no bursts, and the data and the log each have a volume of their own."
        )
    harmless = list(filter(_HARMLESS_NOTE.match, notes))
    return [note for note in notes if note and note not in harmless], harmless
