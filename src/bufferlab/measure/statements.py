"""A row for each statement of a window, without its values, and the plans of the costliest."""

import itertools
import re
import shlex
from collections.abc import Iterable

from bufferlab.engines.database import CONTROL, START_SECONDS, Database
from bufferlab.engines.statement_times import Calls
from bufferlab.inputs.quoting import code_of, replaced_in_code
from bufferlab.inputs.without_values import without_values
from bufferlab.measure.constants import PLANS
from bufferlab.model.record import Figures

OTHERS = "(others)"
_LONGEST, _LONGEST_PLANNED = 4000, 20_000
_HAS_A_PLAN = re.compile(r"[( ]*(SELECT|UPDATE|DELETE|WITH)\b[^;]*;?\s*", re.I)


def statement_rows(database: Database, kinds: Iterable[Calls]) -> list[Figures]:
    """Gives the costliest first. Call it after the window, since it asks the server for plans."""
    work, named = database.engine.own_work, dict[str, Calls]()
    escapes = bool(work and work.backslash_escapes)
    for kind in kinds:
        sql = replaced_in_code(r"\$\d+", lambda: "0", kind.sql, escapes)
        name = without_values(sql, escapes, _LONGEST) or OTHERS
        named.setdefault(name, Calls(kind.sql)).add(kind)
    ordered = sorted(named, key=lambda name: (-named[name].latencies.total, name))
    plannable = (
        name
        for name in (ordered if work and database.settings.is_own_work else ())
        if len(named[name].sql) < _LONGEST_PLANNED
        and _HAS_A_PLAN.fullmatch(code_of(named[name].sql, escapes).strip())
    )
    plans = {x: _plan_of(database, named[x].sql) for x in itertools.islice(plannable, PLANS)}
    return [
        {
            "statement": name,
            "calls": calls.latencies.count,
            "failed": calls.failed,
            "rows": calls.rows,
            "seconds": calls.latencies.total / 1e6,
            "p99_ms": calls.latencies.percentile_ms(99),
            "error_ms": calls.latencies.error_ms,
            "plan": plans.get(name, ""),
        }
        for name in ordered
        for calls in [named[name]]
    ]


def _plan_of(database: Database, sql: str) -> str:
    """Gives empty where it needs its own session, as for a temporary table."""
    work = database.own_work
    asking = f"{CONTROL} replay -q -- {shlex.quote(work.explaining(sql.rstrip().rstrip(';')))}"
    job = database.guest.attempt(asking, timeout=START_SECONDS)
    return "" if job.status else work.plan_in(re.sub(r"(?m)^row\t", "", job.text))
