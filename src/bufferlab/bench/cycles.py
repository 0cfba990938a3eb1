"""`sustained_tps` of a short window, against the plain throughput over whole checkpoint cycles."""

import itertools
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bufferlab.advice.scripts import TRANSACTIONS
from bufferlab.base.errors import LabError
from bufferlab.bench.ratios import Ratio
from bufferlab.bench.session import Session
from bufferlab.bench.shops import shop
from bufferlab.campaign.capacity import usable_cores
from bufferlab.lab.lab import Lab
from bufferlab.measure.repetition import measure
from bufferlab.model.profile import load_profile
from bufferlab.model.record import Record, number

Values = Mapping[str, object]

_LONGER, _CYCLES = 16, 3
_UNSETTLED = 0.25  # Of a cycle, after what the warm-up ran.
_ENGINES: dict[str, Values] = {
    "mariadb": {"io": "direct", "log_file": "8M"},
    "postgres": {"options": {"max_wal_size": "64MB", "min_wal_size": "64MB"}},
}
# A skewed workload logs fewer whole pages, and three cycles must fit in the longer window.
_SKEWED_ON_POSTGRES = {"options": {"max_wal_size": "32MB", "min_wal_size": "32MB"}}
_ROWS = {
    "mariadb": "(SELECT seq AS n FROM seq_1_to_100000) x",
    "postgres": "generate_series(1, 100000) n",
}
_DUMP = """CREATE TABLE notes (id INT PRIMARY KEY, edits INT NOT NULL, body VARCHAR(704) NOT NULL);
CREATE TABLE edits (id SERIAL PRIMARY KEY, note INT NOT NULL);
INSERT INTO notes SELECT n, 0, REPEAT(MD5(CONCAT(n)), 22) FROM {rows};
"""
# A prime scatters the hot keys over the table.
_SCRIPT = """function thread_init() db = sysbench.sql.driver():connect() end
local function key() return sysbench.rand.default(1, 100000) * 7919 % 100000 + 1 end
function event()
   local note, word = key(), sysbench.rand.string("@@@@@@@@")
   db:query("BEGIN")
   db:query("SELECT edits FROM notes WHERE id = " .. key())
   db:query("UPDATE notes SET edits = edits + 1, body = '" .. word:rep(88) .. \
"' WHERE id = " .. note)
   db:query("INSERT INTO edits (note) VALUES (" .. note .. ")")
   db:query("COMMIT")
end
"""


def notes(folder: Path, engine: str) -> Values:
    """Writes the 80 MB database and its script, and gives the settings that run them."""
    folder.mkdir(parents=True, exist_ok=True)
    (dump := folder / f"{engine}.sql").write_text(_DUMP.format(rows=_ROWS[engine]))
    (script := folder / "edit.lua").write_text(_SCRIPT)
    named = {"dump": str(dump), "script": str(script)}
    return {"engine": engine, "workload": "sysbench", "clients": 8, **named}


def short_cycle_cells(folder: Path) -> dict[str, Values]:
    cells: dict[str, Values] = {}
    choices = _ENGINES, ("128M", "20M"), ("uniform", "skewed"), ("period", "ssd")
    for engine, cache, keys, drive in itertools.product(*choices):
        values = {"cache": cache, "keys": keys, "disk_speed": drive, "controller": "lsi"}
        cells[f"{engine}, {cache}, {keys}, {drive}"] = {
            **notes(folder, engine),
            **(
                _SKEWED_ON_POSTGRES
                if (engine, keys) == ("postgres", "skewed")
                else _ENGINES[engine]
            ),
            **values,
        }
    return cells


def default_cycle_cells(folder: Path) -> dict[str, Values]:
    mariadb = {**notes(folder, "mariadb"), "io": "direct", "cache": "128M"}
    postgres = dict(engine="postgres", workload="pgbench", clients=8, ram="256M", cache="64M")
    return {
        "mariadb, its own log of 96M": mariadb,
        **{
            f"postgres, its own 5 minutes, {kind}": postgres
            | shop(folder / kind, "postgres", grows=kind == "growing")
            for kind in ("steady", "growing")
        },
    }


def short_cycles(session: Session) -> Iterator[Ratio]:
    def ratios(name: str, values: Values) -> list[Ratio]:
        short, long = (run(session.lab, values, TRANSACTIONS * times) for times in (1, _LONGER))
        plain, cycle = long, _cycle_of(long)
        if number(long["results"], "transactions") < (_CYCLES + _UNSETTLED) * cycle:
            plain = run(session.lab, values, int(round((_CYCLES + 0.9) * cycle, -3)))
        ours, first = ([number(record["results"], "sustained_tps")] for record in (long, short))
        longer = Ratio(
            f"{name}: with {_LONGER} times the window", ours, first, "a second", 0.9, 1.1
        )
        return [_against_cycles(name, short, plain), longer]

    cells = short_cycle_cells(session.out / "cycles")
    with ThreadPoolExecutor(usable_cores()) as pool:
        yield from itertools.chain.from_iterable(pool.map(ratios, cells, cells.values()))


def default_cycles(session: Session) -> Iterator[Ratio]:
    return _over_foretold_cycles(session.lab, default_cycle_cells(session.out / "cycles"))


def crowded_cycles(session: Session) -> Iterator[Ratio]:
    """Takes a page cache that holds the data, but not the log beside them, under MGLRU."""
    values = {**notes(session.out / "cycles", "postgres"), "cache": "20M", "ram": "256M"}
    values |= {"keys": "uniform", "options": {"max_wal_size": "128MB", "min_wal_size": "128MB"}}
    cells = {f"postgres, {drive}": values | {"disk_speed": drive} for drive in ("gp3", "period")}
    return _over_foretold_cycles(Lab(load_profile("modern")), cells)


def _over_foretold_cycles(lab: Lab, cells: Mapping[str, Values]) -> Iterator[Ratio]:
    def ratio(name: str, values: Values) -> Ratio:
        short = run(lab, values, TRANSACTIONS)
        count = round((_CYCLES + 0.9) * number(short["results"], "cycle_transactions"), -3)
        return _against_cycles(name, short, run(lab, values, int(count)))

    with ThreadPoolExecutor(usable_cores()) as pool:
        yield from pool.map(ratio, cells, cells.values())


def run(lab: Lab, values: Values, transactions: int) -> Record:
    settings = lab.settings({**values, "transactions": transactions})
    return measure(lab.image(settings), lab.dataset(settings), settings, seed=1, repetition=1)


def _cycle_of(record: Record) -> float:
    """Gives a cycle's transactions by the log that a long window wrote, and by its speed."""
    return record["long_run"]["window"]["cycle_transactions"]


def plain_tps(record: Record) -> float:
    """Gives the throughput over a window's last whole cycles. The warm-up ran an unsettled one."""
    results, series = record["results"], record["series"]
    cycle, total = _cycle_of(record), number(results, "transactions")
    if (cycles := int(total / cycle - _UNSETTLED)) < _CYCLES:
        raise LabError(
            f"a window held {total / cycle:.1f} cycles, too few for {_CYCLES} whole ones"
        )
    times, done = ([sample[name] for sample in series] for name in ("time", "transactions"))
    began = float(np.interp(total - cycles * cycle, done, times))
    return float(cycles * cycle / (number(results, "seconds") - began))


def _against_cycles(name: str, short: Record, long: Record) -> Ratio:
    ours, what = number(short["results"], "sustained_tps"), f"{name}: sustained / whole cycles"
    return Ratio(what, [ours], [plain_tps(long)], "a second", 0.9, 1.1)
