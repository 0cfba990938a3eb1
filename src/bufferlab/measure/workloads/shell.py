"""The user's own shell scripts: `prepare` and `command`."""

import shlex

from bufferlab.engines.database import Database
from bufferlab.model.settings import Settings

PREPARE_SECONDS = 6 * 3600
BROKEN_PIPE = 141
# A pipe fails if any part of it does, unless that part only lost its reader, as to `head`.
# Past one such pipe, the trap does the work of -e. Sarge's shell has no pipefail.
_STRICT = f"""set -e; if (set -o pipefail) 2>/dev/null; then set -Eo pipefail; trap '
_status=$?
if [ $_status = {BROKEN_PIPE} ]; then case $- in *e*) set +e; _strict=1 ;; esac
elif [ "${{_strict:-}}" ]; then exit $_status; fi' ERR; fi
"""


def _exports(settings: Settings) -> str:
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in settings.environment)


def strictly(settings: Settings, script: str) -> str:
    return f"{_STRICT}{_exports(settings)}{script}"


def run_prepare(database: Database, first_line: str = "") -> None:
    script = strictly(database.settings, f"{first_line}{database.settings.prepare}\nsync")
    database.guest.require_success(
        database.guest.attempt(script, timeout=PREPARE_SECONDS), "prepare"
    )


def prepare_with_database_up(database: Database) -> None:
    """Runs `prepare`, which may stop the database or start it again."""
    run_prepare(database, "export BUFFERLAB_STARTED=1\n")
    if database.totals():
        database.check_in()
    else:
        database.start()
