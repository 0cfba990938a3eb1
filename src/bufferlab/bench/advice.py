"""`advise`: its time against the last release's, and a sample's answer against the whole's."""

from collections.abc import Iterator

from bufferlab.base.sizes import MIB
from bufferlab.bench.processes import cost_of
from bufferlab.bench.ratios import Ratio
from bufferlab.bench.release import RELEASE, released_lab
from bufferlab.bench.session import Session
from bufferlab.bench.shops import SCRIPTS, dump_of
from bufferlab.lab.lab import Lab
from bufferlab.model.profile import load_profile
from bufferlab.report import groups as g
from bufferlab.results.store import load_results

_ROWS, _TIMES = 100_000, 10
_DUMP = """CREATE TABLE notes (id INT PRIMARY KEY, body VARCHAR(704) NOT NULL) ENGINE=InnoDB;
INSERT INTO notes SELECT seq, REPEAT(MD5(seq), 22) FROM seq_1_to_{rows};
"""
_SCRIPT = """function thread_init() db = sysbench.sql.driver():connect() end
function event()
   db:query("SELECT body FROM notes WHERE id = " .. sysbench.rand.uniform(1, {rows}))
end
"""


def time_of_the_shop(session: Session) -> Iterator[Ratio]:
    """Times the tutorial's shop on the default profile, which is all that the release had."""
    for engine, script in SCRIPTS.items():
        seconds = []
        for variables in ({}, released_lab()):
            asked = ["advise", str(dump_of(engine)), f"--script={script}", "--ram=1G"]
            asked += ["--profile=default", f"--out={session.new_folder(f'shop-{engine}')}"]
            cost_of(*asked, "--dry-run", variables=variables)  # Builds and loads.
            seconds.append([cost_of(*asked, variables=variables).seconds])
        yield Ratio(f"advise on {engine} / {RELEASE}'s", seconds[0], seconds[1], "s", at_most=1)


def sample_against_whole(session: Session) -> Iterator[Ratio]:
    """Asks the same of a table, and with --full-size of a tenth of it."""
    (folder := session.new_folder("full-size")).mkdir(parents=True)
    runs, more, modern = [], list[str](), Lab(load_profile("modern"))
    for rows in (_TIMES * _ROWS, _ROWS):
        (dump := folder / f"{rows}.sql").write_text(_DUMP.format(rows=rows))
        (script := folder / f"{rows}.lua").write_text(_SCRIPT.format(rows=rows))
        out = folder / str(rows)
        cost_of(
            "advise", dump, "--script", script, "--ram=1G", "--disk-speed=gp3", "--out", out, *more
        )
        runs.append({group.name: group for group in g.groups_of(load_results(out))})
        loaded = modern.dataset(modern.settings({"engine": "mariadb", "dump": str(dump)}))
        more = [f"--full-size={sum(loaded.table_bytes.values()) // MIB}M"]
    whole, sample = runs
    for name in (name for name in whole if name in sample):
        for measure in (g.SUSTAINED_TPS, g.DATA_READS):
            if all(whole[name].values(measure)):
                what = f"{name}: {measure.name}, the sample's / the whole's"
                yield Ratio(what, sample[name].values(measure), whole[name].values(measure), "")
