"""PostgreSQL's checkpoints and vacuums. A cycle runs from one checkpoint's start to the next."""

from collections.abc import Mapping
from functools import cached_property

from bufferlab.base.sizes import GIB, MIB
from bufferlab.engines.database import CONTROL
from bufferlab.engines.housekeeping import Activity, Housekeeping
from bufferlab.engines.postgres.work import USERS_RELATION
from bufferlab.model.record import CycleLimits

_SEGMENT, _RESERVED_AT_MOST = 16 * MIB, 2 * GIB
_SETTING = "(SELECT setting FROM pg_settings WHERE name = '{}')".format
_CHECKPOINTER = (
    "SELECT COUNT(*) FROM pg_stat_get_activity(NULL) "
    "WHERE backend_type = 'checkpointer' AND wait_event_type {}"
).format
_IN_EVERY_VERSION = {
    "checkpointing": _CHECKPOINTER("IN ('IO', 'Timeout')"),
    "awake": _CHECKPOINTER("IS DISTINCT FROM 'Activity'"),
    "vacuuming": "SELECT COUNT(*) FROM pg_stat_get_progress_info('VACUUM') WHERE relid >= 12000",
    "vacuumed": "SELECT SUM(pg_stat_get_vacuum_count(oid) + pg_stat_get_autovacuum_count(oid)) "
    f"FROM pg_class r WHERE {USERS_RELATION}",
    "log_bytes": "SELECT pg_current_wal_insert_lsn() - '0/0'",
}


class PostgresHousekeeping(Housekeeping):
    cycles_begin_anywhere = False
    _ended, _is_in_one = 0, False

    @property
    def activity_query(self) -> str:
        # The checkpoints' time grows only as each ends. It is read first, so that one which ends
        # during the query is not taken for the next.
        queries = {**self._traits.queries, **_IN_EVERY_VERSION}
        return "VALUES " + ", ".join(
            f"('{name}', ({sql})::bigint)" for name, sql in queries.items()
        )

    @cached_property
    def limits(self) -> CycleLimits:
        names = "checkpoint_timeout", "max_wal_size", "checkpoint_completion_target"
        seconds, most, spread = map(
            float, self._query(f"SELECT {', '.join(map(_SETTING, names))}")[0]
        )
        segments = max(1, int(most * MIB // _SEGMENT / (1 + spread)))  # As in the server's xlog.c.
        return {"log_bytes": segments * _SEGMENT, "seconds": seconds}

    def _activity(
        self, earlier: Mapping[str, int], rows: Mapping[str, int], earlier_looks: int
    ) -> Activity:
        has_ended = rows["checkpointed"] != earlier["checkpointed"]
        # One that began before the step must not pass for a start. So at the first look any sign
        # of work counts, and at the second, an end may be of one that ended during the first.
        self._ended += has_ended and (self._is_in_one or earlier_looks > 1)
        is_seen = rows["checkpointing" if earlier_looks else "awake"]
        self._is_in_one = bool(is_seen) or (self._is_in_one and not has_ended)
        return Activity(
            cycles=self._ended + self._is_in_one,
            checkpoint=self._is_in_one or has_ended,
            vacuum=bool(rows["vacuuming"]) or rows["vacuumed"] != earlier["vacuumed"],
            page_writes=rows["page_writes"],
            log_bytes=rows["log_bytes"],
        )

    def reserve(self, log_bytes: float) -> None:
        count = int(min(log_bytes, 2 * self.limits["log_bytes"], _RESERVED_AT_MOST)) // _SEGMENT + 1
        self._guest.run(f"{CONTROL} client spare-logs {count}", timeout=3600)
