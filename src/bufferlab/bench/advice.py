"""`advise`: how long it takes, and how far its answers and its intervals hold."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from bufferlab.advice.plan import TRIAL_SECONDS
from bufferlab.advice.scripts import CLIENTS
from bufferlab.base.errors import LabError
from bufferlab.base.sizes import MIB
from bufferlab.bench.figures import Figure
from bufferlab.bench.native_server import native_server
from bufferlab.bench.processes import cost_of
from bufferlab.bench.runs import groups_from
from bufferlab.bench.session import Session
from bufferlab.bench.shops import SCRIPTS, dump_of
from bufferlab.lab.lab import Lab
from bufferlab.model.profile import load_profile
from bufferlab.model.question import LONGER
from bufferlab.report import groups as g
from bufferlab.results.store import load_results

_RATE, _LOGGED_SECONDS, _RUNS = 1000, 15 * 60, 20
_LOGGING = {
    **{"logging_collector": "on", "log_destination": "csvlog", "log_directory": "/tmp/log"},
    **{"log_filename": "postgresql.log", "log_rotation_size": "0", "fsync": "off"},
}
_ROWS, _TIMES = 100_000, 10
_DUMP = """CREATE TABLE notes (id INT PRIMARY KEY, body VARCHAR(704) NOT NULL) ENGINE=InnoDB;
INSERT INTO notes SELECT seq, REPEAT(MD5(seq), 22) FROM seq_1_to_{rows};
"""
_SCRIPT = """function thread_init() db = sysbench.sql.driver():connect() end
function event()
   db:query("SELECT body FROM notes WHERE id = " .. sysbench.rand.uniform(1, {rows}))
end
"""


def time_of_the_tutorial(session: Session) -> Iterator[Figure]:
    """Asks the DBA's tutorial's question, with a log of a quarter of an hour."""
    (folder := session.new_folder("tutorial")).mkdir(parents=True)
    (folder / "add-index.sql").write_text("CREATE INDEX products_by_name ON products (name);\n")
    (folder / "postgresql.conf").write_text("shared_buffers = 128MB\n")
    dump, log = dump_of("postgres"), _log_of_the_shop(folder)
    asked = ["advise", str(dump), f"--script={log}", f"--config={folder}/postgresql.conf"]
    asked += ["--ram=1G", "--cpus=4", "--disk-speed=gp3", f"--rate={_RATE}"]
    asked += [f"--what-if={folder}/add-index.sql", f"--out={folder}/advice"]
    began, cost = datetime.now(UTC), cost_of(*asked, worst_status=1)  # "No size" is an answer too.
    if (results := load_results(folder / "advice")).pending():
        raise LabError("`bufferlab advise` did not measure every cell", hint="its error is above")
    groups = g.groups_of(results)
    trials = (x for group in groups if not group.name.endswith(LONGER) for x in group.records)
    provisional = max(datetime.fromisoformat(x["finished"]) for x in trials) - began
    watched = sum(sum(group.values(g.SECONDS)) for group in groups)
    yield Figure("minutes", "until the answer", [cost.seconds / 60], at_most=30)
    yield Figure("minutes", "until the provisional one", [provisional.total_seconds() / 60])
    yield Figure("minutes", "of the server's time, in all windows", [watched / 60])


def _log_of_the_shop(folder: Path) -> Path:
    """Has the server log that traffic on the host, as fast as it can."""
    lab, search = Lab(load_profile("modern")), SCRIPTS["postgres"].with_name("search.sql")
    values = {"engine": "postgres", "dump": str(dump_of("postgres")), "cache": "512M"}
    work = {"workload": "pgbench", "script": [f"{SCRIPTS['postgres']}@199", f"{search}@1"]}
    settings = lab.settings(values | work | {"clients": CLIENTS})
    with native_server(lab, settings, sorted(os.sched_getaffinity(0)), _LOGGING) as server:
        server.query("ALTER SYSTEM SET log_min_duration_statement = 0; SELECT pg_reload_conf()")
        server.run(_RATE * _LOGGED_SECONDS)
        return Path(shutil.move(server.files / "log/postgresql.csv", folder))


def coverage(session: Session) -> Iterator[Figure]:
    """Counts how often the interval from one window's batches holds the mean of many windows."""
    fixed = {"workload": "sysbench", "scale": 1, "disk_speed": "gp3", "clients": CLIENTS}
    fixed |= {"io": "direct", "ram": "512M", "script": "oltp_update_non_index"}
    cells = [
        {"name": "cached", "cache": "64M", "seconds": 3},  # A minute would be 120,000 transactions.
        {"name": "disk-bound", "cache": "8M", "seconds": TRIAL_SECONDS},
    ]
    experiment = {"seed": 2, "repetitions": _RUNS, "fixed": fixed, "cell": cells}
    for group in groups_from(session.new_folder("coverage"), experiment, "--profile=modern"):
        singles = [replace(group, records=[x], is_in_batches=True) for x in group.records]
        for measure in (g.TPS, g.LATENCY_P99):
            found = (measure.interval(x) for each in singles if (x := each.estimate(measure)))
            held = sum(each.low <= group.mean(measure) <= each.high for each in found)
            yield Figure(group.name, measure.label, [held], [_RUNS], at_least=0.9, form="count")


def sample_against_whole(session: Session) -> Iterator[Figure]:
    """Asks the same of a table, and with --full-size of a tenth of it."""
    (folder := session.new_folder("full-size")).mkdir(parents=True)
    runs, more, modern = [], list[str](), Lab(load_profile("modern"))
    for rows in (_TIMES * _ROWS, _ROWS):
        (dump := folder / f"{rows}.sql").write_text(_DUMP.format(rows=rows))
        (script := folder / f"{rows}.lua").write_text(_SCRIPT.format(rows=rows))
        out = folder / str(rows)
        asked = "--ram=1G", "--disk-speed=gp3", "--transactions=1000", *more
        cost_of("advise", dump, "--script", script, *asked, "--out", out)
        runs.append({group.name: group for group in g.groups_of(load_results(out))})
        loaded = modern.dataset(modern.settings({"engine": "mariadb", "dump": str(dump)}))
        more = [f"--full-size={sum(loaded.table_bytes.values()) // MIB}M"]
    whole, sample = runs
    for name in (name for name in whole if name in sample):
        ours, theirs = (side[name].values(g.TPS) for side in (sample, whole))
        yield Figure(name, "transactions a second", ours, theirs, form="sides")
