"""Debian's sysbench as a workload, on either engine."""

import re
from collections.abc import Sequence

from bufferlab.engines.base import Engine
from bufferlab.engines.replay import Window
from bufferlab.measure.workloads.program import Program, Server, add_timings
from bufferlab.model.setting_types import SettingError

ROWS_A_SCALE = 100_000
_DISTRIBUTIONS = {"uniform": "uniform", "skewed": "pareto"}  # timed.lua blunts its peak.
_TABLES = (
    "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = {} "
    "AND SUBSTRING(table_name, 1, 7) BETWEEN 'sbtest1' AND 'sbtest9'"
).format


class Sysbench(Program):
    backslash_escapes = True
    own_lines = re.compile(
        r"^ {4,}(?:read|write|other|total|transactions|queries|ignored errors|reconnects|total time"
        r"|total number of events|min|avg|max|95th percentile|sum): {2,}(?:[\d.s( ]|per sec\.\))+$",
        re.M,
    )
    updated_by = dict.fromkeys(("oltp_update_index", "oltp_update_non_index"), "sbtest")

    def check(self, engine: Engine) -> None:
        super().check(engine)
        if len(self.scripts) > 1 or self.scripts[0].weight != 1:
            raise SettingError("script", "sysbench runs one test, with no weight")

    def loading_arguments(self, scale: int) -> Sequence[str]:
        return "oltp_read_write", f"--table-size={scale * ROWS_A_SCALE}", "--rand-seed=1", "prepare"

    def command(
        self, database: Server, seed: int, count: int | None, rate: float | None
    ) -> Sequence[str]:
        settings, (script,) = self.settings, self.scripts
        test = f"/usr/share/sysbench/{script.path}.lua" if script.text is None else script.path
        words = ["env", f"LAB_TEST={test}", f"LAB_KEYS={settings.keys}"]
        words += [f"LAB_RATE={rate}", f"LAB_SEED={seed}"] if rate else []
        words += ["sysbench", "/opt/bufferlab/timed.lua"]
        words += [f"--threads={settings.clients}", f"--events={count or 0}", f"--rand-seed={seed}"]
        words.append(f"--time={0 if count else settings.seconds}")
        words.append(f"--rand-type={_DISTRIBUTIONS[settings.keys]}")
        if script.text is None or "oltp_common" in script.text:
            words += self._size_of_its_tables(database)
        return [*words, "run"]

    def _size_of_its_tables(self, database: Server) -> list[str]:
        if not self.settings.dump and not self.settings.prepare:
            return [f"--table-size={(self.settings.scale or 1) * ROWS_A_SCALE}"]
        count = _TABLES(database.own_work.current_schema)
        rows, tables = database.query(f"SELECT MAX(id) FROM sbtest1; {count}")
        return [f"--table-size={rows[0]}", f"--tables={tables[0]}"]

    def read(self, window: Window, timings: str) -> None:
        lines = [[int(word) for word in line.split()] for line in timings.splitlines()]
        add_timings(window, [(ended, took) for ended, took, *_ in lines])
        ignored = re.findall(r"^ +ignored errors: +([0-9]+)", window.output, re.M)
        window.retries = int(ignored[-1]) if ignored else 0
        window.queries = sum(queries for *_, queries in lines)
