"""InnoDB's flushing and purge. A cycle goes once round its redo log."""

from collections.abc import Mapping
from functools import cached_property

from bufferlab.engines.housekeeping import Activity, Housekeeping
from bufferlab.model.record import CycleLimits

_WRITTEN, _PURGED, _LOGGED = "buffer_pages_written", "purge_undo_log_pages", "log_lsn_current"


class InnoDBHousekeeping(Housekeeping):
    cycles_begin_anywhere = True

    @cached_property
    def activity_query(self) -> str:
        for name in (_PURGED, _LOGGED):
            self._query(f"SET GLOBAL innodb_monitor_enable = '{name}'")
        return (
            "SELECT name, count FROM information_schema.INNODB_METRICS "
            f"WHERE name IN ('{_WRITTEN}', '{_PURGED}', '{_LOGGED}')"
        )

    @cached_property
    def limits(self) -> CycleLimits:
        return {
            "log_bytes": int(self._query("SELECT @@innodb_log_file_size")[0][0]),
            "seconds": None,
        }

    def _activity(
        self, earlier: Mapping[str, int], rows: Mapping[str, int], earlier_looks: int
    ) -> Activity:
        return Activity(
            cycles=rows[_LOGGED] / self.limits["log_bytes"],
            checkpoint=rows[_WRITTEN] > earlier[_WRITTEN],
            vacuum=rows[_PURGED] > earlier[_PURGED],
            page_writes=rows[_WRITTEN],
            log_bytes=rows[_LOGGED],
        )
