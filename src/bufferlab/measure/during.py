"""The SQL that runs beside the load, and what it did to the others."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from bufferlab.base.errors import LabError
from bufferlab.base.sizes import GIB
from bufferlab.engines.database import CONTROL_INSIDE, SETTINGS_FOLDER, Database
from bufferlab.engines.error_codes import meaning_of
from bufferlab.engines.steps import DuringFailed
from bufferlab.engines.tally import Tally
from bufferlab.inputs.own_files import path_of
from bufferlab.inputs.sources import read_text
from bufferlab.model.record import Figures
from bufferlab.model.settings import names_a_file

_SQL, _LOG = f"{SETTINGS_FOLDER}/during.sql", f"{SETTINGS_FOLDER}/during.log"
_CODE = re.compile(r"ERROR:? +([0-9A-Z]{4,5})\b")


@contextmanager
def command_for_during(database: Database) -> Iterator[str]:
    """Gives the guest command that runs the setting `during`, or empty if that is not set.

    If it fails, the error has only the server's code, since the server's message may quote rows.
    """
    settings = database.settings
    if sql := settings.during.strip():
        sql = read_text(path_of(settings, sql), GIB, "split it") if names_a_file(sql) else sql
        database.guest.put(_SQL, f"{sql}\n;\n" if sql.rstrip()[-1:] != ";" else sql)
    try:
        yield sql and f"{CONTROL_INSIDE} batch <{_SQL} >/dev/null 2>{_LOG}"
    except DuringFailed as error:
        found = _CODE.search(database.guest.read(_LOG))
        code = f", with error {found[1]} {meaning_of(found[1])}".rstrip() if found else ""
        raise LabError(error.cause + code, hint=error.hint) from None


def during_columns(tally: Tally) -> Figures:
    if not tally.during:
        return {}
    (began, ended), meanwhile = tally.during, tally.meanwhile
    return {
        "during_seconds": ended - began,
        "during_p99_ms": meanwhile.percentile_ms(99) if meanwhile.count else None,
        "during_longest_ms": meanwhile.percentile_ms(100) if meanwhile.count else None,
    }
