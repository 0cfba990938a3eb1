"""Debian's sysbench as a workload, on either engine."""

import re
from collections.abc import Mapping, Sequence

from bufferlab.engines.base import Engine
from bufferlab.engines.database import SETTINGS_FOLDER, Database
from bufferlab.engines.tally import Explain
from bufferlab.inputs.statements import located
from bufferlab.measure.failing import error_in
from bufferlab.measure.workloads.program import Program, Server, with_parameters
from bufferlab.model.failures import ErrorKind
from bufferlab.model.setting_types import SettingError

ROWS_A_SCALE = 100_000
_DISTRIBUTIONS = {"uniform": "uniform", "skewed": "pareto"}  # timed.lua blunts its peak.
_TEXTS = f"{SETTINGS_FOLDER}/statements"  # timed.lua writes it.
_LUA_TEXT = re.compile(r"""(["'])((?:\\.|(?!\1).)*)\1""")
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

    def variables(self) -> Mapping[str, str]:
        return {**super().variables(), "LAB_TEST": self._test, "LAB_KEYS": self.settings.keys}

    @property
    def _test(self) -> str:
        (script,) = self.scripts
        return f"/usr/share/sysbench/{script.path}.lua" if script.text is None else script.path

    def prepare(self, database: Database, seed: int) -> tuple[Sequence[str], Explain]:
        (script,) = self.scripts
        if script.text is not None:
            database.guest.put(script.path, script.text)
        lines = dict(enumerate((script.text or "").split("\n"), 1))

        def explain(_number: int, line: int, code: str) -> ErrorKind:
            """Takes the statement from the script, since what was sent may hold a row's values."""
            texts = (found[2] for found in _LUA_TEXT.finditer(lines.get(line, "")))
            statement = located(" ? ".join(texts), max(0, line))
            return error_in(statement, code, script.name, database.own_work.backslash_escapes)

        return ["/opt/bufferlab/timed.lua", *self._arguments(database, seed), "run"], explain

    def statements(self, database: Database) -> Mapping[tuple[int, int], str]:
        said, escapes = database.guest.read(_TEXTS), database.own_work.backslash_escapes
        return {
            (int(number), 1): with_parameters(r"\?", sql.replace("\x1e", "\n"), escapes)
            for number, sql in re.findall(r"(?m)^(\d+) (.*)", said)
        }

    def plain_arguments(
        self, server: Server, seed: int, count: int, rate: float | None
    ) -> Sequence[str]:
        paced = [f"--rate={round(rate)}"] if rate else []
        return [self._test, *self._arguments(server, seed), f"--events={count}", *paced, "run"]

    def _arguments(self, server: Server, seed: int) -> list[str]:
        settings, (script,) = self.settings, self.scripts
        words = [f"--threads={settings.clients}", "--time=0", f"--rand-seed={seed}"]
        words.append(f"--rand-type={_DISTRIBUTIONS[settings.keys]}")
        if script.text is None or "oltp_common" in script.text:
            words += self._size_of_its_tables(server)
        return words

    def _size_of_its_tables(self, server: Server) -> list[str]:
        if not self.settings.dump and not self.settings.prepare:
            return [f"--table-size={(self.settings.scale or 1) * ROWS_A_SCALE}"]
        count = _TABLES(server.own_work.current_schema)
        rows, tables = server.query(f"SELECT MAX(id) FROM sbtest1; {count}")
        return [f"--table-size={rows[0]}", f"--tables={tables[0]}"]
